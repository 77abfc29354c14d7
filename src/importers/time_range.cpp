#include "importers/time_range.h"

#include <algorithm>

#include "topology/load.h"

namespace fabscope::importers {

void prefer_stores_views(std::span<const model::Fabric> of_stores, std::vector<model::Fabric>& of_files,
                         std::vector<model::Problem>& problems) {
  std::erase_if(of_files, [&](const model::Fabric& view) {
    if (std::ranges::none_of(of_stores, [&](const auto& kept) { return topology::overlap(kept, view); }))
      return false;
    problems.push_back({view.subnets.front().source, "is left out for the store's view of that time", false});
    return true;
  });
}

void keep_to_range(model::Evidence& evidence, const store::Range& range, const std::string& first_path) {
  const auto is_outside = [&](Time first, Time last) {
    return last < range.since.value_or(Time::min()) || first > range.until.value_or(Time::max());
  };
  const auto leave_out = [&](const std::string& source) {
    evidence.problems.push_back({source, "is from outside the time range, and is left out", false});
    return true;
  };
  if (evidence.histories.empty() && evidence.captures.empty() && evidence.logs.empty() &&
      std::ranges::all_of(evidence.meshes, &model::Mesh::is_from_logs) &&
      std::ranges::none_of(evidence.problems, &model::Problem::loses_evidence))
    evidence.problems.push_back(
        {first_path, "is of one moment; only a store that 'fabscope record' made has a time range"});
  std::erase_if(evidence.captures, [&](const model::Capture& capture) {
    return is_outside(capture.first_seen, capture.last_seen) && leave_out(capture.name());
  });
  std::erase_if(evidence.logs, [&](const model::Log& log) {
    const model::TimeRange times = model::time_of_jobs({&log, 1});
    return log.system.empty() && times.since && times.until && is_outside(*times.since, *times.until) &&
           leave_out(log.source);
  });
  std::erase_if(evidence.meshes, [&](model::Mesh& mesh) {
    if (mesh.is_from_logs()) {
      evidence.problems.push_back({mesh.source, "has no times, and is used whatever the time range", false});
      return false;
    }
    std::erase_if(mesh.results, [&](const model::PairResult& result) {
      return is_outside(result.at, result.at + result.elapsed);
    });
    return mesh.results.empty() && leave_out(mesh.source);
  });
}

}  // namespace fabscope::importers
