// The file of `--ignore`.
#include "diagnose/policy/files.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/date.h"
#include "base/text.h"
#include "evidence/finding.h"
#include "topology/plan/cells.h"

namespace fabscope::diagnose {
namespace {

bool is_finding_id(std::string_view text) {
  return evidence::kind_named(lower_case(text.substr(0, text.find('/')))).has_value();
}

bool mentions_an_id(std::string_view line) {
  const std::size_t slash = line.find("/0x");
  const std::string_view before = line.substr(0, slash == std::string_view::npos ? line.find('/') : slash);
  return before.size() < line.size() && (slash != std::string_view::npos ||
                                         is_finding_id(before.substr(before.find_last_of(" \t,;|\"") + 1)));
}

/// Split by blanks, the reason is all that follows the second word.
std::vector<std::string> acknowledgement_cells(std::string_view line) {
  const std::size_t end = std::min(line.find_first_of(" \t,;|"), line.size());
  const std::string_view rest = trimmed(line.substr(end));
  if (!rest.empty() && std::string_view(",;|").find(rest.front()) != std::string_view::npos)
    return cells_of(line, rest.front());
  if (line.substr(end).starts_with('\t') && rest.find('\t') != std::string_view::npos)
    return cells_of(line, '\t');
  const std::size_t second = std::min(rest.find_first_of(" \t"), rest.size());
  return {std::string(line.substr(0, end)), std::string(rest.substr(0, second)),
          std::string(trimmed(rest.substr(second)))};
}

/// Of a line with no header. None for a comment.
std::vector<std::string> cells_in_order(std::string_view line) {
  // A sheet may begin with empty columns.
  std::vector<std::string> cells =
      acknowledgement_cells(line.substr(std::min(line.find_first_not_of(" \t,;|"), line.size())));
  cells.erase(cells.begin(), std::ranges::find_if_not(cells, &std::string::empty));
  if (!cells.empty() && (cells.front().starts_with('#') || line.starts_with("```"))) cells.clear();
  return cells;
}

/// Where a sheet's header puts them.
struct AcknowledgementColumns {
  char separator = ',';
  std::size_t id = 0;
  std::size_t expiry = 0;
  std::optional<std::size_t> reason;
};

std::optional<AcknowledgementColumns> acknowledgement_columns(std::string_view line) {
  if (mentions_an_id(line)) return std::nullopt;
  const char separator = separator_of(line);
  const std::vector<std::string> headings = cells_of(lower_case(line), separator);
  // The earlier a word, the better it fits.
  const auto column_of = [&](std::initializer_list<std::string_view> words) -> std::optional<std::size_t> {
    for (const std::string_view word : words) {
      const auto found = std::ranges::find_if(headings, [&](const std::string& heading) {
        return word == "id" ? heading == word || heading == "#id" : heading.find(word) != std::string::npos;
      });
      if (found != headings.end()) return static_cast<std::size_t>(found - headings.begin());
    }
    return std::nullopt;
  };
  const auto id = column_of({"finding", "id"});
  const auto expiry = column_of({"expir", "until", "due", "date"});
  if (!id || !expiry || id == expiry || is_finding_id(headings.front())) return std::nullopt;
  return AcknowledgementColumns{separator, *id, *expiry,
                                column_of({"reason", "why", "comment", "note", "remark"})};
}

/// The id, the expiry and the reason. Nothing for a line that is no row of the sheet.
std::optional<std::vector<std::string>> cells_under(const AcknowledgementColumns& columns,
                                                    std::string_view line) {
  const std::vector<std::string> cells = cells_of(line, columns.separator);
  if (cells.size() <= columns.id || cells.size() < 2 || std::ranges::all_of(cells, topology::means_nothing))
    return std::nullopt;
  const std::string& first = cells.front();
  if (first.starts_with('#') && (columns.id == 0 || !topology::is_row_number(first))) return std::nullopt;
  // A line that is split by blanks may have commas in its reason.
  const bool is_split_by_blanks =
      first.find(' ') != std::string::npos && is_finding_id(first.substr(0, first.find(' ')));
  if (is_split_by_blanks && (columns.id == 0 || !is_finding_id(cells[columns.id]))) return std::nullopt;
  std::vector<std::string> ordered{cells[columns.id],
                                   columns.expiry < cells.size() ? cells[columns.expiry] : ""};
  for (std::size_t column = 0; column < cells.size(); ++column) {
    const bool is_reason =
        columns.reason ? column == *columns.reason : column != columns.id && column != columns.expiry;
    if (is_reason && !cells[column].empty()) ordered.push_back(cells[column]);
  }
  return ordered;
}

Result<evidence::Acknowledgement> acknowledgement_in(std::vector<std::string> cells) {
  if (cells.front().find_first_of("*?") != std::string::npos)
    return fail("'{}' has a wildcard, and an id must be given in full, as 'check' prints it", cells.front());
  if (!is_finding_id(cells.front())) return fail("'{}' is not the id of a finding", cells.front());
  cells.resize(std::max<std::size_t>(cells.size(), 3));
  if (!parse_date(cells[1]) && parse_date(cells.back()))
    std::rotate(cells.begin() + 1, cells.end() - 1, cells.end());
  const Result<Date> date = parse_date(cells[1]);
  if (!date) return fail(date.error());
  if (cells[2].empty()) return fail("give a reason after the id and the expiry");
  return evidence::Acknowledgement{cells[0], date->time + (date->has_time_of_day ? 0h : 24h),
                                   fmt::format("{}", fmt::join(cells.begin() + 2, cells.end(), ", "))};
}

}  // namespace

Result<std::vector<evidence::Acknowledgement>> read_acknowledgements(Lines& lines) {
  constexpr std::size_t kMost = 100'000;
  std::vector<evidence::Acknowledgement> found;
  std::optional<AcknowledgementColumns> columns;
  while (const auto line = lines.next()) {
    const bool is_comment = line->starts_with("# ") || line->starts_with("```");
    if (const auto header = is_comment ? std::nullopt : acknowledgement_columns(lines.untrimmed())) {
      columns = header;
      continue;
    }
    auto ordered = columns ? cells_under(*columns, lines.untrimmed()) : std::nullopt;
    std::vector<std::string> cells = ordered ? std::move(*ordered) : cells_in_order(*line);
    if (cells.empty()) continue;
    if (!ordered && !is_finding_id(cells.front())) {
      const bool is_mistyped =
          cells.size() > 1 && cells.front().find_first_of("-*") != std::string::npos && parse_date(cells[1]);
      if (found.empty() && !mentions_an_id(*line) && !is_mistyped) continue;
      return fail(
          "line {}: '{}' is not the id of a finding, which must come first unless a header names the columns",
          lines.number(), cells.front());
    }
    auto acknowledgement = acknowledgement_in(std::move(cells));
    if (!acknowledgement) return fail("line {}: {}", lines.number(), acknowledgement.error().message);
    if (found.size() == kMost) return fail("line {}: more than 100,000 findings", lines.number());
    found.push_back(std::move(*acknowledgement));
  }
  if (const auto& error = lines.error()) return fail("no finding's id can be read: {}", error->message);
  if (found.empty())
    return fail(
        "holds no id of a finding; expected lines such as: link-errors/0x2c9:7 2027-01-31 new cable ordered");
  return found;
}

}  // namespace fabscope::diagnose
