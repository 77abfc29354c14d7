// What the writer and the reader of snapshots share. A snapshot is JSON Lines: a header, a line for each
// node, a line for each thing that refers to nodes, and an end.
#pragma once

#include <cstdint>
#include <string_view>

#include "model/fabric.h"

namespace fabscope::topology {

inline constexpr std::uint64_t kSnapshotVersion = 1;
/// A group of Slurm's or a plan's director may have more, which go on further lines so that none is too long.
inline constexpr unsigned kPortsPerLine = model::Node::kMaxInfinibandPorts + 1;
/// The label of a port that has neither a number nor a name.
inline constexpr std::string_view kUnnamedPort = "?";

}  // namespace fabscope::topology
