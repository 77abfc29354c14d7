// What `capture` says of itself.
#pragma once

#include "model/live_capture.h"
#include "report/style.h"

namespace fabscope::report {

// These give lines for standard error, which are not yet printable and have no line ends.
std::string tap_line(const model::Tap& tap);
std::string incident_line(const model::Incident& incident);
/// "1,200 packets: 1,100 written, 88 filtered, 12 dropped (interface 0, kernel 12, output 0)"
std::string counts_line(const model::CaptureSummary& summary);
std::string other_traffic_line(const model::CaptureSummary& summary);
std::string ending_line(const model::CaptureSummary& summary);

std::string capture_ports_text(const std::vector<model::CapturePort>& ports, const Style& style);

std::string capture_summary_json(const model::CaptureSummary& summary);
std::string capture_ports_json(const std::vector<model::CapturePort>& ports);

}  // namespace fabscope::report
