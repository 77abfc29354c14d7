// Keeps a bounded number of a flow's packets.
#pragma once

#include <deque>

#include "model/flow_trace.h"

namespace fabscope::packets {

/// Each kind is thinned by itself, and by time: a burst loses marks, and one that stands alone never does.
class MarkKeeper {
 public:
  void add(const model::FlowTrace::Mark& mark);
  void finish(model::FlowTrace& trace);

 private:
  using Mark = model::FlowTrace::Mark;

  struct DownsampledSeries {
    void add(const Mark& mark);

    model::FlowTrace::Series series;
    Duration gap{};  ///< the least between two marks
    Mark last;
  };

  void look_closely(const Mark& mark);

  std::array<DownsampledSeries, model::FlowTrace::kKinds> kinds_;
  std::deque<Mark> recent_;
  std::vector<Mark> close_up_;
  std::optional<std::size_t> still_wanted_;  ///< for the close-up, once there has been trouble
  bool trouble_is_its_own_ = false;
};

}  // namespace fabscope::packets
