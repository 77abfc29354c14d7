// Decides of each packet whether it is kept, how much of it, and whether it fires the flight recorder.
#pragma once

#include "capture/select/retransmit_watch.h"
#include "capture/select/traffic_filter.h"
#include "model/live_capture.h"
#include "packets/dissect/header_finder.h"
#include "packets/view/filter.h"

namespace fabscope::capture {

struct Triggers {
  /// Takes "nak,resend", or else an expression of `decode`'s. Those of several calls are alternatives.
  Result<> add(std::string_view text);
  [[nodiscard]] bool watches_transport() const { return nak || rnr || retransmission; }
  [[nodiscard]] bool any() const { return watches_transport() || signal || !expressions.empty(); }

  bool nak = false;
  bool rnr = false;
  bool retransmission = false;
  /// SIGUSR1 always fires a flight recorder; this asks for one that nothing else does.
  bool signal = false;
  std::vector<packets::Filter> expressions;
};

struct Selection {
  /// How much of a packet the selector looks at, which may be more than is kept.
  [[nodiscard]] std::uint32_t bytes_needed() const;

  std::optional<packets::Filter> filter;
  Triggers triggers;
  std::uint32_t snap_length = packets::kLargestRecord;
  bool headers_only = false;
  /// Not only RDMA and flow control.
  bool all_traffic = false;
};

/// What a flight recorder needs to know of a packet, besides its trigger.
struct Symptom {
  /// Null unless the triggers look at transport headers, and it has one.
  const packets::Packet* packet = nullptr;
  Retransmission retransmission;
  /// It matches a trigger's expression, or is a NAK that fires and ends its connection.
  bool is_decisive = false;
};

class Selector {
 public:
  struct Verdict {
    bool keep = true;
    /// Why not, unless it was the filter.
    bool is_other_traffic = false;
    /// Only a packet that is kept can fire.
    std::optional<model::Trigger> trigger;
    /// What is kept of it, which lives until the next call.
    Bytes data;
  };

  explicit Selector(Selection selection);

  Verdict judge(const packets::Record& record) {
    if (inspects_ || !(selection_.all_traffic || is_plain_rdma(record))) return inspect(record);
    return {.data = up_to(record.data, selection_.snap_length)};
  }

  /// Of the packet that was last kept.
  [[nodiscard]] const Symptom& symptom() const { return symptom_; }
  /// The packet that has just fired, in `decode`'s words.
  [[nodiscard]] std::string describe_trigger() const;

 private:
  Verdict inspect(const packets::Record& record);
  Verdict decode(const packets::Record& record);
  std::optional<model::Trigger> trigger_in(const packets::Decoded& decoded);

  Selection selection_;
  bool has_expressions_;
  bool decodes_;
  bool inspects_;
  TrafficFilter traffic_;
  packets::Decoder decoder_;
  const packets::Decoded* latest_ = nullptr;
  Symptom symptom_;
  packets::HeaderFinder headers_;
  std::optional<RetransmitWatch> retransmissions_;
};

}  // namespace fabscope::capture
