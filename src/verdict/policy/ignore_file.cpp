// The file of `--ignore`.
#include "verdict/policy/files.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text/date.h"
#include "base/text/host_list.h"
#include "base/text/text.h"
#include "base/text/units.h"
#include "model/finding.h"
#include "topology/plan/cells.h"

namespace fabscope::verdict {
namespace {

bool is_finding_id(std::string_view text) {
  return model::kind_named(lower_case(text.substr(0, text.find('/')))).has_value();
}

using Form = model::Acknowledgement::Form;

constexpr std::string_view kHostPrefix = "host:";

/// "link-erors" is no host.
bool resembles_a_kind(std::string_view text) {
  if (text.find_first_of("0123456789") != std::string_view::npos || text.find('-') == std::string_view::npos)
    return false;
  for (const model::KindInfo& kind : model::all_kinds()) {
    if (kind.name.starts_with(text.substr(0, text.find('-') + 1))) return true;
  }
  return false;
}

/// Nothing if it is none of them. A wildcard without a '/' may stand for kinds or for hosts, so it is tried
/// as both.
std::optional<Form> form_of(std::string_view entry) {
  const std::string text = lower_case(entry);
  const bool has_slash = text.find('/') != std::string::npos;
  if (text.starts_with(kHostPrefix)) return Form::hosts;
  if (has_wildcard(text)) return Form::pattern;
  if (is_finding_id(text)) return has_slash ? Form::id : Form::kind;
  if (text.empty() || has_slash || text.find(' ') != std::string::npos || resembles_a_kind(text))
    return std::nullopt;
  return Form::hosts;
}

bool mentions_an_id(std::string_view line) {
  const std::size_t slash = line.find("/0x");
  const std::string_view before = line.substr(0, slash == std::string_view::npos ? line.find('/') : slash);
  return before.size() < line.size() && (slash != std::string_view::npos ||
                                         is_finding_id(before.substr(before.find_last_of(" \t,;|\"") + 1)));
}

/// Split by blanks, the reason is all that follows the second word.
std::vector<std::string> acknowledgement_cells(std::string_view line) {
  // A host list has commas of its own: "gpu[01,05],login1 2027-01-31 why".
  const std::size_t blank = std::min(line.find_first_of(" \t"), line.size());
  const std::string_view next = trimmed(line.substr(blank));
  const bool is_list =
      line.substr(0, blank).find_first_of(";|\"") == std::string_view::npos && blank > 0 &&
      line[blank - 1] != ',' && parse_date(next.substr(0, next.find_first_of(" \t"))) &&
      std::ranges::none_of(cells_of(line.substr(0, blank), ','),
                           [](const std::string& cell) { return parse_date(cell).has_value(); });
  const std::size_t quote = line.starts_with('"') ? std::min(line.find('"', 1), line.size()) : 0;
  const std::size_t end = is_list ? blank : std::min(line.find_first_of(" \t,;|", quote), line.size());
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
  const auto id = column_of({"finding", "id", "entry", "kind", "host", "node"});
  const auto expiry = column_of({"expir", "until", "due", "date"});
  if (!id || !expiry || id == expiry || is_finding_id(headings.front()) ||
      std::ranges::any_of(headings, [](const std::string& cell) { return parse_date(cell).has_value(); }))
    return std::nullopt;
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

Result<model::Acknowledgement> acknowledgement_in(std::vector<std::string> cells) {
  const std::optional<Form> form = form_of(cells.front());
  if (!form) return fail("'{}' is not the id of a finding, a kind or a host", cells.front());
  cells.resize(std::max<std::size_t>(cells.size(), 3));
  if (!parse_date(cells[1]) && parse_date(cells.back()))
    std::rotate(cells.begin() + 1, cells.end() - 1, cells.end());
  const Result<Date> date = parse_date(cells[1]);
  if (!date) return fail(date.error());
  if (cells[2].empty()) return fail("give a reason after the id and the expiry");
  model::Acknowledgement known{cells[0], date->time + (date->has_time_of_day ? 0h : 24h),
                               fmt::format("{}", fmt::join(cells.begin() + 2, cells.end(), ", ")), *form};
  const std::string entry = lower_case(known.entry);
  if (form != Form::hosts && (form != Form::pattern || entry.find('/') != std::string::npos)) return known;
  const auto hosts = expand_host_list(entry.substr(entry.starts_with(kHostPrefix) ? kHostPrefix.size() : 0));
  if (!hosts) return fail("'{}': {}", known.entry, hosts.error().message);
  for (const std::string& host : *hosts)
    known.hosts.push_back(has_wildcard(host) ? host : plain_host_name(host));
  return known;
}

/// Any word could be a host, so only an expiry and a reason tell a host's line from a title.
bool is_entry(const std::vector<std::string>& cells) {
  return is_finding_id(cells.front()) ||
         (cells.size() > 2 && form_of(cells.front()) && parse_date(cells[1]) && !is_finding_id(cells[2]));
}

}  // namespace

Result<std::vector<model::Acknowledgement>> read_acknowledgements(Lines& lines) {
  constexpr std::size_t kMax = 100'000;
  std::vector<model::Acknowledgement> found;
  // Each is tried on every finding.
  constexpr std::size_t kMaxWildcards = 1000;
  std::size_t hosts = 0;
  std::size_t wildcards = 0;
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
    if (!ordered && !is_entry(cells)) {
      const bool is_mistyped =
          cells.size() > 1 && cells.front().find_first_of("-*/") != std::string::npos && parse_date(cells[1]);
      if (found.empty() && !mentions_an_id(*line) && !is_mistyped) continue;
      return fail(
          "line {}: '{}' is not the id of a finding, a kind, or a host with its expiry; the entry must come "
          "first unless a header names the columns",
          lines.number(), cells.front());
    }
    auto acknowledgement = acknowledgement_in(std::move(cells));
    if (!acknowledgement) return fail("line {}: {}", lines.number(), acknowledgement.error().message);
    if (found.size() == kMax) return fail("line {}: more than 100,000 findings", lines.number());
    hosts += acknowledgement->hosts.size();
    wildcards +=
        has_wildcard(acknowledgement->entry) ? std::max<std::size_t>(acknowledgement->hosts.size(), 1) : 0;
    if (hosts > kMaxListedHosts)
      return fail("line {}: more than {} hosts", lines.number(), grouped(kMaxListedHosts));
    if (wildcards > kMaxWildcards)
      return fail("line {}: more than {} entries with wildcards", lines.number(), grouped(kMaxWildcards));
    found.push_back(std::move(*acknowledgement));
  }
  if (const auto& error = lines.error()) return fail("no finding's id can be read: {}", error->message);
  if (found.empty())
    return fail(
        "holds no id of a finding, no kind and no host; expected lines such as: link-errors/0x2c9:7 "
        "2027-01-31 new cable ordered");
  return found;
}

}  // namespace fabscope::verdict
