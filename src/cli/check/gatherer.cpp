#include "cli/check/gatherer.h"

#include "base/os/parallel.h"
#include "base/text/host_list.h"
#include "base/text/units.h"
#include "importers/baseline.h"
#include "importers/fabric/formats.h"
#include "importers/hosts_file.h"
#include "importers/import.h"
#include "importers/time_range.h"
#include "importers/topologies.h"
#include "input/lines.h"
#include "packets/flow/analysis.h"

namespace fabscope::cli {
namespace {

/// Not those of `--hosts`, since /etc/hosts names switches too.
std::vector<std::string> hosts_named_in(const model::Evidence& evidence) {
  std::vector<std::string> hosts = hosts_of_jobs(evidence.logs);
  hosts.insert(hosts.end(), evidence.job.begin(), evidence.job.end());
  for (const model::Mesh& mesh : evidence.meshes) {
    for (const model::MeshRank& rank : mesh.ranks) hosts.push_back(rank.host);
  }
  for (const model::Host& host : evidence.hosts) {
    if (host.name) hosts.push_back(*host.name);
  }
  for (const model::Capture& capture : evidence.captures) {
    for (const auto& [address, name] : capture.host_names) hosts.push_back(name);
  }
  return hosts;
}

/// None unless they are in the fabric, which is what tells the job's faults from the others. The names of
/// pods are not, and nccl-tests is run to judge the fabric as a whole.
std::vector<std::string> hosts_of_logged_jobs(const model::Evidence& evidence) {
  if (!evidence.fabric || std::ranges::any_of(evidence.meshes, &model::Mesh::is_from_logs)) return {};
  std::set<std::string> in_fabric;
  for (const model::Node& node : evidence.fabric->nodes)
    in_fabric.insert(plain_host_name(node.host.value_or("")));
  std::vector<std::string> hosts = hosts_of_jobs(evidence.logs);
  const auto known = std::ranges::count_if(
      hosts, [&](const std::string& host) { return in_fabric.contains(plain_host_name(host)); });
  // One host has no routes, and is often just the one that wrote the last line.
  return known > 1 ? hosts : std::vector<std::string>();
}

}  // namespace

Result<> Gatherer::read_names() {
  for (const std::string& path : options_.hosts_files) {
    Result<Lines> lines = input::open_lines(path);
    Result<importers::HostsFile> file = lines ? importers::read_hosts_file(*lines) : fail(lines.error());
    if (!file) return fail("{}: {}", input_name(path), file.error().message);
    host_names_.merge(file->names);
    if (file->bad_lines > 0)
      input_.problems.push_back({path,
                                 fmt::format("line {}: {}; {} passed over", file->first_bad_line,
                                             file->first_cause, counted(file->bad_lines, "line")),
                                 false});
  }
  return input_.read_name_maps();
}

model::Evidence Gatherer::gather() {
  imported_ = importers::import_paths(options_.paths, {.devices = options_.fabric.live.devices,
                                                       .job_outputs = options_.slurm_job.output_files()});
  model::Evidence& evidence = imported_.evidence;
  options_.slurm_job.complete(imported_, options_.range_of_stores());
  options_.take_times_of_logs(evidence.logs);
  evidence.asked = {options_.range_of_stores().since, options_.range_of_stores().until};
  model::Evidence of_captures = packets::analyse_captures(imported_.captures);
  evidence.captures = std::move(of_captures.captures);
  std::ranges::move(of_captures.problems, std::back_inserter(evidence.problems));
  read_stores();
  if (options_.host.is_chosen())
    evidence.hosts.push_back(options_.host.examine(options_.fabric.live, evidence.problems));
  evidence.host_names.merge(host_names_);
  evidence.job = options_.job;
  join_fabric();
  evidence.name_hosts();
  if (evidence.job.empty() && !options_.is_of_present) evidence.job = hosts_of_logged_jobs(evidence);
  if (options_.is_about_past() && !options_.paths.empty())
    importers::keep_to_range(evidence, options_.range, options_.paths.front());
  if (!imported_.unknown_files.empty() && !imported_.paths.empty())
    evidence.problems.push_back(
        {"passed over", importers::some_files(imported_.unknown_files, "unknown file"), false});
  return std::move(evidence);
}

void Gatherer::read_stores() {
  model::Evidence& evidence = imported_.evidence;
  std::vector<importers::RecalledStore> stores = imported_.stores.recall(options_.question({}));
  std::vector<model::Fabric> views;
  for (std::size_t index = 0; index < stores.size(); ++index) {
    std::ranges::move(stores[index].problems, std::back_inserter(evidence.problems));
    for (store::HistoryWindow& window : std::exchange(stores[index].windows, {})) {
      window.move_into(evidence);
      store_of_history_.resize(evidence.histories.size(), index);
      if (auto* fabric = std::get_if<model::Fabric>(&window.snapshot)) views.push_back(std::move(*fabric));
      if (auto& baseline = window.baseline) store_baselines_.push_back(std::move(*baseline));
    }
  }
  std::vector<model::Fabric>& of_files = imported_.fabric.fabrics;
  if (options_.asks_stores_about_past()) importers::prefer_stores_views(views, of_files, evidence.problems);
  of_files.insert(of_files.begin(), std::make_move_iterator(views.begin()),
                  std::make_move_iterator(views.end()));
}

void Gatherer::join_fabric() {
  model::Evidence& evidence = imported_.evidence;
  std::ranges::move(importers::use_found_plans(imported_), std::back_inserter(input_.problems));
  importers::note_lone_name_map(imported_);
  const std::vector<std::string> partial_sources = imported_.fabric.partial_sources;
  importers::append(input_.contents, std::move(imported_.fabric));
  input_.contents.known_hosts = hosts_named_in(evidence);
  if (options_.is_about_live_fabric()) {
    if (input_.go_live()) {
      input_.live()->watch(options_.interval);
      input_.live()->read_modules(options_.reads_every_module ? mgmt::kEveryModule
                                                              : mgmt::kModulesOfOneCheck);
    } else {
      input_.problems.back().text +=
          ". 'fabscope check --local' checks this host's adapters, and 'fabscope check FILE' a capture or a "
          "saved fabric";
    }
  }
  evidence.set_fabric(input_.take());
  std::ranges::move(input_.problems, std::back_inserter(evidence.problems));
  std::ranges::move(store_baselines_, std::back_inserter(input_.earlier));
  importers::add_baseline(evidence, options_.baselines, std::move(input_.earlier), partial_sources);
}

void Gatherer::complete(model::Verdict& verdict) {
  // A cable's memory is slow to read, so only those that someone may go and look for are asked.
  constexpr std::size_t kMaxCables = 256;
  if (!imported_.unknown_files.empty() && !verdict.coverage.examined.empty())
    verdict.coverage.examined["unknown_files"] = imported_.unknown_files.size();
  std::vector<model::Cable*> cables;
  for (model::Finding& finding : verdict.findings) {
    for (model::Cable& cable : finding.cables) {
      if (finding.severity != model::Severity::info && cables.size() < kMaxCables) cables.push_back(&cable);
    }
  }
  if (LiveFabric* live = input_.live()) live->identify(cables);
}

void Gatherer::add_timelines(model::Evidence& evidence, const model::Verdict& verdict) const {
  constexpr std::size_t kMaxCables = 4;
  constexpr std::size_t kMaxPorts = 100;
  std::vector<model::PortId> ports;
  for (const model::Finding& finding : verdict.findings) {
    if (finding.severity == model::Severity::info || finding.cables.size() > kMaxCables) continue;
    for (const model::PortId& port : ports_blamed(finding)) {
      if (ports.size() < kMaxPorts && std::ranges::count(ports, port) == 0) ports.push_back(port);
    }
  }
  if (ports.empty()) return;
  for_each_in_parallel(store_of_history_.size(), [&](std::size_t index) {
    // The hosts of one store are read together, into the first of their histories.
    if (index > 0 && store_of_history_[index - 1] == store_of_history_[index]) return;
    model::History& history = evidence.histories[index];
    if (auto reader = imported_.stores.open(imported_.stores.files[store_of_history_[index]]))
      history.timelines = recall_timelines(*reader, options_.question(history.source), ports);
  });
}

}  // namespace fabscope::cli
