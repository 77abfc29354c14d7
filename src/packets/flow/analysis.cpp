#include "packets/flow/analysis.h"

#include <atomic>
#include <deque>

#include "base/os/pipeline.h"
#include "base/text/units.h"
#include "packets/file/parts.h"
#include "packets/flow/next_part.h"

namespace fabscope::packets {
/// One stage reads and dissects, and the other follows the flows: the two take about as long.
void track(Reader& reader, Tracker& tracker, std::size_t max_entries) {
  std::uint64_t frames = tracker.frames();
  std::atomic<bool> too_many = false;
  std::span<const Record> records;
  const auto dissect_batch = [&](PacketBatch& batch) {
    batch.clear();
    while (!batch.full()) {
      if (records.empty() && !too_many) records = reader.next();
      if (records.empty()) return false;
      batch.fill(records, frames, reader.container());
    }
    return true;
  };
  run_pipeline<PacketBatch>(dissect_batch, [&](const PacketBatch& batch) {
    if (!too_many) tracker.add(batch);
    too_many = tracker.entries() > max_entries;
  });
  tracker.end_file(reader.name(), reader.container());
}

model::Evidence analyse_captures(std::span<const input::DeferredFile> files) {
  model::Evidence evidence;
  std::deque<Tracker> trackers;
  std::size_t entries = 0;

  Parts parts(files);
  parts.for_each([&](Reader& reader) {
    Tracker* continued = capture_continued_by(reader, trackers);
    Tracker& tracker = continued != nullptr ? *continued : trackers.emplace_back();
    const std::size_t elsewhere = entries - tracker.entries();
    track(reader, tracker, kMaxFlows - elsewhere);
    entries = elsewhere + tracker.entries();
    if (entries <= kMaxFlows) return true;
    evidence.problems.push_back(
        {reader.name(),
         fmt::format("more than the limit of {}; stopped after packet {}. Narrow the capture with "
                     "'fabscope decode --filter ... --write'",
                     counted(kMaxFlows, "flow"), tracker.so_far().stats.packets)});
    return false;
  });

  evidence.problems.insert(evidence.problems.begin(), parts.problems().begin(), parts.problems().end());
  evidence.captures.reserve(trackers.size());
  for (; !trackers.empty(); trackers.pop_front()) evidence.captures.push_back(trackers.front().finish());
  return evidence;
}

}  // namespace fabscope::packets
