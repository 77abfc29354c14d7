// A second reading of a capture, for the few flows that are to be drawn.
#pragma once

#include <span>

#include "input/member.h"
#include "model/capture.h"
#include "model/flow_trace.h"

namespace fabscope::packets {

/// Of each kind, so that ordinary packets never crowd out the others.
inline constexpr std::size_t kMaxMarks = 2000;

/// `flows` are of `capture`, which was read from `files`. The traces are in their order.
std::vector<model::FlowTrace> trace_flows(const model::Capture& capture,
                                          std::span<const input::DeferredFile> files,
                                          std::span<const model::Flow* const> flows);

}  // namespace fabscope::packets
