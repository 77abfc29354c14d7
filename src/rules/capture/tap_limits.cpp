#include "rules/capture/tap_limits.h"

#include <unordered_map>

#include "rules/capture/rules.h"

namespace fabscope::rules {
namespace {

void note_flaws(const Capture& capture, const std::string& prefix, model::Coverage& coverage) {
  std::uint32_t sampling_rate = 0;
  for (const model::Path& path : capture.paths) sampling_rate = std::max(sampling_rate, path.sampling_rate);
  std::optional<Duration> lead;
  for (const Flow& flow : capture.flows) lead = std::max(lead, flow.reply_lead);

  const double miss_share = miss_share_of(capture);
  if (sampling_rate > 0) {
    coverage.skipped.push_back(
        {"sampling", fmt::format("{}the switch samples 1 packet in {}, so only NAKs and "
                                 "congestion marks show, and only if they are frequent",
                                 prefix, grouped(sampling_rate))});
  } else if (miss_share >= kNoticeableMissShare) {
    coverage.skipped.push_back(
        {"missed-packets", fmt::format("{}the tap misses {} of the packets, so faults are "
                                       "under-counted, and a rare one may not show",
                                       prefix, percent(miss_share))});
  }
  if (lead) {
    coverage.skipped.push_back(
        {"latency", fmt::format("{}the tap shows replies up to {} before their requests, so "
                                "neither latency nor reordering after the tap would show",
                                prefix, readable(*lead))});
  }
}

/// Sets each capture's clock against that of the first to have seen one of its flows.
void note_clocks(std::span<const Capture> captures, model::Coverage& coverage) {
  // Longer than a packet takes from one tap to the next.
  constexpr Duration kNoticeableOffset = 1ms;
  std::unordered_map<std::string_view, std::pair<const Capture*, model::Landmark>> first_seen_by;
  for (const Capture& capture : captures) {
    const Capture* other = nullptr;
    std::vector<Duration> offsets;
    for (const Flow& flow : capture.flows) {
      if (!flow.landmark) continue;
      const auto& [tap, landmark] =
          first_seen_by.try_emplace(flow.id, &capture, *flow.landmark).first->second;
      if (tap == &capture || landmark.psn != flow.landmark->psn || (other != nullptr && tap != other))
        continue;
      other = tap;
      offsets.push_back(flow.landmark->time - landmark.time);
    }
    if (other == nullptr) continue;
    std::ranges::sort(offsets);
    const Duration offset = offsets[offsets.size() / 2];
    if (std::chrono::abs(offset) < kNoticeableOffset) continue;
    coverage.skipped.push_back(
        {"clocks",
         fmt::format("{} shows the same PSNs {} {} than {}, so they are taken for two taps whose clocks "
                     "differ by that much",
                     capture.name(), readable(std::chrono::abs(offset)),
                     offset > Duration() ? "later" : "earlier", other->name())});
  }
}

}  // namespace

void note_tap_limits(std::span<const Capture> captures, model::Coverage& coverage) {
  for (const Capture& capture : captures)
    note_flaws(capture, captures.size() > 1 ? capture.name() + ": " : "", coverage);
  if (captures.size() > 1) note_clocks(captures, coverage);
}

}  // namespace fabscope::rules
