#include "model/link_rate.h"

#include <array>
#include <bit>
#include <cmath>

#include "base/text/parse.h"
#include "base/text/text.h"

namespace fabscope::model {
namespace {

struct LaneSpeed {
  std::string_view name;
  std::uint64_t nominal_megabits;
  /// What is left for data after line coding.
  std::uint64_t data_megabits;
};

constexpr unsigned kMaxLanes = 16;

/// Slowest first, for each kind of fabric.
constexpr auto kLaneSpeeds = std::to_array<LaneSpeed>({
    {"SDR", 2'500, 2'000},
    {"DDR", 5'000, 4'000},
    {"QDR", 10'000, 8'000},
    {"FDR10", 10'000, 10'000},
    {"FDR", 14'000, 13'636},
    {"EDR", 25'000, 25'000},
    {"HDR", 50'000, 50'000},
    {"NDR", 100'000, 100'000},
    {"XDR", 200'000, 200'000},
    // Omni-Path's lanes.
    {"12.5G", 12'500, 12'500},
    {"25G", 25'000, 25'000},
    {"50G", 50'000, 50'000},
    {"100G", 100'000, 100'000},
});

const LaneSpeed* lane_speed(std::string_view name) {
  // Rules ask this for every port, and the first letter tells most speeds apart.
  const auto* found = std::ranges::find_if(kLaneSpeeds, [&](const LaneSpeed& speed) {
    return name.starts_with(speed.name.front()) && name == speed.name;
  });
  return found == kLaneSpeeds.end() ? nullptr : found;
}

constexpr std::string_view kGigabitsUnit = "Gb/s";

}  // namespace

LinkRate LinkRate::of_whole_link(double gigabits) {
  return {.stated_bits_per_second = static_cast<std::uint64_t>(std::llround(gigabits * 1e9))};
}

LinkRate LinkRate::parse(std::string_view text) {
  constexpr double kMaxGigabits = 1e6;
  text = trimmed(text);
  if (text.ends_with(kGigabitsUnit)) {
    const double gigabits = real_number(text.substr(0, text.size() - kGigabitsUnit.size())).value_or(0);
    if (gigabits > 0 && gigabits <= kMaxGigabits) return of_whole_link(gigabits);
  }
  LinkRate rate;
  if (const std::size_t times = text.find_first_not_of("0123456789?");
      times != 0 && times < text.size() && (text[times] == 'x' || text[times] == 'X')) {
    const std::uint64_t lanes = whole_number(text.substr(0, times)).value_or(0);
    rate.lanes = lanes <= kMaxLanes ? static_cast<unsigned>(lanes) : 0;
    text = trimmed(text.substr(times + 1));
  }
  if (text.starts_with('?')) return rate;
  rate.speed = text;
  if (lane_speed(text) != nullptr) return rate;
  for (const LaneSpeed& known : kLaneSpeeds) {
    if (lower_case(known.name) == lower_case(text)) rate.speed = known.name;
  }
  return rate;
}

std::optional<std::uint64_t> LinkRate::bits_per_second() const {
  if (stated_bits_per_second != 0) return stated_bits_per_second;
  const LaneSpeed* lane = lane_speed(speed);
  if (lane == nullptr || lanes == 0) return std::nullopt;
  return lane->nominal_megabits * lanes * 1'000'000;
}

bool LinkRate::slower_than(const LinkRate& other) const {
  if (*this == other) return false;
  if (stated_bits_per_second != 0 || other.stated_bits_per_second != 0)
    return bits_per_second().value_or(UINT64_MAX) < other.bits_per_second().value_or(0);
  const LaneSpeed* ours = lane_speed(speed);
  const LaneSpeed* theirs = lane_speed(other.speed);
  return ours != nullptr && theirs != nullptr && lanes != 0 &&
         ours->data_megabits * lanes < theirs->data_megabits * other.lanes;
}

std::string LinkRate::speed_text() const {
  if (!speed.empty() || stated_bits_per_second == 0) return speed;
  return fmt::format("{:g}{}", static_cast<double>(stated_bits_per_second) / 1e9, kGigabitsUnit);
}

std::string LinkRate::text() const {
  if (speed.empty() && stated_bits_per_second != 0) return speed_text();
  const std::string width = lanes != 0 ? std::to_string(lanes) : "?";
  return width + 'x' + (speed.empty() ? "?" : speed) +
         (width_code ? fmt::format(" (width code {:#x})", *width_code) : "");
}

RateSet RateSet::parse(std::string_view text) {
  RateSet set;
  while (!text.empty()) {
    const std::size_t length = std::min(text.find(' '), text.size());
    set.add(LinkRate::parse(text.substr(0, length)));
    text.remove_prefix(std::min(length + 1, text.size()));
  }
  return set;
}

void RateSet::add(const LinkRate& rate) {
  if (rate.lanes != 0 && rate.lanes <= kMaxLanes) widths_ |= 1U << rate.lanes;
  if (const LaneSpeed* lane = lane_speed(rate.speed)) speeds_ |= 1U << (lane - kLaneSpeeds.data());
}

RateSet RateSet::common_with(const RateSet& other) const {
  RateSet common;
  common.widths_ = widths_ & other.widths_;
  common.speeds_ = speeds_ & other.speeds_;
  return common;
}

std::optional<LinkRate> RateSet::best() const {
  if (widths_ == 0 || speeds_ == 0) return std::nullopt;
  const auto highest_bit = [](std::uint32_t bits) {
    return static_cast<unsigned>(31 - std::countl_zero(bits));
  };
  return LinkRate{highest_bit(widths_), std::string(kLaneSpeeds.at(highest_bit(speeds_)).name)};
}

std::string RateSet::text() const {
  std::string words;
  for (unsigned lanes = 1; lanes <= kMaxLanes; ++lanes) {
    if (has_width(lanes)) words.append(std::to_string(lanes)).append("x ");
  }
  for (std::size_t index = 0; index < kLaneSpeeds.size(); ++index) {
    if ((speeds_ >> index & 1U) != 0) words.append(kLaneSpeeds.at(index).name).append(" ");
  }
  return std::string(trimmed(words));
}

}  // namespace fabscope::model
