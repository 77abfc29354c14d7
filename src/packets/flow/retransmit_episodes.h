// The times that a sender had to go back, each kept open until its cause is clear.
#pragma once

#include <vector>

#include "base/serial.h"
#include "model/flow.h"

namespace fabscope::packets {

/// A NAK looks the same whether a packet was lost or merely late. Only what follows tells, so a
/// episode is counted when it is closed and not when it is opened.
struct RetransmitEpisode {
  enum class Cause : std::uint8_t {
    nak,
    timeout,
    not_ready,
    echo,  ///< an earlier episode, or the start of the connection, already accounts for it
  };

  /// What went missing if anything did, and on which side of the tap.
  enum class Loss : std::uint8_t { before_tap, after_tap, unplaced, reply_before_tap, reply_after_tap };

  Position at = 0;
  Cause cause = Cause::nak;
  Loss loss = Loss::unplaced;
  model::Moment opened;
  std::optional<Time> retransmitted;  ///< when `at` next passed the tap
  /// That packet was the first that the tap saw of `at`, so it may have been the original, late.
  bool retransmission_unproven = false;
  bool acknowledged = false;
  bool reordered = false;
  std::uint32_t gaps_filled = 0;          ///< packets of its retransmission that the tap had not seen before
  std::uint32_t sent_before_capture = 0;  ///< so many of those may have passed before the tap was there
};

class RetransmitEpisodes {
 public:
  /// The result lives until the next call. The oldest may be closed into `stats` to make room.
  RetransmitEpisode& open(const RetransmitEpisode& episode, model::SequenceStats& stats);

  [[nodiscard]] const RetransmitEpisode* latest() const { return open_.empty() ? nullptr : &open_.back(); }
  RetransmitEpisode* latest() { return open_.empty() ? nullptr : &open_.back(); }
  /// The latest that is about a position in [at, at + span).
  RetransmitEpisode* find(Position at, Position span = 1);

  auto begin() { return open_.begin(); }
  auto end() { return open_.end(); }

  void close_all(model::SequenceStats& stats);

 private:
  static constexpr std::size_t kMaxOpen = 16;

  std::vector<RetransmitEpisode> open_;  ///< oldest first
};

}  // namespace fabscope::packets
