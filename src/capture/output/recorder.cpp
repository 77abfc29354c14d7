#include "capture/output/recorder.h"

#include <utility>

namespace fabscope::capture {

Recorder::Recorder(const RecorderPlan& plan, PacketOutput& output, evidence::CaptureSummary& summary)
    : plan_(plan), output_(output), summary_(summary), ring_(std::max(plan.before, PacketRing::kSmallest)) {}

void Recorder::fire(Time time, const packets::Record* trigger) {
  const std::uint64_t trigger_bytes = trigger != nullptr ? trigger->data.size() : 0;
  const auto fits = [&](std::uint64_t times) {
    return output_.has_room_for((times * ring_.packets()) + 1, (times * ring_.data_bytes()) + trigger_bytes);
  };
  // What follows the trigger then gets as much of the room as what came before it.
  if (!fits(1)) {
    while (!ring_.empty() && !fits(2)) pass_on(ring_.pop());
  }
  until_trigger_ = trigger != nullptr ? ring_.packets() + 1 : 0;
  deadline_ = time + plan_.after;
  fired_at_ = std::chrono::steady_clock::now();
  output_.open(std::exchange(left_out_, 0));
}

void Recorder::add_drops(evidence::DropPlace place, std::uint64_t count) {
  output_.add_drops(place, 0);
  if (count > 0) push({count, place});
}

void Recorder::push(const PacketRing::Entry& entry) {
  if (deadline_ && ring_.empty()) return pass_on(entry);
  while (!ring_.push(entry)) pass_on(ring_.pop());
}

/// Only the drops among an incident's own packets go into its file.
void Recorder::pass_on(const PacketRing::Entry& entry) {
  if (!deadline_) {
    left_out_ += std::max<std::uint64_t>(entry.dropped, 1);
    if (entry.dropped == 0) ++summary_.discarded;
  } else if (entry.dropped > 0) {
    output_.add_drops(entry.place, entry.dropped);
  } else {
    write(entry.record);
  }
}

void Recorder::write(const packets::Record& record) {
  const std::uint64_t discarded = summary_.discarded;
  output_.add(record);
  if (until_trigger_ > 0 && --until_trigger_ == 0 && summary_.discarded > discarded && !summary_.error)
    summary_.error = "the limit on size left no room for the packet that fired; raise --max-size";
}

void Recorder::work(bool idle) {
  constexpr int kPiece = 256;
  if (!deadline_) return;
  for (int count = 0; !ring_.empty() && (idle || count < kPiece); ++count) pass_on(ring_.pop());
  if (idle && std::chrono::steady_clock::now() - fired_at_ > plan_.after) end_incident();
}

void Recorder::end_incident() {
  finish();
  output_.close();
  deadline_.reset();
  ++finished_;
}

void Recorder::finish() {
  while (!ring_.empty()) pass_on(ring_.pop());
}

}  // namespace fabscope::capture
