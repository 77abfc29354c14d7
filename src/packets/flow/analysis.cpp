#include "packets/flow/analysis.h"

#include <deque>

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

evidence::Evidence analyse_captures(const std::vector<std::string>& paths, std::size_t most_flows) {
  evidence::Evidence evidence;
  std::deque<Tracker> trackers;
  std::size_t entries = 0;

  Parts parts(paths);
  parts.for_each([&](Reader& reader) {
    Tracker& tracker = tracker_for(reader, trackers);
    const std::size_t elsewhere = entries - tracker.entries();
    while (entries <= most_flows && !reader.peek().empty()) {
      tracker.add(reader.next(), reader.container());
      entries = elsewhere + tracker.entries();
    }
    tracker.end_file(reader.name(), reader.container());
    if (entries <= most_flows) return true;
    evidence.problems.push_back(
        {reader.name(),
         fmt::format("more than the limit of {}; stopped after packet {}. Narrow the capture with "
                     "'fabscope decode --filter ... --write'",
                     counted(most_flows, "flow"), tracker.so_far().census.packets)});
    return false;
  });

  evidence.problems.insert(evidence.problems.begin(), parts.problems().begin(), parts.problems().end());
  for (; !trackers.empty(); trackers.pop_front()) evidence.captures.push_back(trackers.front().finish());
  return evidence;
}

}  // namespace fabscope::packets
