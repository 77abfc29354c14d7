#include "importers/topologies.h"

#include <algorithm>

#include "base/time.h"
#include "importers/fabric/formats.h"
#include "importers/import.h"
#include "input/lines.h"

namespace fabscope::importers {
namespace {

bool has_topology(const Imported& imported) {
  return !imported.fabric.fabrics.empty() || !imported.fabric.supplements.empty() ||
         !imported.fabric.plan.empty();
}

bool has_lost_evidence(const Imported& imported) {
  return std::ranges::any_of(imported.evidence.problems, &model::Problem::loses_evidence);
}

void add_last_sweep(const StoreFile& file, RecalledStore recalled, Imported& imported) {
  std::vector<model::Problem>& problems = imported.evidence.problems;
  std::ranges::move(recalled.problems, std::back_inserter(problems));
  bool has_fabric = false;
  for (store::HistoryWindow& window : recalled.windows) {
    auto* fabric = std::get_if<model::Fabric>(&window.snapshot);
    if (fabric == nullptr) continue;
    has_fabric = true;
    if (const auto& seen_at = fabric->subnets.front().seen_at)
      problems.push_back({file.file.name,
                          "is a store; this is the fabric at its last sweep, of " + readable(*seen_at),
                          false});
    imported.fabric.fabrics.push_back(std::move(*fabric));
  }
  if (file.is_named && !has_fabric && !recalled.windows.empty())
    problems.push_back({file.file.name, "is a store of one host's adapters, which has no topology"});
}

}  // namespace

std::vector<model::Problem> use_found_plans(Imported& imported) {
  const model::Evidence& evidence = imported.evidence;
  const bool is_needed = !has_topology(imported) &&
                         (!evidence.meshes.empty() || (evidence.captures.empty() && evidence.hosts.empty()));
  const std::vector<Imported::FoundPlan> plans = std::exchange(imported.found_plans, {});
  std::vector<model::Problem> notes;
  for (const Imported::FoundPlan& plan : plans) {
    // Several sheets make one plan, but a plan and Slurm's topology do not.
    if (is_needed && plan.importer == plans.front().importer) {
      plan.add(imported);
    } else {
      notes.push_back({plan.name,
                       fmt::format("holds {}, which is left out, since it is not needed as the topology",
                                   plan.importer->name),
                       false});
    }
  }
  return notes;
}

void note_lone_name_map(Imported& imported) {
  if (imported.named_name_map && !has_topology(imported) && imported.fabric.tables.empty() &&
      !has_lost_evidence(imported))
    imported.evidence.problems.push_back(
        {*imported.named_name_map,
         "is a node name map, which names the nodes of a topology and is none itself; for the live fabric, "
         "give it with --node-name-map"});
}

std::vector<std::string> read_topologies(std::span<const std::string> paths, topology::Contents& contents,
                                         std::vector<model::Problem>& problems, Purpose purpose,
                                         std::vector<model::Host>* hosts) {
  if (paths.empty()) return {};
  Request request{{Kind::topology, Kind::plan, Kind::names, Kind::store}};
  if (hosts != nullptr) request.kinds.insert(Kind::host);
  Imported imported = import_paths(paths, request);
  if (hosts != nullptr) *hosts = std::exchange(imported.evidence.hosts, {});
  if (purpose == Purpose::baseline) {
    std::ranges::move(use_found_plans(imported), std::back_inserter(problems));
    if (has_topology(imported))
      std::erase_if(imported.stores.files, [](const StoreFile& file) { return !file.is_named; });
  }
  std::vector<RecalledStore> recalled = imported.stores.recall({});
  for (std::size_t index = 0; index < recalled.size(); ++index)
    add_last_sweep(imported.stores.files[index], std::move(recalled[index]), imported);
  use_found_plans(imported);
  if (purpose == Purpose::topology) note_lone_name_map(imported);
  if (!has_topology(imported) && imported.fabric.tables.empty() && !has_lost_evidence(imported) &&
      (hosts == nullptr || hosts->empty()))
    imported.evidence.problems.push_back({input_name(paths.front()), "holds no topology"});
  append(contents, std::move(imported.fabric));
  std::ranges::move(imported.evidence.problems, std::back_inserter(problems));
  return std::move(imported.paths);
}

Result<> read_name_maps(std::span<const std::string> paths, topology::Contents& contents,
                        std::vector<model::Problem>& problems) {
  for (const std::string& path : paths) {
    const auto refuse = [&](const std::string& why) {
      return fail("{}: no node name map can be read: {}", input_name(path), why);
    };
    Result<Lines> lines = input::open_lines(path);
    if (!lines) return refuse(lines.error().message);
    const std::size_t names_before = contents.names.size();
    const std::size_t first_problem = problems.size();
    Reading reading(input_name(path), std::move(*lines));
    read_name_map(reading, contents);
    reading.report_to(problems);
    if (contents.names.size() == names_before) return refuse(problems.at(first_problem).text);
  }
  return {};
}

}  // namespace fabscope::importers
