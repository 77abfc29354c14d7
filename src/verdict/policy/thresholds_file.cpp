// The file of `--thresholds`.
#include "verdict/policy/files.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/text/parse.h"
#include "base/text/text.h"

namespace fabscope::verdict {
namespace {

using model::Thresholds;

constexpr auto kThresholds = std::to_array<std::pair<std::string_view, double Thresholds::*>>({
    {"least_errors", &Thresholds::least_errors},
    {"bit_error_rate", &Thresholds::bit_error_rate},
    {"bit_error_rate_12_minutes", &Thresholds::bit_error_rate_12_minutes},
    {"bit_error_rate_125_minutes", &Thresholds::bit_error_rate_125_minutes},
    {"critical_bit_error_rate", &Thresholds::critical_bit_error_rate},
    {"effective_bit_error_rate", &Thresholds::effective_bit_error_rate},
    {"ber_limit_factor", &Thresholds::ber_limit_factor},
    {"raw_bit_error_rate", &Thresholds::raw_bit_error_rate},
    {"fec_tail_share", &Thresholds::fec_tail_share},
    {"light_margin_db", &Thresholds::light_margin_db},
    {"heat_margin_celsius", &Thresholds::heat_margin_celsius},
    {"link_recoveries", &Thresholds::link_recoveries},
    {"link_downs", &Thresholds::link_downs},
    {"link_downs_a_day", &Thresholds::link_downs_a_day},
    {"wait_ticks_per_second", &Thresholds::wait_ticks_per_second},
    {"wait_share", &Thresholds::wait_share},
    {"wait_time_share", &Thresholds::wait_time_share},
    {"drain_share", &Thresholds::drain_share},
    {"discards", &Thresholds::discards},
    {"route_imbalance", &Thresholds::route_imbalance},
    {"resend_share", &Thresholds::resend_share},
    {"cnp_share", &Thresholds::cnp_share},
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

/// A line without its comment, nor the quotes and empty cells that a spreadsheet adds.
std::string setting_in(std::string_view line) {
  constexpr std::string_view kPadding = " \t,;";
  std::string setting(line.starts_with("```") || line.starts_with("; ") || line.starts_with("sep=")
                          ? ""
                          : line.substr(0, line.find('#')));
  std::erase(setting, '"');
  setting.erase(setting.find_last_not_of(kPadding) + 1);
  return setting.erase(0, setting.find_first_not_of(kPadding));
}

/// Up to a remark in a further cell. A comma before a digit may be a decimal one, and a second setting is
/// none.
std::string_view first_value(std::string_view cells) {
  const std::size_t end = cells.find_first_of(",;\t");
  if (end == std::string_view::npos || cells.find('=') != std::string_view::npos) return cells;
  return trimmed(cells.substr(end + 1)).find_first_of("0123456789") == 0 ? cells
                                                                         : trimmed(cells.substr(0, end));
}

/// "bit error rate: 1e-9" is a setting with a wrong name, and "Limits for hall 2" a title.
bool ends_with_value(std::string_view line) {
  const std::size_t last = line.find_last_of(" \t,;") + 1;
  const std::string_view word = line.substr(last);
  const bool is_cell = last > 1 && (line[last - 1] != ' ' || line[last - 2] == ':');
  return real_number(word) && (is_cell || !whole_number(word));
}

/// A value outside its range would turn a rule off, or on for everything.
Result<> check_range(std::string_view name, double value) {
  if (name.ends_with("_share") && value > 1) return fail("a share is at most 1; write 20% as 0.2");
  if (name.find("bit_error_rate") != std::string_view::npos && value > 1)
    return fail("a bit error rate is at most 1; write one error in 1e12 bits as 1e-12");
  if ((name == "route_imbalance" || name == "slow_latency") && value < 1)
    return fail("{} is a factor of at least 1; write 20% more as 1.2", name);
  if (name == "ber_limit_factor" && value <= 0) return fail("{} is a factor above 0", name);
  const bool is_count = name == "least_errors" || name == "link_downs" || name == "link_recoveries" ||
                        name == "discards" || name == "stray_losses";
  if (is_count && value != std::floor(value)) return fail("{} is a count, and so a whole number", name);
  return {};
}

}  // namespace

Result<Thresholds> read_thresholds(Lines& lines) {
  Thresholds thresholds;
  std::set<std::string> given;
  while (const auto whole = lines.next()) {
    const std::string setting = setting_in(*whole);
    const std::string_view line = setting;
    const std::size_t end = std::min(line.find_first_of(" \t=:,;"), line.size());
    std::string name = lower_case(line.substr(0, end));
    std::ranges::replace(name, '-', '_');
    const std::string_view value = line.substr(std::min(line.find_first_not_of(" \t=:,;", end), line.size()));
    const auto number = real_number(first_value(value));
    const auto* known = std::ranges::find(kThresholds, name, [](const auto& entry) { return entry.first; });
    if (known == kThresholds.end()) {
      const bool is_title =
          given.empty() && !number && !ends_with_value(line) && line.find('=') == std::string_view::npos;
      if (name.empty() || is_title) continue;
      return fail("line {}: there is no threshold '{}'; docs/fabric.md lists them", lines.number(),
                  line.substr(0, end));
    }
    if (!number) return fail("line {}: '{}' is not a number such as 0.2 or 1e-12", lines.number(), value);
    if (const Result<> fits = check_range(name, *number); !fits)
      return fail("line {}: {}", lines.number(), fits.error().message);
    if (!given.insert(name).second && thresholds.*(known->second) != *number)
      return fail("line {}: {} has been given another value already", lines.number(), name);
    thresholds.*(known->second) = *number;
  }
  if (const auto& error = lines.error()) return fail("no threshold can be read: {}", error->message);
  if (given.empty()) return fail("holds no threshold; expected lines such as: wait_share = 0.2");
  // The longer watches' limits apply from the first error, and would undo a looser `bit_error_rate`.
  const double loosened = std::max(thresholds.bit_error_rate / Thresholds{}.bit_error_rate, 1.0);
  if (!given.contains("bit_error_rate_12_minutes")) thresholds.bit_error_rate_12_minutes *= loosened;
  if (!given.contains("bit_error_rate_125_minutes")) thresholds.bit_error_rate_125_minutes *= loosened;
  return thresholds;
}

}  // namespace fabscope::verdict
