// The flight recorder: keeps the latest packets in memory, and writes those around each incident.
#pragma once

#include "capture/output/output.h"
#include "capture/output/packet_ring.h"
#include "capture/select/selector.h"
#include "capture/select/stalled_flows.h"

namespace fabscope::capture {

struct RecorderPlan {
  std::size_t before = 64'000'000;
  /// By the packets' own times. Triggers within it belong to the same incident.
  Duration after = 2s;
  /// Zero for no limit.
  std::uint64_t incidents = 1;
  /// An incident goes on past `after` while a sender that has timed out may still retry. Of that time it
  /// gets all packets up to another `before` bytes, and then as many that tell how the stalls end.
  bool follows_retries = false;
  /// With `follows_retries`, and in place of `incidents`: stop only after an incident in which a connection
  /// failed. All go into one file, and after the first it takes repeated time-outs to fire.
  bool awaits_failure = false;
};

/// Writing out the whole ring at once would stall the source just when it matters. So the ring
/// stays a queue in front of the file, and is emptied a piece at a time.
class Recorder {
 public:
  /// `output` and `summary` must outlive it.
  Recorder(const RecorderPlan& plan, PacketOutput& output, model::CaptureSummary& summary);

  /// Ends an incident whose time is over. Call it before each packet.
  void advance(Time now) {
    if (deadline_ && now > *deadline_) end_incident();
  }
  [[nodiscard]] bool is_waiting() const { return !deadline_ && !is_done() && !output_.end(); }
  /// For a packet that is a trigger.
  [[nodiscard]] bool is_fired_by(const Symptom& symptom) const;
  [[nodiscard]] bool is_done() const { return is_done_; }

  /// It must be waiting. `trigger` is the packet that fired, if one did, and is added next. Where the
  /// output's limits would end the file before it, the oldest of the history is discarded.
  void fire(Time time, const packets::Record* trigger);
  void add(const packets::Record& record, const Symptom& symptom) {
    if (!deadline_ || !plan_.follows_retries || follow(record, symptom)) push({.record = record});
  }
  void add_drops(model::DropPlace place, std::uint64_t count);

  /// Between batches. On a silent link no packet comes to end an incident, so the clock does.
  void work(bool idle);
  /// Writes the rest of an incident, or else discards what it holds.
  void finish();

 private:
  bool follow(const packets::Record& record, const Symptom& symptom);
  void set_deadline(Time deadline, Time now);
  void push(const PacketRing::Entry& entry);
  void pass_on(const PacketRing::Entry& entry);
  void write(const packets::Record& record);
  void end_incident();

  RecorderPlan plan_;
  PacketOutput& output_;
  model::CaptureSummary& summary_;
  PacketRing ring_;
  std::optional<Time> deadline_;  ///< set during an incident
  /// The same by our own clock.
  std::chrono::steady_clock::time_point idle_deadline_;
  /// Up to here the incident gets every packet, and after it `bytes_since_window_` are counted.
  Time window_end_;
  std::uint64_t bytes_since_window_ = 0;
  StalledFlows stalls_;
  /// The user's own trigger or a fatal NAK was seen, so no worse incident is waited for.
  bool is_decided_ = false;

  std::uint64_t finished_ = 0;
  std::uint64_t bytes_of_first_ = 0;
  bool is_done_ = false;
  std::uint64_t left_out_ = 0;
  /// Packets still to be written, up to and including the one that fired.
  std::uint64_t until_trigger_ = 0;
};

}  // namespace fabscope::capture
