// From capture files to evidence.
#pragma once

#include <span>

#include "input/member.h"
#include "model/evidence.h"

namespace fabscope::packets {

/// Reading stops at this many, which takes about a gigabyte.
inline constexpr std::size_t kMaxFlows = 500'000;

class Reader;
class Tracker;

/// Feeds one file to a tracker. It stops early if the tracker comes to hold more than `max_entries`.
void track(Reader& reader, Tracker& tracker, std::size_t max_entries = kMaxFlows);

/// The parts of one capture are read as one. Other files are analysed apart.
model::Evidence analyse_captures(std::span<const input::DeferredFile> files);

}  // namespace fabscope::packets
