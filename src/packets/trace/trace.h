// A second reading of a capture, for the few flows that are to be drawn.
#pragma once

#include <span>

#include "evidence/capture.h"
#include "evidence/flow_trace.h"

namespace fabscope::packets {

/// Of each kind, so that ordinary packets never crowd out the others.
inline constexpr std::size_t kMostMarks = 2000;

/// `flows` are of `capture`, whose files must be ones that can be read again. The traces are in their order.
std::vector<evidence::FlowTrace> trace_flows(const evidence::Capture& capture,
                                             std::span<const evidence::Flow* const> flows);

}  // namespace fabscope::packets
