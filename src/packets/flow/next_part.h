// Tells the next part of a capture from another tap's file, and from one that has nothing to do with it.
#pragma once

#include <deque>

#include "packets/file/reader.h"
#include "packets/flow/tracker.h"

namespace fabscope::packets {

/// Null if the file that `reader` is about to read starts a capture of its own. Time cannot decide that
/// alone, since the clocks of two taps may differ by more than their captures last.
Tracker* capture_continued_by(Reader& reader, std::deque<Tracker>& trackers);

}  // namespace fabscope::packets
