// From the symptoms that captures show to findings.
#pragma once

#include "diagnose/join/join.h"
#include "evidence/finding.h"

namespace fabscope::diagnose {

std::vector<evidence::Finding> capture_findings(const evidence::Evidence& evidence,
                                                const evidence::Thresholds& thresholds,
                                                const AddressMap& addresses, const Troubles& left_out = {});

}  // namespace fabscope::diagnose
