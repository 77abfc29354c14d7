// One finding for each cause, whichever sources show it.
#pragma once

#include <functional>

#include "diagnose/join/address_map.h"
#include "diagnose/join/period.h"
#include "diagnose/join/places.h"
#include "model/finding.h"
#include "topology/paths/reach.h"

namespace fabscope::diagnose {

/// Troubles of captures, each as its kind and its two addresses, the lower first.
using Troubles = std::set<std::pair<model::Kind, std::pair<Address, Address>>>;

/// From the most direct evidence to the least. Each source has already joined its own.
struct SourcedFindings {
  std::vector<model::Finding> of_fabric;
  std::vector<model::Finding> of_hosts;
  std::vector<model::Finding> of_meshes;
  std::vector<model::Finding> of_captures;
  /// The captures' findings again, as if they had not shown those troubles. Two flows of one host are no
  /// longer that host's fault once a cable explains one of them.
  std::function<std::vector<model::Finding>(const Troubles&)> of_captures_without;
};

/// A finding that an earlier one explains becomes its evidence.
std::vector<model::Finding> join_findings(SourcedFindings found, const model::Evidence& evidence,
                                          const AddressMap& addresses, model::Coverage& coverage);

/// The first of each source comes first, so that it is among the few that text shows.
void add_evidence(model::Finding& finding, const std::vector<model::Observation>& more);

/// If the counters show that the routes of all its flows carried them cleanly, the finding points at the
/// hosts. `routes` are the ports on those routes.
void judge_by_clean_path(model::Finding& finding, const std::set<model::PortRef>& routes,
                         const Period& period, const model::Evidence& evidence);

/// Leaves only the findings that can have touched a job on those hosts, and gives the others.
std::vector<model::Finding> keep_those_of_job(std::vector<model::Finding>& findings,
                                              std::span<const std::string> job,
                                              const model::Evidence& evidence, const AddressMap& addresses,
                                              model::Coverage& coverage);

}  // namespace fabscope::diagnose
