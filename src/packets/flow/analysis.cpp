#include "packets/flow/analysis.h"

#include <atomic>
#include <deque>

#include "base/conveyor.h"
#include "base/units.h"
#include "packets/file/parts.h"
#include "packets/flow/tracker.h"

namespace fabscope::packets {
namespace {

/// Whether a file that starts at `start` can be the next part of `capture`. Packets from several
/// queues are stamped a little out of order, so parts may overlap by a hair.
bool continues(const evidence::Capture& capture, Time start) {
  const Duration tolerance = std::min<Duration>(1ms, elapsed(capture.first_seen, capture.last_seen) / 100);
  return start >= capture.last_seen - tolerance;
}

std::ptrdiff_t shared_prefix(const std::string& one, const std::string& other) {
  return std::ranges::mismatch(one, other).in1 - one.begin();
}

/// Where several taps have rotated, the names tell whose part this is.
Tracker& tracker_for(Reader& reader, std::deque<Tracker>& trackers) {
  const auto first = reader.peek();
  Tracker* best = nullptr;
  for (Tracker& tracker : trackers) {
    const evidence::Capture& capture = tracker.so_far();
    if (!first.empty() && !continues(capture, first.front().time)) continue;
    if (best == nullptr || shared_prefix(capture.files.back(), reader.name()) >
                               shared_prefix(best->so_far().files.back(), reader.name())) {
      best = &tracker;
    }
  }
  return best != nullptr ? *best : trackers.emplace_back();
}

}  // namespace

/// This thread reads and dissects, and a second follows the flows: the two take about as long.
void track(Reader& reader, Tracker& tracker, std::size_t most_entries) {
  std::uint64_t frames = tracker.frames();
  std::atomic<bool> too_many = false;
  Conveyor<PacketBatch> conveyor([&](PacketBatch& batch) {
    if (!too_many) tracker.add(batch);
    too_many = tracker.entries() > most_entries;
    batch.clear();
  });
  while (!too_many && !reader.peek().empty()) {
    for (std::span<const Record> records = reader.next(); !records.empty();) {
      conveyor.current().fill(records, frames, reader.container());
      if (conveyor.current().full()) conveyor.send();
    }
  }
  conveyor.send();
  conveyor.finish();
  tracker.end_file(reader.name(), reader.container());
}

evidence::Evidence analyse_captures(const std::vector<std::string>& paths) {
  evidence::Evidence evidence;
  std::deque<Tracker> trackers;
  std::size_t entries = 0;

  Parts parts(paths);
  parts.for_each([&](Reader& reader) {
    Tracker& tracker = tracker_for(reader, trackers);
    const std::size_t elsewhere = entries - tracker.entries();
    track(reader, tracker, kMostFlows - elsewhere);
    entries = elsewhere + tracker.entries();
    if (entries <= kMostFlows) return true;
    evidence.problems.push_back(
        {reader.name(),
         fmt::format("more than the limit of {}; stopped after packet {}. Narrow the capture with "
                     "'fabscope decode --filter ... --write'",
                     counted(kMostFlows, "flow"), tracker.so_far().census.packets)});
    return false;
  });

  evidence.problems.insert(evidence.problems.begin(), parts.problems().begin(), parts.problems().end());
  evidence.captures.reserve(trackers.size());
  for (; !trackers.empty(); trackers.pop_front()) evidence.captures.push_back(trackers.front().finish());
  return evidence;
}

}  // namespace fabscope::packets
