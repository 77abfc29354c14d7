// From the symptoms that captures show to findings.
#pragma once

#include "diagnose/join/join.h"
#include "model/finding.h"

namespace fabscope::diagnose {

std::vector<model::Finding> capture_findings(const model::Evidence& evidence,
                                             const model::Thresholds& thresholds, const AddressMap& addresses,
                                             const Troubles& left_out = {});

}  // namespace fabscope::diagnose
