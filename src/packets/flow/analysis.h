// From capture files to evidence.
#pragma once

#include <string>
#include <vector>

#include "model/evidence.h"

namespace fabscope::packets {

/// Reading stops at this many, which takes about a gigabyte.
inline constexpr std::size_t kMaxFlows = 500'000;

class Reader;
class Tracker;

/// Feeds one file to a tracker. It stops early if the tracker comes to hold more than `max_entries`.
void track(Reader& reader, Tracker& tracker, std::size_t max_entries = kMaxFlows);

/// The parts of one capture are read as one. Other files are analysed apart.
model::Evidence analyse_captures(const std::vector<std::string>& paths);

}  // namespace fabscope::packets
