// The signals that steer a capture.
#pragma once

namespace fabscope::capture {

/// SIGINT, SIGTERM and SIGHUP ask for a stop, however often they come: every wait after one has a
/// short limit. A closed pipe and a file size limit become errors of the write that meets them.
void catch_capture_signals();

/// The signal that asked for a stop, or 0.
int stop_signal();

/// Whether SIGUSR1 has come since the last call.
bool take_trigger_signal();

}  // namespace fabscope::capture
