#include "model/live_capture.h"

#include "base/text/units.h"

namespace fabscope::model {
namespace {

template <typename Enum, typename... Words>
std::string_view word_for(Enum value, Words... words) {
  return std::array{words...}.at(static_cast<std::size_t>(value));
}

}  // namespace

std::string_view name_of(CaptureMethod method) {
  return word_for(method, "interface", "verbs", "firmware", "stream");
}

std::string_view name_of(CaptureClock clock) {
  return word_for(clock, "kernel", "adapter", "host", "stream");
}

std::string_view name_of(DropPlace place) {
  return word_for(place, "upstream", "adapter", "interface", "kernel", "output");
}

std::string_view name_of(CaptureEnd end) {
  return word_for(end, "signal", "count", "size", "duration", "incidents", "input", "closed-pipe", "error");
}

std::string_view name_of(Trigger trigger) {
  return word_for(trigger, "nak", "rnr", "resend", "expression", "signal");
}

std::uint64_t Drops::counted() const {
  std::uint64_t total = 0;
  for (const auto& count : counts_) total += count.value_or(0);
  return total;
}

std::string Tap::name() const {
  if (device) return *device + ':' + std::to_string(port.value_or(1));
  return interface.value_or(stream);
}

std::string Tap::drops_by_place(const Drops& drops) const {
  std::string text;
  for (const DropPlace place : places) {
    const auto count = drops.at(place);
    text += (text.empty() ? "" : ", ") + std::string(name_of(place)) + ' ' +
            (count ? grouped(*count) : "unknown");
  }
  return text;
}

std::optional<std::uint64_t> CaptureSummary::dropped() const {
  const bool known =
      std::ranges::all_of(tap.places, [&](DropPlace place) { return drops.at(place).has_value(); });
  return known ? std::optional(drops.counted()) : std::nullopt;
}

}  // namespace fabscope::model
