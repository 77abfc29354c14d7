#include "diagnose/policy_files.h"

#include <fmt/format.h>

#include "base/date.h"
#include "base/parse.h"
#include "base/text.h"
#include "evidence/finding.h"

namespace fabscope::diagnose {
namespace {

using evidence::Thresholds;

constexpr auto kThresholds = std::to_array<std::pair<std::string_view, double Thresholds::*>>({
    {"least_errors", &Thresholds::least_errors},
    {"bit_error_rate", &Thresholds::bit_error_rate},
    {"bit_error_rate_12_minutes", &Thresholds::bit_error_rate_12_minutes},
    {"bit_error_rate_125_minutes", &Thresholds::bit_error_rate_125_minutes},
    {"critical_bit_error_rate", &Thresholds::critical_bit_error_rate},
    {"link_downs", &Thresholds::link_downs},
    {"link_downs_a_day", &Thresholds::link_downs_a_day},
    {"wait_ticks_per_second", &Thresholds::wait_ticks_per_second},
    {"wait_share", &Thresholds::wait_share},
    {"discards", &Thresholds::discards},
    {"route_imbalance", &Thresholds::route_imbalance},
    {"resend_share", &Thresholds::resend_share},
    {"paused_share", &Thresholds::paused_share},
    {"slow_share", &Thresholds::slow_share},
    {"slow_latency", &Thresholds::slow_latency},
    {"loss_share", &Thresholds::loss_share},
    {"marked_share", &Thresholds::marked_share},
    {"time_lost_share", &Thresholds::time_lost_share},
    {"stray_losses", &Thresholds::stray_losses},
    {"pause_storm_share", &Thresholds::pause_storm_share},
    {"pause_storm_seconds", &Thresholds::pause_storm_seconds},
});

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

Result<evidence::Acknowledgement> acknowledgement_in(std::vector<std::string> cells) {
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

Result<Thresholds> read_thresholds(Lines& lines) {
  Thresholds thresholds;
  bool begun = false;
  while (const auto whole = lines.next()) {
    const std::string_view line = trimmed(whole->substr(0, whole->find('#')));
    const std::size_t end = std::min(line.find_first_of(" \t=:,;"), line.size());
    std::string name = lower_case(line.substr(0, end));
    std::ranges::replace(name, '-', '_');
    const std::string_view value = line.substr(std::min(line.find_first_not_of(" \t=:,;", end), line.size()));
    const auto number = real_number(value);
    const auto* known = std::ranges::find(kThresholds, name, [](const auto& entry) { return entry.first; });
    if (known == kThresholds.end()) {
      const bool is_title = !begun && !number && line.find('=') == std::string_view::npos;
      if (name.empty() || is_title) continue;
      return fail("line {}: there is no threshold '{}'; docs/fabric.md lists them", lines.number(),
                  line.substr(0, end));
    }
    if (!number) return fail("line {}: '{}' is not a number such as 0.2 or 1e-12", lines.number(), value);
    if (name.ends_with("_share") && *number > 1)
      return fail("line {}: a share is at most 1; write 20% as 0.2", lines.number());
    thresholds.*(known->second) = *number;
    begun = true;
  }
  if (const auto& error = lines.error()) return fail(*error);
  return thresholds;
}

Result<std::vector<evidence::Acknowledgement>> read_acknowledgements(Lines& lines) {
  constexpr std::size_t kMost = 100'000;
  std::vector<evidence::Acknowledgement> found;
  while (const auto line = lines.next()) {
    std::vector<std::string> cells = acknowledgement_cells(*line);
    if (cells.empty() || cells.front().empty() || cells.front().starts_with('#')) continue;
    if (!is_finding_id(cells.front())) {
      const bool is_title = found.empty() && !mentions_an_id(*line);
      if (is_title) continue;
      return fail("line {}: '{}' is not the id of a finding, which must come first", lines.number(),
                  cells.front());
    }
    auto acknowledgement = acknowledgement_in(std::move(cells));
    if (!acknowledgement) return fail("line {}: {}", lines.number(), acknowledgement.error().message);
    if (found.size() == kMost) return fail("line {}: more than 100,000 findings", lines.number());
    found.push_back(std::move(*acknowledgement));
  }
  if (const auto& error = lines.error()) return fail(*error);
  return found;
}

}  // namespace fabscope::diagnose
