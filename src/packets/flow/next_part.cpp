#include "packets/flow/next_part.h"

#include <cctype>
#include <map>
#include <tuple>

#include "input/compression.h"
#include "packets/dissect/dissect.h"

namespace fabscope::packets {
namespace {

/// The first few that have a transport header. They borrow the reader's buffer.
std::vector<Packet> first_rdma_packets(std::span<const Record> records) {
  constexpr std::size_t kEnough = 64;
  std::vector<Packet> packets;
  Packet packet;
  for (const Record& record : records) {
    if (packets.size() == kEnough) break;
    dissect(record, 0, packet);
    if (packet.has_transport()) packets.push_back(packet);
  }
  return packets;
}

/// What the names of rotated parts share. tcpdump compresses all but the last.
std::string without_numbers(std::string_view file) {
  std::string name(input::without_compression_suffix(file));
  std::erase_if(name, [](unsigned char letter) { return std::isdigit(letter) != 0; });
  return name;
}

/// Packets from several queues are stamped a little out of order, so parts may overlap by a hair.
bool starts_after(const model::Capture& capture, Time start) {
  const Duration tolerance = std::min<Duration>(1ms, elapsed(capture.first_seen, capture.last_seen) / 100);
  return start >= capture.last_seen - tolerance;
}

enum class Claim : std::uint8_t { none, by_name, by_flows, by_next_psn };

Claim claim_of(const Tracker& tracker, std::span<const Packet> packets, bool named_alike, bool is_later) {
  std::map<Continuity, std::size_t> counts;
  std::optional<Continuity> first;
  bool shares_hosts = false;
  for (const Packet& packet : packets) {
    if (!tracker.knows_hosts_of(packet)) continue;
    shares_hosts = true;
    const Continuity continuity = tracker.continuity_of(packet);
    ++counts[continuity];
    if (!first && continuity != Continuity::unrelated) first = continuity;
  }
  const std::size_t repeating = counts[Continuity::repeats];
  const std::size_t following = counts[Continuity::follows] + counts[Continuity::next];
  // This holds even if the clock was set back.
  if (first == Continuity::next && repeating == 0 && (is_later || named_alike)) return Claim::by_next_psn;
  if (!is_later || repeating > following + counts[Continuity::skips]) return Claim::none;
  if (following > counts[Continuity::skips]) return Claim::by_flows;
  const bool lacks_rdma = packets.empty() || tracker.so_far().stats.rdma == 0;
  return named_alike && (shares_hosts || lacks_rdma) ? Claim::by_name : Claim::none;
}

}  // namespace

Tracker* capture_continued_by(Reader& reader, std::deque<Tracker>& trackers) {
  if (trackers.empty()) return nullptr;
  const std::span<const Record> records = reader.peek();
  const std::vector<Packet> packets = first_rdma_packets(records);
  const std::string name = without_numbers(reader.name());

  Tracker* best = nullptr;
  std::tuple<bool, std::ptrdiff_t, Claim> strongest;
  for (Tracker& tracker : trackers) {
    const model::Capture& capture = tracker.so_far();
    const bool named_alike = without_numbers(capture.files.back()) == name;
    const bool is_later = records.empty() || starts_after(capture, records.front().time);
    const Claim claim = claim_of(tracker, packets, named_alike, is_later);
    // Where several taps on one path have rotated, the names tell whose part this is.
    const std::string& last_file = capture.files.back();
    const std::tuple strength(named_alike,
                              std::ranges::mismatch(last_file, reader.name()).in1 - last_file.begin(), claim);
    if (claim == Claim::none || (best != nullptr && strength <= strongest)) continue;
    best = &tracker;
    strongest = strength;
  }
  return best;
}

}  // namespace fabscope::packets
