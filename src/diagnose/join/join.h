// One finding for each cause, whichever sources show it.
#pragma once

#include "diagnose/join/address_map.h"
#include "diagnose/join/reach.h"
#include "evidence/finding.h"

namespace fabscope::diagnose {

/// From the most direct evidence to the least. Each source has already joined its own.
struct SourcedFindings {
  std::vector<evidence::Finding> of_fabric;
  std::vector<evidence::Finding> of_hosts;
  std::vector<evidence::Finding> of_meshes;
  std::vector<evidence::Finding> of_captures;
};

/// A finding that an earlier one explains becomes its evidence.
std::vector<evidence::Finding> join_findings(SourcedFindings found, const evidence::Evidence& evidence,
                                             const AddressMap& addresses, evidence::Coverage& coverage);

/// The ends of its cables, and its ports.
std::set<PortKey> keys_blamed(const evidence::Finding& finding);

/// If the counters show that the routes of all its flows carried them cleanly, the finding points at the
/// hosts. `routes` are the ports on those routes.
void judge_by_clean_path(evidence::Finding& finding, const std::set<evidence::PortRef>& routes,
                         const evidence::Evidence& evidence);

/// Leaves only the findings that can have touched a job on those hosts.
void keep_those_of_job(std::vector<evidence::Finding>& findings, std::span<const std::string> job,
                       const evidence::Evidence& evidence, const AddressMap& addresses,
                       evidence::Coverage& coverage);

}  // namespace fabscope::diagnose
