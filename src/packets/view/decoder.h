// Dissects the packets of a capture in full, for showing and filtering.
#pragma once

#include <set>

#include "packets/dissect/mad_view.h"
#include "packets/dissect/ucx_setup.h"
#include "packets/dissect/ucx_view.h"
#include "packets/file/record.h"

namespace fabscope::packets {

struct Decoded {
  [[nodiscard]] std::optional<ActiveMessage> active_message() const {
    if (ucx_ud) return ucx_ud->active_message();
    return ucx_rc ? ucx_rc->active_message() : std::nullopt;
  }

  Packet packet;
  Duration since_first{};
  Duration since_previous{};
  Layers layers;
  std::optional<MadView> mad;
  std::optional<UcxUdView> ucx_ud;
  std::optional<UcxRcView> ucx_rc;
};

class Decoder {
 public:
  struct Options {
    /// Take every RC SEND for UCX's, and not only those whose set-up the capture shows.
    bool all_rc_is_ucx = false;
    /// Listing the layers takes time, and a summary line does not need them.
    bool list_layers = true;
  };

  explicit Decoder(Options options) : options_(options) {}

  /// Numbers the records from 1. The result lives until the next call, and borrows from `record`.
  /// Of an sFlow datagram it is the first sample.
  const Decoded& decode(const Record& record);
  /// The next sample of the record that was last decoded, or null.
  const Decoded* decode_next(const Record& record);

 private:
  void decode_above_transport();
  void decode_payload();
  bool is_ucx_queue_pair(const Packet& packet);

  Options options_;
  Decoded decoded_;
  Time first_time_;
  UcxSetup ucx_setup_;
  /// Remembered, since the set-up forgets old announcements.
  std::set<std::pair<Address, std::uint32_t>> ucx_queue_pairs_;
};

}  // namespace fabscope::packets
