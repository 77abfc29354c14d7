#include "page/plot.h"

#include <array>

namespace fabscope::page {

Axis Axis::of_numbers(double min, double max, unsigned count, double finest,
                      const std::function<std::string(double)>& label) {
  Axis axis{min, std::max(max, min + finest)};
  const double rough = std::max((axis.max - min) / count, finest);
  double step = std::pow(10, std::floor(std::log10(rough)));
  for (const double factor : {2.0, 2.5, 2.0}) step *= step < rough ? factor : 1;
  const double first = std::ceil(min / step);
  for (unsigned index = 0; index <= count && (first + index) * step <= axis.max; ++index) {
    // Adding zero makes a negative zero plain.
    const double value = ((first + index) * step) + 0.0;
    axis.ticks.push_back({value, label(value)});
  }
  return axis;
}

Axis Axis::of_times(Time first, Time last) {
  constexpr int kMaxTicks = 8;
  constexpr auto kSteps = std::to_array<Duration>(
      {1s, 2s, 5s, 15s, 30s, 1min, 2min, 5min, 15min, 30min, 1h, 2h, 3h, 6h, 12h, 24h});
  const Duration length = std::max<Duration>(last - first, 1s);
  const auto* fitting =
      std::ranges::find_if(kSteps, [&](Duration step) { return length / step < kMaxTicks; });
  const Duration step = fitting != kSteps.end() ? *fitting : 24h * ((length / 24h / kMaxTicks) + 1);
  Axis axis{0, in_seconds(length)};
  for (Time tick = first + ((step - (first.time_since_epoch() % step)) % step); tick <= first + length;
       tick += step) {
    const std::string text = rfc3339(tick);
    const bool is_midnight = tick.time_since_epoch() % 24h == 0s;
    axis.ticks.push_back(
        {in_seconds(tick - first), is_midnight ? text.substr(0, 10) : text.substr(11, step < 1min ? 8 : 5)});
  }
  return axis;
}

double Plot::place(const Axis& axis, double value, double start, double end) {
  return std::lerp(start, end, std::clamp((value - axis.min) / (axis.max - axis.min), 0.0, 1.0));
}

Html Plot::frame() const {
  Html lines;
  Html labels;
  for (const Axis::Tick& tick : up_.ticks) {
    lines.add("M{} {}H{}", box.left, y(tick.value), box.right);
    labels.add(R"(<text class="tick end" x="{}" y="{}">{}</text>)", box.left - 6, y(tick.value) + 4,
               tick.label);
  }
  Html axis = Html::of("M{} {}H{}", box.left, box.bottom, box.right);
  for (const Axis::Tick& tick : across_.ticks) {
    axis.add("M{} {}v4", x(tick.value), box.bottom);
    labels.add(R"(<text class="tick middle" x="{}" y="{}">{}</text>)", x(tick.value), box.bottom + 16,
               tick.label);
  }
  return Html::of(R"(<path class="grid" d="{}"/><path class="axis" d="{}"/>{})", lines, axis, labels);
}

std::string to_the_second(Time time) { return readable(time).substr(0, 19) + " UTC"; }

std::string compact(double value) {
  constexpr std::array kPrefixes{"", "k", "M", "G", "T", "P", "E"};
  std::size_t power = 0;
  for (; value >= 999.5 && power + 1 < kPrefixes.size(); ++power) value /= 1000;
  return fmt::format("{:.3g}{}", value, kPrefixes.at(power));
}

}  // namespace fabscope::page
