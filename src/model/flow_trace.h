// The packets of one flow, by time and sequence number, for drawing.
#pragma once

#include <vector>

#include "base/serial.h"
#include "model/flow.h"

namespace fabscope::model {

struct FlowTrace {
  /// From `resend` on, each is a sign of trouble.
  enum class Kind : std::uint8_t {
    request,
    answer,  ///< an acknowledgement or a read response
    resend,  ///< a request whose PSN steps back: retransmitted, reordered or duplicated
    nak,
    rnr_nak,
    damaged,
    cnp,
    pause,  ///< any on the tapped link, since a pause names no flow
  };
  static constexpr std::size_t kKinds = static_cast<std::size_t>(Kind::pause) + 1;

  struct Mark {
    Moment at;
    Position psn = 0;  ///< for a CNP, a pause or a damaged packet, the highest so far
    Kind kind = Kind::request;
  };

  struct Series {
    std::uint64_t count = 0;
    std::vector<Mark> marks;  ///< fewer than `count` if they had to be thinned
  };

  [[nodiscard]] const Series& of(Kind kind) const { return series.at(static_cast<std::size_t>(kind)); }

  const Flow* flow = nullptr;
  std::string source;
  std::array<Series, kKinds> series;
  /// Every packet shortly before and after the first trouble, in order.
  std::vector<Mark> close_up;
  /// Where to find the first of those: its file, and its frame in that file.
  std::pair<std::string, std::uint64_t> close_up_start;
  /// Why the capture could not be read again, in which case there are no marks.
  std::optional<std::string> obstacle;
};

}  // namespace fabscope::model
