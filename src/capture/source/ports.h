// Which source suits each port of this machine.
#pragma once

#include "capture/source/plan.h"
#include "model/host.h"

namespace fabscope::capture {

/// By each port's link layer and driver.
std::vector<model::CapturePort> capture_ports(const model::Host& host);

/// With no device named, the first active port that can be captured. The port is 1 unless given.
Result<model::CapturePort> choose_port(const model::Host& host, const std::optional<DeviceChoice>& choice);

/// A sentence, if a hardware adapter's RDMA traffic goes by this interface without showing on it.
std::optional<std::string> bypass_warning(const model::Host& host, const std::string& interface);

}  // namespace fabscope::capture
