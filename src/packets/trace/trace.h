// A second reading of a capture, for the few flows that are to be drawn.
#pragma once

#include <span>

#include "model/capture.h"
#include "model/flow_trace.h"

namespace fabscope::packets {

/// Of each kind, so that ordinary packets never crowd out the others.
inline constexpr std::size_t kMaxMarks = 2000;

/// `flows` are of `capture`, whose files must be ones that can be read again. The traces are in their order.
std::vector<model::FlowTrace> trace_flows(const model::Capture& capture,
                                          std::span<const model::Flow* const> flows);

}  // namespace fabscope::packets
