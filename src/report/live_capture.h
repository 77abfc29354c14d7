// What `capture` says of itself.
#pragma once

#include "evidence/live_capture.h"
#include "report/style.h"

namespace fabscope::report {

// These give lines for standard error, which are not yet printable and have no line ends.
std::string tap_line(const evidence::Tap& tap);
std::string incident_line(const evidence::Incident& incident);
/// "1,200 packets: 1,100 written, 88 filtered, 12 dropped (interface 0, kernel 12, output 0)"
std::string counts_line(const evidence::CaptureSummary& summary);
std::string other_traffic_line(const evidence::CaptureSummary& summary);
std::string ending_line(const evidence::CaptureSummary& summary);

std::string capture_ports_text(const std::vector<evidence::CapturePort>& ports, const Style& style);

std::string capture_summary_json(const evidence::CaptureSummary& summary);
std::string capture_ports_json(const std::vector<evidence::CapturePort>& ports);

}  // namespace fabscope::report
