#include "capture/output/recorder.h"

#include <utility>

namespace fabscope::capture {
namespace {

/// A single time-out is an ordinary loss at the end of a message.
constexpr unsigned kTimeoutsOfStall = 2;
/// What the harmless incidents after the first may take of the disk, in units of `before`.
constexpr std::uint64_t kRoomForLaterIncidents = 16;

}  // namespace

Recorder::Recorder(const RecorderPlan& plan, PacketOutput& output, model::CaptureSummary& summary)
    : plan_(plan), output_(output), summary_(summary), ring_(std::max(plan.before, PacketRing::kSmallest)) {}

bool Recorder::is_fired_by(const Symptom& symptom) const {
  return is_waiting() && (!plan_.awaits_failure || finished_ == 0 || symptom.is_decisive ||
                          symptom.retransmission.timeouts >= kTimeoutsOfStall);
}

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
  window_end_ = plan_.awaits_failure && finished_ > 0 ? time : time + plan_.after;
  bytes_since_window_ = 0;
  is_decided_ = trigger == nullptr;
  set_deadline(time + plan_.after, time);
  output_.open(std::exchange(left_out_, 0));
}

void Recorder::set_deadline(Time deadline, Time now) {
  deadline_ = deadline;
  idle_deadline_ = std::chrono::steady_clock::now() + (deadline - now);
}

/// During an incident. False if the packet is left out.
bool Recorder::follow(const packets::Record& record, const Symptom& symptom) {
  const bool is_in_window = record.time <= window_end_;
  const bool tells_of_stall =
      symptom.packet != nullptr &&
      stalls_.observe(*symptom.packet, symptom.retransmission, is_in_window ? 1 : kTimeoutsOfStall);
  // What comes just after a sender's recovery shows that it lasts.
  if (tells_of_stall) set_deadline(std::max(stalls_.until(), record.time + plan_.after), record.time);
  is_decided_ = is_decided_ || symptom.is_decisive;
  if (is_in_window) return true;

  if (bytes_since_window_ >= plan_.before && !tells_of_stall && !symptom.is_decisive) {
    ++left_out_;
    ++summary_.discarded;
    return false;
  }
  if (left_out_ > 0) output_.open(std::exchange(left_out_, 0));
  bytes_since_window_ += record.data.size();
  if (bytes_since_window_ >= 2 * plan_.before) set_deadline(record.time, record.time);
  return true;
}

void Recorder::add_drops(model::DropPlace place, std::uint64_t count) {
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
  if (idle && std::chrono::steady_clock::now() > idle_deadline_) end_incident();
}

void Recorder::end_incident() {
  finish();
  deadline_.reset();
  if (++finished_ == 1) bytes_of_first_ = summary_.written_bytes;
  const bool is_full = summary_.written_bytes >= bytes_of_first_ + (kRoomForLaterIncidents * plan_.before);
  is_done_ =
      plan_.awaits_failure ? is_decided_ || stalls_.has_failure() || is_full : finished_ == plan_.incidents;
  stalls_ = {};
  if (is_done_ || !plan_.awaits_failure) output_.close();
}

void Recorder::finish() {
  while (!ring_.empty()) pass_on(ring_.pop());
}

}  // namespace fabscope::capture
