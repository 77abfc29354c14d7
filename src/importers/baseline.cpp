#include "importers/baseline.h"

#include <algorithm>

#include "base/text/units.h"
#include "importers/topologies.h"
#include "topology/load.h"
#include "topology/matching.h"

namespace fabscope::importers {
namespace {

std::vector<model::Fabric> oldest_views(std::vector<model::Fabric> views) {
  std::ranges::stable_sort(views, {}, [](const model::Fabric& view) { return view.subnets.front().seen_at; });
  std::vector<model::Fabric> oldest;
  for (model::Fabric& view : views) {
    if (std::ranges::none_of(oldest,
                             [&](const model::Fabric& kept) { return topology::overlap(kept, view); }))
      oldest.push_back(std::move(view));
  }
  return oldest;
}

}  // namespace

void add_baseline(model::Evidence& evidence, std::span<const std::string> paths,
                  std::vector<model::Fabric> earlier, std::span<const std::string> partial_sources) {
  topology::Contents contents;
  read_topologies(paths, contents, evidence.problems, Purpose::baseline, &evidence.baseline_hosts);
  const bool has_topology =
      !contents.fabrics.empty() || !contents.plan.empty() || !contents.supplements.empty();
  if (has_topology && evidence.hosts.empty()) evidence.baseline_hosts.clear();
  if (paths.empty() || (!has_topology && !evidence.baseline_hosts.empty())) {
    contents.fabrics = oldest_views(std::move(earlier));
  } else {
    for (model::History& history : evidence.histories) history.has_given_baseline = true;
  }
  if (evidence.fabric)
    evidence.baseline = topology::join_baseline(std::move(contents), *evidence.fabric, evidence.problems);
  if (!evidence.fabric || !evidence.baseline) {
    if (!paths.empty() && evidence.baseline_hosts.empty() &&
        std::ranges::none_of(evidence.problems, &model::Problem::loses_evidence))
      evidence.problems.push_back({paths.front(), "there is no fabric to compare it with"});
    return;
  }
  for (const model::Subnet& subnet : evidence.baseline->subnets) {
    if (subnet.survey)
      evidence.problems.push_back(
          {subnet.source, "has no cables but those of ports with errors, and those only with --report-port",
           evidence.baseline->cables().empty()});
  }
  const auto is_partial = [&](const model::Subnet& subnet) {
    return std::ranges::count(partial_sources, subnet.source) > 0;
  };
  if (std::ranges::none_of(evidence.fabric->subnets, is_partial)) return;
  const std::size_t cables = evidence.baseline->cables().size();
  if (const std::size_t unseen = topology::drop_unseen_cables(*evidence.baseline, *evidence.fabric);
      unseen > 0)
    evidence.problems.push_back({evidence.baseline->subnets.front().source,
                                 fmt::format("{} of its {} lie outside the part of the fabric that was seen",
                                             grouped(unseen), counted(cables, "cable"))});
}

}  // namespace fabscope::importers
