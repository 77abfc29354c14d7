// What the other flows between two hosts say of one that has stalled.
#pragma once

#include <map>

#include "evidence/capture.h"

namespace fabscope::diagnose {

class Siblings {
 public:
  explicit Siblings(const evidence::Capture& capture);

  /// A flow between the same hosts, either way, that was answered while `stalled` was not. Null if they all
  /// fell silent together, or say nothing either way.
  [[nodiscard]] const evidence::Flow* answered_during(const evidence::Flow& stalled,
                                                      const evidence::Stall& stall) const;

 private:
  struct Pair {
    std::size_t stalled = 0;
    std::size_t finished = 0;  ///< flows that had an answer to their last request
    /// By when a flow began: of the flows that did not stall and had begun by then, the one answered last.
    std::map<Time, const evidence::Flow*> answered_last;
  };

  /// Only those with a stall, the lesser address first.
  std::map<std::pair<Address, Address>, Pair> pairs_;
};

}  // namespace fabscope::diagnose
