// One finding for each cause, whichever sources show it.
#pragma once

#include <functional>

#include "diagnose/join/address_map.h"
#include "diagnose/join/period.h"
#include "diagnose/join/places.h"
#include "diagnose/join/reach.h"
#include "evidence/finding.h"

namespace fabscope::diagnose {

/// Troubles of captures, each as its kind and its two addresses, the lower first.
using Troubles = std::set<std::pair<evidence::Kind, std::pair<Address, Address>>>;

/// From the most direct evidence to the least. Each source has already joined its own.
struct SourcedFindings {
  std::vector<evidence::Finding> of_fabric;
  std::vector<evidence::Finding> of_hosts;
  std::vector<evidence::Finding> of_meshes;
  std::vector<evidence::Finding> of_captures;
  /// The captures' findings again, as if they had not shown those troubles. Two flows of one host are no
  /// longer that host's fault once a cable explains one of them.
  std::function<std::vector<evidence::Finding>(const Troubles&)> of_captures_without;
};

/// A finding that an earlier one explains becomes its evidence.
std::vector<evidence::Finding> join_findings(SourcedFindings found, const evidence::Evidence& evidence,
                                             const AddressMap& addresses, evidence::Coverage& coverage);

/// The first of each source comes first, so that it is among the few that text shows.
void add_evidence(evidence::Finding& finding, const std::vector<evidence::Observation>& more);

/// If the counters show that the routes of all its flows carried them cleanly, the finding points at the
/// hosts. `routes` are the ports on those routes.
void judge_by_clean_path(evidence::Finding& finding, const std::set<evidence::PortRef>& routes,
                         const Period& period, const evidence::Evidence& evidence);

/// Leaves only the findings that can have touched a job on those hosts, and gives the others.
std::vector<evidence::Finding> keep_those_of_job(std::vector<evidence::Finding>& findings,
                                                 std::span<const std::string> job,
                                                 const evidence::Evidence& evidence,
                                                 const AddressMap& addresses, evidence::Coverage& coverage);

}  // namespace fabscope::diagnose
