#include "packets/flow/pause_tracker.h"

#include "wire/link.h"

namespace fabscope::packets {
namespace {

// A pause is measured in bit times, and a capture seldom gives the link's speed. A pause that is
// renewed or lifted soon enough for the slowest RoCE link is taken to have lasted until then, and
// one that ran out is measured on a usual link.
constexpr std::uint64_t kSlowestLink = 10'000'000'000;
constexpr std::uint64_t kUsualLink = 100'000'000'000;

Duration pause_length(std::uint16_t quanta, std::uint64_t link_speed) {
  return Duration(std::uint64_t{quanta} * wire::kBitsPerPauseQuantum * 1'000'000'000 / link_speed);
}

}  // namespace

void PauseTracker::State::settle(std::optional<Time> now) {
  if (!paused_at) return;
  const bool held = now && elapsed(*paused_at, *now) <= longest_length;
  const Duration length = held ? elapsed(*paused_at, *now) : likely_length;
  accumulate(pauses.paused, length);
  accumulate(unbroken, length);
  pauses.longest = std::max(pauses.longest, unbroken);
  if (!held) unbroken = {};

  if (std::chrono::abs(*paused_at - window_start) >= evidence::Pauses::kWindow) {
    window_start = *paused_at;
    in_window = {};
  }
  accumulate(in_window, length);
  pauses.most_in_window = std::max(pauses.most_in_window, in_window);
  paused_at.reset();
}

void PauseTracker::add(const Packet& packet, std::optional<std::uint64_t> link_speed) {
  wire::for_each_pause(packet.payload, [&](std::optional<unsigned> priority, std::uint16_t quanta) {
    const auto [entry, is_new] = senders_.try_emplace({packet.src, priority}, State{{packet.src, priority}});
    if (is_new) ledger_.count_entry();
    State& state = entry->second;
    state.settle(packet.time);
    state.pauses.last_seen = packet.time;
    if (quanta == 0) {
      state.unbroken = {};
      return;
    }
    state.pauses.frames.add(moment_of(packet));
    state.pauses.link_speed_known = link_speed.has_value();
    state.paused_at = packet.time;
    state.likely_length = pause_length(quanta, link_speed.value_or(kUsualLink));
    state.longest_length = pause_length(quanta, link_speed.value_or(kSlowestLink));
  });
}

std::vector<evidence::Pauses> PauseTracker::finish() {
  std::vector<evidence::Pauses> all;
  for (auto& [key, state] : senders_) {
    state.settle(std::nullopt);
    if (state.pauses.frames) all.push_back(state.pauses);
  }
  return all;
}

}  // namespace fabscope::packets
