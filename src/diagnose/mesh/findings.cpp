#include "diagnose/mesh/findings.h"

namespace fabscope::diagnose {

std::vector<evidence::Finding> mesh_findings(const evidence::Evidence& /*evidence*/,
                                             const evidence::Thresholds& /*thresholds*/,
                                             evidence::Coverage& /*coverage*/) {
  return {};
}

}  // namespace fabscope::diagnose
