#include "packets/flow/pause_tracker.h"

#include "wire/link.h"

namespace fabscope::packets {
namespace {

constexpr std::uint64_t kGigabit = 1'000'000'000;
constexpr std::uint64_t kUsualLinkSpeed = 100 * kGigabit;
constexpr std::array<std::uint64_t, 6> kLinkSpeeds{10 * kGigabit,  25 * kGigabit,  50 * kGigabit,
                                                   100 * kGigabit, 200 * kGigabit, 400 * kGigabit};

Duration pause_length(std::uint16_t quanta, std::uint64_t link_speed) {
  return Duration(std::uint64_t{quanta} * wire::kBitsPerPauseQuantum * 1'000'000'000 / link_speed);
}

/// By its VLAN tag, or by the mapping from DSCP that adapters and switches have by default.
bool has_priority(const Packet& packet, unsigned priority) {
  return packet.vlan_priority == priority || (packet.dscp != kNoDscp && packet.dscp / 8U == priority);
}

}  // namespace

void PauseTracker::Link::settle(Time paused_at, std::uint16_t quanta, std::optional<Time> now) {
  const Duration asked_for = pause_length(quanta, times.link_bits_per_second);
  const bool held = now && elapsed(paused_at, *now) <= asked_for;
  const Duration length = held ? elapsed(paused_at, *now) : asked_for;
  accumulate(times.paused, length);
  accumulate(unbroken, length);
  times.longest = std::max(times.longest, unbroken);
  if (!held) unbroken = {};

  if (std::chrono::abs(paused_at - window_start) >= model::PauseTimes::kWindow) {
    window_start = paused_at;
    in_window = {};
  }
  accumulate(in_window, length);
  times.max_in_window = std::max(times.max_in_window, in_window);
}

void PauseTracker::State::settle(std::optional<Time> now) {
  if (!paused_at) return;
  for (Link& link : links) link.settle(*paused_at, quanta, now);
  paused_at.reset();
  round_trip.reset();
}

/// The capture does not say which way a pause stops, so it takes packets both ways to contradict one.
bool PauseTracker::State::add_traffic(const Packet& packet) {
  // For what is already on the cable, or in a mirror's queue.
  constexpr Duration kReaction = 20us;
  constexpr Duration kLongestRoundTrip = 100us;
  if (!paused_at ||
      elapsed(*paused_at, packet.time) >= pause_length(quanta, links.front().times.link_bits_per_second))
    return false;
  const bool from_pauser = Address::mac(packet.src_mac) == pauses.sender;
  sends_traffic = sends_traffic || from_pauser;
  if (elapsed(*paused_at, packet.time) < kReaction ||
      (pauses.priority && !has_priority(packet, *pauses.priority)))
    return true;

  if (!round_trip || round_trip->hosts != HostPair{packet.dst, packet.src}) {
    if (!round_trip || elapsed(round_trip->time, packet.time) > kLongestRoundTrip)
      round_trip = {{packet.src, packet.dst}, packet.time, from_pauser};
    return true;
  }
  // A mirror of several ports shows traffic that the pause was not meant for.
  if (sends_traffic && !from_pauser && !round_trip->from_pauser) return true;
  for (Link& link : links) {
    if (elapsed(*paused_at, packet.time) < pause_length(quanta, link.times.link_bits_per_second))
      ++link.contradictions;
  }
  return false;
}

void PauseTracker::add_traffic(const Packet& packet) {
  std::erase_if(watched_, [&](State* state) { return !state->add_traffic(packet); });
}

void PauseTracker::add(const Packet& packet, std::optional<std::uint64_t> link_speed) {
  constexpr std::size_t kMaxWatched = 8;
  wire::for_each_pause(packet.payload, [&](std::optional<unsigned> priority, std::uint16_t quanta) {
    const auto [entry, is_new] = senders_.try_emplace({packet.src, priority}, State{{packet.src, priority}});
    State& state = entry->second;
    if (is_new) {
      flow_table_.count_entry();
      state.pauses.link_speed_known = link_speed.has_value();
      for (const std::uint64_t speed : kLinkSpeeds) state.links.push_back({{speed}});
      if (link_speed) state.links.assign(1, Link{{*link_speed}});
    }
    state.settle(packet.time);
    state.pauses.last_seen = packet.time;
    if (quanta == 0) {
      for (Link& link : state.links) link.unbroken = {};
      return;
    }
    state.pauses.frames.add(moment_of(packet));
    state.paused_at = packet.time;
    state.quanta = quanta;
    if (state.pauses.link_speed_known || std::ranges::count(watched_, &state) > 0) return;
    if (watched_.size() == kMaxWatched) watched_.erase(watched_.begin());
    watched_.push_back(&state);
  });
}

std::vector<model::Pauses> PauseTracker::finish() {
  std::vector<model::Pauses> all;
  for (auto& [key, state] : senders_) {
    state.settle(std::nullopt);
    model::Pauses& pauses = state.pauses;
    if (!pauses.frames) continue;
    // A mirror's backlog can contradict the first few pauses of a real storm.
    constexpr std::uint64_t kPausesPerStray = 50;
    const std::uint64_t max_strays = std::max<std::uint64_t>(1, pauses.frames.count / kPausesPerStray);
    const auto fastest = state.links.end() - 1;
    const auto slowest = std::find_if(state.links.begin(), fastest,
                                      [&](const Link& link) { return link.contradictions <= max_strays; });
    const auto usual = std::find_if(slowest, fastest, [](const Link& link) {
      return link.times.link_bits_per_second >= kUsualLinkSpeed;
    });
    pauses.on_slowest_link = slowest->times;
    pauses.on_usual_link = usual->times;
    all.push_back(pauses);
  }
  return all;
}

}  // namespace fabscope::packets
