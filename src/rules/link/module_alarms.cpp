// A module's light, heat, voltage and bias, against its own limits.
#include <fmt/format.h>

#include <bit>
#include <cmath>

#include "rules/link/physical.h"

namespace fabscope::rules {
namespace {

using model::ModuleMonitor;
using model::ModuleReadings;

struct Quantity {
  ModuleMonitor ModuleReadings::* monitor;
  /// For `values`.
  std::string_view key;
  std::string_view unit;
  /// What a module that answers at all can read.
  double least, most;
  std::string_view too_low, too_high;
  std::string_view action_if_low, action_if_high;
};

constexpr std::string_view kReplaceModule = "Replace the module, or the cable if it is part of one.";
constexpr std::string_view kMoveModule =
    "Reseat the module, and try it in another port. Replace whichever is at fault.";
constexpr std::string_view kCleanFibre =
    "Clean the connectors at both ends and look for a tight bend. Then replace the fibre, and then the "
    "module at the far end.";
constexpr std::string_view kCheckCooling =
    "Check the airflow and the fans. If its neighbours are much cooler, replace the module.";

constexpr Quantity kHeat{&ModuleReadings::celsius, "module_celsius",   "C",         -45,          125,
                         "has a cold module",      "has a hot module", kMoveModule, kCheckCooling};
constexpr Quantity kSupply{&ModuleReadings::volts,
                           "module_volts",
                           "V",
                           2,
                           5,
                           "has a module with a low supply voltage",
                           "has a module with a high supply voltage",
                           kMoveModule,
                           kMoveModule};
constexpr Quantity kBias{&ModuleReadings::bias_milliamps,
                         "bias_milliamps",
                         "mA",
                         0,
                         1000,
                         "has a laser with a low bias current",
                         "has a laser with a high bias current",
                         kReplaceModule,
                         kReplaceModule};
constexpr Quantity kReceived{&ModuleReadings::rx_dbm,
                             "rx_dbm",
                             "dBm",
                             -100,
                             12,
                             "receives weak light",
                             "receives too much light",
                             kCleanFibre,
                             "Check that the modules at both ends are of one type. A long-reach module on a "
                             "short fibre needs an attenuator."};
constexpr Quantity kSent{&ModuleReadings::tx_dbm, "tx_dbm",       "dBm",         -100, 12, "sends weak light",
                         "sends too much light",  kReplaceModule, kReplaceModule};
constexpr std::array kQuantities{&kHeat, &kSupply, &kBias, &kReceived, &kSent};

/// A bit for each lane.
using LaneSet = std::uint32_t;
constexpr std::size_t kMaxModuleLanes = 16;
/// In dBm.
constexpr double kNoLight = -30;

/// "lane 2", "lanes 1, 3 and 4"
std::string lane_names(LaneSet lanes) {
  std::vector<std::string> numbers;
  for (unsigned lane = 0; lane < kMaxModuleLanes; ++lane) {
    if ((lanes >> lane & 1U) != 0) numbers.push_back(std::to_string(lane + 1));
  }
  return (numbers.size() == 1 ? "lane " : "lanes ") + listed(numbers, kMaxModuleLanes);
}

/// A module gives zero for what it does not measure.
bool is_measured(const ModuleMonitor& monitor) {
  return std::ranges::any_of(monitor.values, [](double value) { return value != 0 && !std::isnan(value); });
}

bool has_inverted_limits(const ModuleMonitor& monitor) {
  return monitor.low_alarm && monitor.high_alarm && *monitor.low_alarm > *monitor.high_alarm;
}

/// Limits that were never set are equal, or zero, or the ends of the scale.
bool has_limits(const Quantity& quantity, const ModuleMonitor& monitor) {
  constexpr double kLowestHeatAlarm = 40;
  const std::optional<double> low = monitor.low_alarm ? monitor.low_alarm : monitor.low_warning;
  const std::optional<double> high = monitor.high_alarm ? monitor.high_alarm : monitor.high_warning;
  if (high && *high <= (&quantity == &kHeat ? kLowestHeatAlarm : quantity.least)) return false;
  return low && high ? *low < *high : low || high;
}

/// A module with one reading that cannot be true is not believed in the others.
std::optional<PhysicalSign> broken_diagnostics(const ModuleReadings& module) {
  const auto is_impossible = [&](const Quantity* quantity) {
    const ModuleMonitor& monitor = module.*quantity->monitor;
    return is_measured(monitor) && std::ranges::any_of(monitor.values, [&](double value) {
             return value < quantity->least || value > quantity->most;
           });
  };
  if (std::ranges::none_of(kQuantities, is_impossible)) return std::nullopt;
  std::vector<std::string> wrong;
  std::vector<std::string> others;
  for (const Quantity* quantity : kQuantities) {
    const std::vector<double>& values = (module.*quantity->monitor).values;
    if (values.empty()) continue;
    const double value = std::ranges::max(values, {}, [](double each) { return std::abs(each); });
    (is_impossible(quantity) ? wrong : others).push_back(fmt::format("{:.3g} {}", value, quantity->unit));
  }
  return PhysicalSign{
      PhysicalSign::Grade::impossible,
      fmt::format("has a module that reports {}, which cannot be true{}", listed(wrong, wrong.size()),
                  others.empty() ? ""
                                 : fmt::format(", so its {} and its alarms are not believed either",
                                               fmt::join(others, ", ")))};
}

/// Judges one quantity of one module.
class MonitorCheck {
 public:
  MonitorCheck(const PhysicalPort& port, const Quantity& quantity, const model::Thresholds& thresholds,
               PhysicalSigns& signs)
      : port_(port),
        quantity_(quantity),
        thresholds_(thresholds),
        signs_(signs),
        monitor_(port.read.module.*quantity.monitor),
        count_(static_cast<unsigned>(std::min(monitor_.values.size(), kMaxModuleLanes))) {
    for (unsigned lane = 0; lane < count_; ++lane) {
      if (!std::isnan(monitor_.values[lane])) (is_dark(monitor_.values[lane]) ? dark_ : lit_) |= 1U << lane;
    }
  }

  void run() {
    if (!is_measured(monitor_)) return;
    if (has_inverted_limits(monitor_))
      signs_.push_back(
          {Grade::impossible,
           fmt::format("has a module whose low alarm, {}, is above its high alarm, {}",
                       amount(monitor_.low_alarm.value_or(0)), amount(monitor_.high_alarm.value_or(0)))});
    if (!has_limits(quantity_, monitor_)) return;
    if (&quantity_ == &kReceived && dark_ != 0) judge_dark_lanes();
    if (lit_ == 0) return;
    const bool is_low = judge_side(true);
    const bool is_high = judge_side(false);
    // The innocent reading matters too: "no signal" with good light is no broken fibre.
    if (&quantity_ == &kReceived && dark_ == 0 && !is_low && !is_high && !may_be_other_port() &&
        wants_light_told())
      tell_good_light();
  }

 private:
  using Grade = PhysicalSign::Grade;

  [[nodiscard]] bool is_power() const { return &quantity_ == &kReceived || &quantity_ == &kSent; }
  [[nodiscard]] bool is_of_lanes() const { return is_power() || &quantity_ == &kBias; }
  [[nodiscard]] std::string amount(double value) const {
    return fmt::format("{:.3g} {}", value, quantity_.unit);
  }

  /// No link works this far under an alarm, so it is the detector's noise.
  [[nodiscard]] bool is_dark(double value) const {
    constexpr double kFarUnderAlarm = 15;
    if (!is_power()) return is_of_lanes() && value == 0;
    return value <= std::max(kNoLight, monitor_.low_alarm.value_or(kNoLight) - kFarUnderAlarm);
  }

  /// A twin-port module, or one whose lanes are split between two links.
  [[nodiscard]] bool may_be_other_port() const {
    return is_of_lanes() && (port_.read.module.may_show_other_port ||
                             (port_.is_up() && port_.rate.lanes != 0 &&
                              std::cmp_greater(std::popcount(lit_), port_.rate.lanes)));
  }

  [[nodiscard]] bool has_errors() const {
    return std::ranges::any_of(signs_, [](const PhysicalSign& sign) {
      return sign.grade >= Grade::warning && sign.kind == Kind::link_errors;
    });
  }

  [[nodiscard]] bool wants_light_told() const {
    return port_.is_down() ||
           std::ranges::any_of(signs_, [](const PhysicalSign& sign) { return sign.grade >= Grade::warning; });
  }

  /// The lit lanes are the first one, two or four, or one half of the module.
  [[nodiscard]] bool are_dark_lanes_unused() const {
    const bool is_first_few =
        std::has_single_bit(lit_ + 1) && std::has_single_bit(static_cast<unsigned>(std::popcount(lit_)));
    return is_first_few || dark_ == (1U << (count_ / 2)) - 1;
  }

  void judge_dark_lanes() {
    if (port_.read.module.may_show_other_port && !port_.is_down()) return;
    const std::string text = lit_ == 0 ? "receives no light" : "receives no light on " + lane_names(dark_);
    PhysicalSign sign{Grade::detail,
                      text,
                      {{"dark_lanes", static_cast<std::uint64_t>(std::popcount(dark_))}},
                      1,
                      Kind::module_alarm,
                      kCleanFibre,
                      port_.is_down()};
    const bool has_enough_lanes =
        port_.rate.lanes != 0 && std::cmp_greater_equal(std::popcount(lit_), port_.rate.lanes);
    if (port_.read.module.may_show_other_port) {
      sign.text += ", unless its module shows the lanes of its other port";
    } else if (lit_ != 0 && (are_dark_lanes_unused() || (port_.is_up() && has_enough_lanes))) {
      // It is evidence only for a link that has fewer lanes than its module.
      if (port_.is_up() && port_.rate.lanes >= count_) return;
    } else if (port_.is_up() && has_errors() && (lit_ != 0 || std::ranges::min(monitor_.values) > kNoLight)) {
      const double least = std::ranges::min(monitor_.values);
      sign.grade = Grade::warning;
      sign.text = fmt::format("receives almost no light on {}: {}, the likely cause of its errors",
                              lane_names(dark_), amount(least));
      sign.values.emplace_back(quantity_.key, least);
    } else if (port_.is_up()) {
      sign.grade = Grade::impossible;
      sign.text =
          fmt::format("has a module that reports no light{}, which cannot be true while the link is up{}",
                      lit_ == 0 ? "" : " on " + lane_names(dark_), lit_ == 0 ? "" : " on all its lanes");
    } else if (lit_ != 0) {
      sign.grade = Grade::warning;
      sign.text += ", while its other lanes are lit";
    } else if (!port_.is_down()) {
      sign.grade = Grade::idle;
    }
    signs_.push_back(std::move(sign));
  }

  [[nodiscard]] unsigned extreme_lane(bool is_low) const {
    auto worst = static_cast<unsigned>(std::countr_zero(lit_));
    for (unsigned lane = worst; lane < count_; ++lane) {
      const bool is_beyond = is_low ? monitor_.values[lane] < monitor_.values[worst]
                                    : monitor_.values[lane] > monitor_.values[worst];
      if ((lit_ >> lane & 1U) != 0 && is_beyond) worst = lane;
    }
    return worst;
  }

  /// How far before its alarm a reading counts as wear, if the module gives no earlier warning.
  [[nodiscard]] double margin(bool is_low) const {
    if (is_power() && is_low) return thresholds_.light_margin_db;
    return &quantity_ == &kHeat && !is_low ? thresholds_.heat_margin_celsius : 0;
  }

  /// True if it gave a sign.
  bool judge_side(bool is_low) {
    const unsigned lane = extreme_lane(is_low);
    const double value = monitor_.values[lane];
    const std::optional<double> alarm = is_low ? monitor_.low_alarm : monitor_.high_alarm;
    std::optional<double> warning = is_low ? monitor_.low_warning : monitor_.high_warning;
    if (monitor_.low_warning && monitor_.high_warning && *monitor_.low_warning >= *monitor_.high_warning)
      warning.reset();
    // How far the reading is past a limit; negative within it.
    const auto past = [&](const std::optional<double>& limit) {
      return limit ? (value - *limit) * (is_low ? -1 : 1) : -HUGE_VAL;
    };
    const double into_wear = std::max(past(warning), past(alarm) + margin(is_low));
    // Strong light is no sign of age.
    const bool is_worn = into_wear > 0 && (is_low || !is_power()) && !port_.is_down();
    const bool is_alarm = past(alarm) > 0;
    if (!is_alarm && !is_worn) return false;

    const double limit = alarm.value_or(warning.value_or(0));
    PhysicalSign sign{
        Grade::wear,
        fmt::format("{}: {}{}, {} its {} of {}", is_low ? quantity_.too_low : quantity_.too_high,
                    amount(value), count_ > 1 ? " on " + lane_names(1U << lane) : "",
                    is_alarm || !alarm ? "past" : "near", alarm ? "alarm" : "warning level", amount(limit)),
        {{std::string(quantity_.key), value}, {fmt::format("{}_limit", quantity_.key), limit}},
        is_alarm ? past(alarm) : into_wear / (into_wear - past(alarm)),
        Kind::module_alarm,
        is_low ? quantity_.action_if_low : quantity_.action_if_high,
        may_be_other_port()};
    sign.is_of_heat = &quantity_ == &kHeat && !is_low;
    if (count_ > 1) sign.values.emplace_back("lane", std::uint64_t{lane + 1});
    if (sign.is_doubtful) sign.text += "; the lane may belong to another port of the module";
    // The lasers of a link that is down may be off or dimmed.
    if (is_alarm)
      sign.grade = !port_.is_down() ? Grade::warning : is_of_lanes() ? Grade::detail : Grade::idle;
    signs_.push_back(std::move(sign));
    return true;
  }

  void tell_good_light() {
    const double least = monitor_.values[extreme_lane(true)];
    const double most = monitor_.values[extreme_lane(false)];
    signs_.push_back(
        {Grade::detail,
         fmt::format("receives light within its limits, {}{}{}",
                     least == most ? "" : fmt::format("{:.3g} to ", least), amount(most),
                     port_.is_down() ? ", so the fibre is whole and the far end's laser is on" : ""),
         {{"rx_dbm", least}}});
  }

  const PhysicalPort& port_;
  const Quantity& quantity_;
  const model::Thresholds& thresholds_;
  PhysicalSigns& signs_;
  const ModuleMonitor& monitor_;
  unsigned count_;
  /// The module's own quantities count as one lit lane. A lane without a reading is in neither set.
  LaneSet lit_ = 0;
  LaneSet dark_ = 0;
};

void judge_module_flags(const PhysicalPort& port, PhysicalSigns& signs) {
  const ModuleReadings& module = port.read.module;
  PhysicalSign sign{.grade = port.is_down() ? PhysicalSign::Grade::idle : PhysicalSign::Grade::warning,
                    .kind = Kind::module_alarm,
                    .action = "Reseat the module, and read it again. If the fault is back, replace it."};
  if (module.has_firmware_fault) {
    sign.text = "has a module that reports a fault of its firmware";
    signs.push_back(sign);
  }
  LaneSet lanes = module.tx_fault_lanes;
  if (port.is_up() && port.rate.lanes != 0 && port.rate.lanes < kMaxModuleLanes)
    lanes &= (1U << port.rate.lanes) - 1;
  if (lanes == 0) return;
  sign.text = "has a module that reports a transmitter fault on " + lane_names(lanes);
  // The flag stays set until it is read, so the fault may be long over.
  sign.is_doubtful = true;
  signs.push_back(std::move(sign));
}

}  // namespace

void judge_module(const PhysicalPort& port, const model::Thresholds& thresholds, PhysicalSigns& signs) {
  if (port.medium == model::Medium::passive_copper) return;
  if (std::optional<PhysicalSign> broken = broken_diagnostics(port.read.module))
    return signs.push_back(std::move(*broken));
  judge_module_flags(port, signs);
  for (const Quantity* quantity : kQuantities) {
    const bool has_no_laser =
        port.medium == model::Medium::active_copper && quantity != &kHeat && quantity != &kSupply;
    if (!has_no_laser) MonitorCheck(port, *quantity, thresholds, signs).run();
  }
}

}  // namespace fabscope::rules
