#include "rules/mesh/runs.h"

#include "base/text/host_list.h"
#include "rules/mesh/rails.h"

namespace fabscope::rules {
namespace {

constexpr std::size_t kMaxRunsInSummary = 10;
constexpr std::size_t kMaxRunsInEvidence = 200;

struct RunWording {
  Kind kind{};
  Severity severity{};
  std::string_view key, what, action;
};

/// In the order of `Trouble`.
constexpr auto kRunWordings = std::to_array<RunWording>({
    {Kind::corruption, Severity::critical, "wrong", "got wrong values",
     "Keep jobs off these hosts. Run the test on each alone, then in pairs with other hosts. Suspect a GPU, "
     "memory, PCIe or an adapter, and not a cable."},
    {Kind::peer_silent, Severity::critical, "failed", "failed with a network error",
     "Run them again with NCCL_DEBUG=WARN, which names the adapter and the peer, and then 'fabscope mesh' on "
     "these hosts. NCCL reports the same when the other process dies."},
    {Kind::peer_silent, Severity::warning, "stopped", "stopped before its end",
     "The run hung or was killed, or its log is cut short or still being written. If it hung, run it again "
     "with "
     "NCCL_DEBUG=WARN, and then 'fabscope mesh' on these hosts."},
    {Kind::slow_link, Severity::info, "slow", "ran slowly",
     "Run them again with no other traffic, and pair each of their hosts with others. If only these stay "
     "slow, "
     "look at the cables that their paths share."},
});

}  // namespace

std::string hosts_text(const model::CollectiveRun& run) {
  if (run.hosts.empty()) return "hosts that the log does not name";
  return run.is_of_pair() ? run.hosts.front() + " with " + run.hosts.back() : host_list(run.hosts);
}

std::string run_text(const model::CollectiveRun& run) {
  const std::string text = fmt::format("{}, {}", hosts_text(run), run.probe.test);
  const auto bytes = static_cast<double>(run.probe.message_bytes);
  return run.bus_bytes_per_second ? text + " of " + readable_bytes(bytes) : text;
}

model::Observation observe_run(const model::CollectiveRun& run, std::optional<double> usual) {
  model::Observation seen{run.source, run_text(run) + ": ", {{"test", run.probe.test}, {"line", run.line}}};
  if (run.is_of_pair()) {
    seen.values.insert(seen.values.end(), {{"from", run.hosts.front()}, {"to", run.hosts.back()}});
  } else if (!run.hosts.empty()) {
    seen.values.emplace_back("hosts", hosts_text(run));
  }
  if (!usual) {
    seen.text += fmt::format("{} (line {})", run.cause, run.line);
    return seen;
  }
  const double rate = run.bus_bytes_per_second.value_or(0);
  seen.text += fmt::format("bus bandwidth {}/s, against {}/s", readable_bytes(rate), readable_bytes(*usual));
  seen.values.insert(seen.values.end(), {{"message_bytes", run.probe.message_bytes},
                                         {"bytes_per_second", rate},
                                         {"usual_bytes_per_second", *usual}});
  return seen;
}

BadRuns::Cases& BadRuns::add(const model::Mesh& mesh, Case each) {
  using enum model::PairResult::Outcome;
  Trouble trouble = each.usual ? Trouble::slowness : Trouble::network_error;
  if (each.run->outcome == corrupt) trouble = Trouble::wrong_values;
  if (each.run->outcome == stopped) trouble = Trouble::stop;
  Cases& cases = each.run->hosts.size() == 1 ? of_one_host_ : cases_[trouble];
  cases.by_hosts.try_emplace(each.run->hosts, each);
  cases.meshes.insert(&mesh);
  return cases;
}

void BadRuns::add_pairs(std::span<const Trial> trials, std::span<const std::string> worst, bool of_speed) {
  const std::set<std::string> suspects(worst.begin(), worst.end());
  for (const Trial& trial : trials) {
    const model::Mesh& mesh = *trial.visit->mesh;
    for (const Sample& sample : survey_.samples_of(*trial.visit)) {
      if (of_speed ? !sample.is_slow : !sample.failed()) continue;
      const model::CollectiveRun& run = mesh.runs.at(sample.result->run);
      Cases& cases = add(mesh, {&run, of_speed ? std::optional(1 / sample.usual) : std::nullopt});
      if (cases.trials.empty() || cases.trials.back().visit != trial.visit) cases.trials.push_back(trial);
      std::ranges::copy_if(run.hosts, std::inserter(cases.worst, cases.worst.end()),
                           [&](const std::string& host) { return suspects.contains(host); });
    }
  }
}

void BadRuns::add_others(const model::Mesh& mesh, Symptoms& found) {
  std::map<std::pair<Kind, std::string>, Symptom*> blamed;
  for (Symptom& symptom : found) {
    for (const std::string& host : symptom.hosts) blamed.emplace(std::pair(symptom.kind, host), &symptom);
  }
  for (const model::CollectiveRun& run : mesh.runs) {
    const bool is_corrupt = run.outcome == model::PairResult::Outcome::corrupt;
    if (run.is_of_pair() || run.bus_bytes_per_second || run.failed_off_the_network()) continue;
    const Kind kind = is_corrupt ? Kind::corruption : Kind::peer_silent;
    const auto culprit = std::ranges::find_if(
        run.hosts, [&](const std::string& host) { return blamed.contains({kind, host}); });
    if (culprit == run.hosts.end()) {
      add(mesh, {&run});
    } else if (auto& evidence = blamed.at({kind, *culprit})->evidence; evidence.size() < kMaxObservations) {
      evidence.push_back(observe_run(run));
    }
  }
}

void BadRuns::give_to_slow_hosts(Symptoms& found) {
  std::map<std::string, Symptom*> slow;
  for (Symptom& symptom : found) {
    if (symptom.kind == Kind::slow_host && symptom.hosts.size() == 1 &&
        std::ranges::any_of(symptom.meshes, &model::Mesh::is_from_logs))
      slow.emplace(symptom.hosts.front(), &symptom);
  }
  for (auto& [trouble, cases] : cases_) {
    if (trouble == Trouble::network_error || trouble == Trouble::stop)
      give_to_slow_hosts(trouble, cases, slow);
  }
  std::erase_if(cases_, [](const auto& entry) { return entry.second.by_hosts.empty(); });
}

void BadRuns::give_to_slow_hosts(Trouble trouble, Cases& cases,
                                 const std::map<std::string, Symptom*>& slow) const {
  constexpr std::size_t kMaxShown = 5;
  std::map<std::string, std::vector<const model::CollectiveRun*>> pairs_of;
  bool has_other_pairs = false;
  for (const auto& [hosts, each] : cases.by_hosts) {
    if (!each.run->is_of_pair()) continue;
    for (const std::string& host : hosts) pairs_of[host].push_back(each.run);
    has_other_pairs = has_other_pairs || (!slow.contains(hosts.front()) && !slow.contains(hosts.back()));
  }
  // Where other pairs fail too, a slow host has its share of that by chance.
  std::size_t by_chance = 0;
  for (const auto& [host, runs] : pairs_of) {
    if (has_other_pairs && !slow.contains(host)) by_chance = std::max(by_chance, runs.size());
  }

  const RunWording& wording = kRunWordings.at(static_cast<std::size_t>(trouble));
  std::set<std::string> culprits;
  for (const auto& [host, runs] : pairs_of) {
    if (!slow.contains(host) || runs.size() <= by_chance) continue;
    culprits.insert(host);
    cases.worst.erase(host);
    Symptom& symptom = *slow.at(host);
    symptom.severity = std::max(symptom.severity, wording.severity);
    symptom.summary +=
        fmt::format("; nccl-tests also {} on {} of its pairs", wording.what, grouped(runs.size()));
    for (const model::CollectiveRun* run : std::span(runs).first(std::min(runs.size(), kMaxShown)))
      symptom.evidence.push_back(observe_run(*run));
  }
  const auto is_culprit = [&](const std::string& host) { return culprits.contains(host); };
  std::erase_if(cases.by_hosts,
                [&](const auto& entry) { return std::ranges::any_of(entry.first, is_culprit); });
  std::erase_if(cases.trials, [&](const Trial& trial) {
    return is_culprit(survey_.ranks[trial.visit->from].host) ||
           is_culprit(survey_.ranks[trial.visit->to].host);
  });
}

std::string BadRuns::host_in_all(const Cases& cases) {
  if (cases.by_hosts.size() < 2) return {};
  std::vector<std::string> shared = cases.by_hosts.begin()->first;
  for (const auto& [hosts, each] : cases.by_hosts) {
    std::vector<std::string> kept;
    std::ranges::set_intersection(shared, hosts, std::back_inserter(kept));
    shared = std::move(kept);
  }
  if (shared.size() != 1) return {};
  const auto is_without = [&](const model::CollectiveRun& run) {
    return run.leaves_host && !std::ranges::binary_search(run.hosts, shared.front());
  };
  return std::ranges::any_of((*cases.meshes.begin())->runs, is_without) ? shared.front() : std::string();
}

/// Other traffic may take half of a path. A pair is surely slow if all its runs are slower than that, or if
/// one of its hosts never reaches the usual speed.
bool BadRuns::is_surely_slow(const Cases& cases) const {
  std::set<std::string_view> quick_hosts;
  std::set<std::vector<std::string>> above_half;
  for (const Visit& visit : survey_.visits) {
    for (const Sample& sample : survey_.samples_of(visit)) {
      if (sample.usual == 0 || !visit.mesh->is_from_logs()) continue;
      const std::vector<std::string>& hosts = visit.mesh->runs.at(sample.result->run).hosts;
      if (!sample.is_slow) quick_hosts.insert(hosts.begin(), hosts.end());
      if (sample.cost < 2 * sample.usual && cases.by_hosts.contains(hosts)) above_half.insert(hosts);
    }
  }
  return std::ranges::any_of(cases.by_hosts, [&](const auto& entry) {
    const std::vector<std::string>& hosts = entry.first;
    return !above_half.contains(hosts) || !quick_hosts.contains(hosts.front()) ||
           !quick_hosts.contains(hosts.back());
  });
}

Symptom BadRuns::symptom_of_cases(Trouble trouble, const Cases& cases) const {
  const RunWording& wording = kRunWordings.at(static_cast<std::size_t>(trouble));
  Symptom symptom{{.kind = wording.kind,
                   .severity = wording.severity,
                   .certainty = Certainty::likely,
                   .action = std::string(wording.action),
                   .meshes = cases.meshes}};
  symptom.placing = Placing::one_of;
  symptom.subjects = ports_crossed_by(survey_, 0.5, cases.trials);
  if (trouble == Trouble::slowness && (!cases.worst.empty() || is_surely_slow(cases)))
    symptom.severity = Severity::warning;
  std::vector<Case> worst_first;
  worst_first.reserve(cases.by_hosts.size());
  for (const auto& [hosts, each] : cases.by_hosts) worst_first.push_back(each);
  std::ranges::stable_sort(worst_first, {}, [](const Case& each) {
    return each.run->bus_bytes_per_second.value_or(0) / each.usual.value_or(1);
  });
  std::vector<std::string> names;
  names.reserve(worst_first.size());
  for (const Case& each : worst_first) {
    names.push_back(hosts_text(*each.run));
    if (symptom.evidence.size() < kMaxRunsInEvidence)
      symptom.evidence.push_back(observe_run(*each.run, each.usual));
  }
  symptom.id = fmt::format("{}/runs/{}/{}", name_of(symptom.kind), wording.key, fingerprint(names));

  const auto is_pair = [](const Case& each) { return each.run->is_of_pair(); };
  const bool are_pairs = std::ranges::all_of(worst_first, is_pair);
  symptom.summary =
      fmt::format("nccl-tests {} on {}: {}", wording.what,
                  counted(names.size(), are_pairs ? "pair" : "host list"), listed(names, kMaxRunsInSummary));
  if (&cases == &of_one_host_) return symptom;
  if (!cases.worst.empty()) {
    symptom.summary += "; it is worst for " + listed({cases.worst.begin(), cases.worst.end()});
  } else if (const std::string host = host_in_all(cases); !host.empty()) {
    symptom.summary += fmt::format("; {} include {}, which is the first place to look",
                                   names.size() == 2 ? "both" : "all", host);
    symptom.action +=
        fmt::format(" These runs are not enough to blame {}: run 'fabscope check --local' there.", host);
  } else {
    symptom.summary += are_pairs ? "; the runs single out no host or cable"
                                 : "; only runs of two hosts can show where the fault is";
  }
  if (are_pairs && survey_.fabric == nullptr) symptom.action += " Given a topology, check may name a cable.";
  return symptom;
}

Symptoms BadRuns::symptoms() const {
  Symptoms all;
  for (const auto& [trouble, cases] : cases_) all.push_back(symptom_of_cases(trouble, cases));
  if (of_one_host_.by_hosts.empty()) return all;

  Symptom& symptom = all.emplace_back(symptom_of_cases(Trouble::wrong_values, of_one_host_));
  std::vector<std::string> hosts;
  hosts.reserve(of_one_host_.by_hosts.size());
  for (const auto& [names, each] : of_one_host_.by_hosts) hosts.push_back(names.front());
  symptom.summary = fmt::format("nccl-tests got wrong values within {}, with no network between its GPUs",
                                listed(hosts, kMaxRunsInSummary));
  symptom.action =
      "Keep jobs off it. Suspect a GPU, its memory, NVLink, or PCIe and its ACS and IOMMU settings.";
  std::set<std::string_view> tested;
  for (const model::CollectiveRun& run : (*of_one_host_.meshes.begin())->runs) {
    if (run.hosts.size() == 1) tested.insert(run.hosts.front());
  }
  std::erase(hosts, "localhost");
  if (!are_too_many_for_chance(hosts.size(), tested.size())) symptom.hosts = std::move(hosts);
  return all;
}

}  // namespace fabscope::rules
