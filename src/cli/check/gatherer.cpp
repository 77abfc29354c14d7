#include "cli/check/gatherer.h"

#include "base/text/host_list.h"
#include "base/text/units.h"
#include "cli/check/policy_options.h"
#include "cli/input_files.h"
#include "cli/mesh/input.h"
#include "cli/time_range.h"
#include "importers/hosts_file.h"
#include "packets/flow/analysis.h"
#include "topology/matching.h"

namespace fabscope::cli {
namespace {

/// Files, by what they hold.
struct SortedFiles {
  explicit SortedFiles(const std::vector<std::string>& paths) {
    for (const std::string& path : paths) list_for(kind_of_file(path)).push_back(path);
  }

  std::vector<std::string>& list_for(FileKind kind) {
    if (kind == FileKind::store) return stores;
    if (kind == FileKind::mesh_results) return meshes;
    return kind == FileKind::other ? captures : texts;
  }

  std::vector<std::string> stores;
  std::vector<std::string> meshes;
  std::vector<std::string> texts;
  std::vector<std::string> captures;
};

/// Not those of `--hosts`, since /etc/hosts names switches too.
std::vector<std::string> hosts_named_in(const model::Evidence& evidence) {
  std::vector<std::string> hosts = evidence.job;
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

void Gatherer::add_to(std::vector<Option>& options) {
  const ValueParser add_hosts = [this](const std::string& text) -> Result<> {
    Result<std::vector<std::string>> hosts = expand_host_list(text);
    if (!hosts || hosts->empty()) return hosts ? fail("it names no host") : fail(hosts.error());
    std::ranges::move(*hosts, std::back_inserter(job_));
    return {};
  };
  const TimeRangeParsers range = into_time_range(range_.since, range_.until);
  options.insert(
      options.end(),
      {{"FILE", "",
        "Captures, stores, mesh results, snapshots, topologies, forwarding tables and name maps; - is "
        "standard input (default: the live fabric)",
        &files_},
       {"--baseline", "FILE", "An earlier topology, or a cabling plan as CSV; repeat it for more",
        &baselines_},
       {"--interval", "SECONDS", "Time between the two sweeps of the counters (default 5; 0 sweeps once)",
        into(interval_, parse_interval)},
       {"--since", "TIME",
        "Judge all that happened from this time, such as 2026-12-22T03:00, yesterday or 6h", range.since},
       {"--at,--until", "TIME", "Judge things as they were at this time or age", range.until},
       {"--nodelist", "HOSTS", "Only what can have touched a job on these hosts, such as 'gpu[01-16]'",
        add_hosts},
       {"--hosts", "FILE", "Names for the addresses in captures, as in /etc/hosts", &hosts_files_}});
  host_.add_to(options);
  input_.add_to(options);
}

Result<> Gatherer::check_usage() const {
  if (Result<> usage = host_.check_usage(); !usage) return usage;
  if (range_.since && range_.until && *range_.since > *range_.until)
    return fail("--since is later than --until");
  if (is_about_past() && files_.empty())
    return fail("only a store knows of the past; give one that 'fabscope record' made");
  return {};
}

Result<> Gatherer::read_names() {
  for (const std::string& path : hosts_files_) {
    Result<Lines> lines = open_text(path);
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
  const SortedFiles files(files_);
  captures_ = files.captures;
  model::Evidence evidence = captures_.empty() ? model::Evidence{} : packets::analyse_captures(captures_);
  for (const std::string& path : files.meshes) read_mesh_results(path, evidence);
  for (const std::string& path : files.stores) read_store(path, evidence);
  evidence.host_names.merge(host_names_);
  input_.read(files.texts);
  // Only a store's own view has the counters of the range.
  if (is_about_past()) input_.prefer_added();
  if (host_.is_chosen()) {
    evidence.hosts.push_back(host_.examine(input_.live_options(), evidence.problems));
  } else if (files_.empty()) {
    ask_fabric();
  }
  evidence.job = job_;
  input_.know_hosts(hosts_named_in(evidence));
  evidence.set_fabric(input_.take());
  evidence.problems.insert(evidence.problems.begin(), input_.problems.begin(), input_.problems.end());
  read_baseline(evidence);
  if (is_about_past()) keep_to_range(evidence);
  return evidence;
}

void Gatherer::read_baseline(model::Evidence& evidence) {
  topology::Contents baseline;
  for (const std::string& path : baselines_) read_fabric_file(path, baseline, evidence.problems);
  if (baselines_.empty()) {
    std::ranges::move(store_baselines_, std::back_inserter(input_.earlier));
    baseline.fabrics = oldest_views(std::move(input_.earlier));
  }
  if (evidence.fabric)
    evidence.baseline = topology::join_baseline(std::move(baseline), *evidence.fabric, evidence.problems);
  if (evidence.fabric && evidence.baseline && input_.is_partial(*evidence.fabric)) {
    const std::size_t cables = evidence.baseline->cables().size();
    if (const std::size_t unseen = topology::drop_unseen_cables(*evidence.baseline, *evidence.fabric);
        unseen > 0)
      evidence.problems.push_back(
          {evidence.baseline->subnets.front().source,
           fmt::format("{} of its {} lie outside the part of the fabric that was seen", grouped(unseen),
                       counted(cables, "cable"))});
  }
  if (!baselines_.empty() && !evidence.baseline && evidence.problems.empty())
    evidence.problems.push_back({baselines_.front(), evidence.fabric
                                                         ? "holds no topology"
                                                         : "there is no fabric to compare it with"});
}

void Gatherer::ask_fabric() {
  if (input_.go_live()) return input_.live()->watch(interval_);
  input_.problems.back().text +=
      ". 'fabscope check --local' checks this host's adapters, and 'fabscope check FILE' a capture or a "
      "saved fabric";
}

/// A cable's memory is slow to read, so only those that someone may go and look for are asked.
void Gatherer::identify_cables(model::Verdict& verdict) {
  constexpr std::size_t kMax = 256;
  std::vector<model::Cable*> cables;
  for (model::Finding& finding : verdict.findings) {
    for (model::Cable& cable : finding.cables) {
      if (finding.severity != model::Severity::info && cables.size() < kMax) cables.push_back(&cable);
    }
  }
  if (LiveFabric* live = input_.live()) live->identify(cables);
}

}  // namespace fabscope::cli
