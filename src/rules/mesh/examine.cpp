#include "rules/mesh/examine.h"

#include <algorithm>
#include <set>

#include "rules/mesh/blame.h"
#include "rules/mesh/floor.h"
#include "rules/mesh/run_coverage.h"
#include "rules/mesh/runs.h"
#include "rules/wording.h"

namespace fabscope::rules {
namespace {

using model::Coverage;
using topology::Paths;

/// A cable that is slow is slow for all who cross it.
constexpr double kMinSlowShare = 0.25;
/// Of a host's runs of nccl-tests, that must be bad before it is named.
constexpr double kMinShareOfRuns = 0.5;

bool is_from_logs(const Trial& trial) { return trial.visit->mesh->is_from_logs(); }

bool is_mostly_unused(const Survey& survey, std::uint64_t unused) {
  return 2 * unused > unused + survey.samples.size();
}

void note_unused_results(const Survey& survey, Coverage& coverage) {
  const auto note = [&](std::uint64_t count, const std::string& reason) {
    if (count == 0) return;
    if (is_mostly_unused(survey, count)) coverage.doubts.push_back(reason);
    if (!is_mostly_unused(survey, count)) coverage.skipped.push_back({"mesh", reason});
  };
  if (!survey.errors.empty()) {
    coverage.doubts.push_back(fmt::format("{} could not run: {}", counted(survey.errors.size(), "mesh test"),
                                          survey.errors.front()->cause));
  }
  note(survey.within_a_port,
       fmt::format("{} never left their host's port", counted(survey.within_a_port, "mesh test")));
  if (survey.unrouted.empty()) return;
  const Visit& first = survey.unrouted.front();
  coverage.doubts.push_back(fmt::format("the fabric as given has no route for {}, such as {} to {}",
                                        counted(survey.unrouted.size(), "pair test"),
                                        survey.ranks[first.from].text(), survey.ranks[first.to].text()));
}

void note_paths(const Survey& survey, Coverage& coverage) {
  const auto skip = [&](std::string reason) {
    coverage.skipped.push_back({"mesh-paths", std::move(reason)});
  };
  if (survey.fabric == nullptr) return skip("with no topology, a mesh can name hosts and not cables");
  std::set<std::string> strangers;
  for (std::uint32_t rank = 0; rank < survey.ranks.size(); ++rank) {
    if (!survey.paths.is_placed(rank) && !survey.paths.has_rails(rank))
      strangers.insert(survey.ranks[rank].text());
  }
  if (!strangers.empty())
    skip("the topology does not show the port of " + listed({strangers.begin(), strangers.end()}));
  if (survey.paths.knowledge() == Paths::Knowledge::topology)
    skip("with no fixed routes, parallel cables are named together");

  std::vector<bool> crossed(survey.paths.links().size());
  for (const Visit& visit : survey.visits) {
    for (const topology::Hop hop : survey.round_trip(visit)) crossed[hop / 2] = true;
  }
  std::set<model::PortRef> tested;
  for (std::size_t link = 0; link < crossed.size(); ++link) {
    if (crossed[link])
      tested.insert(survey.paths.links()[link].cables.begin(), survey.paths.links()[link].cables.end());
  }
  for (std::uint32_t rank = 0; rank < survey.ranks.size(); ++rank) {
    if (survey.paths.has_rails(rank))
      return skip(
          "nccl-tests does not say which adapters it used, so a host with several is judged as a whole");
  }
  coverage.examined["mesh_cables"] = tested.size();
  if (const std::size_t all = survey.fabric->cables().size(); all > tested.size())
    skip(fmt::format("no test crossed {} of {}", grouped(all - tested.size()), counted(all, "cable")));
}

std::string why_cut_short(const model::Mesh& mesh) {
  std::string text = mesh.source + " is of a mesh that was cut short";
  if (mesh.planned_rounds != 0 && !mesh.results.empty()) {
    const std::uint64_t round = std::ranges::max(mesh.results, {}, &model::PairResult::round).round + 1ULL;
    text += round > mesh.planned_rounds ? " in its retests"
                                        : fmt::format(", with results up to round {} of {}", grouped(round),
                                                      grouped(mesh.planned_rounds));
  }
  std::vector<std::string> names;
  names.reserve(mesh.stopped_ranks.size());
  for (const std::uint32_t rank : mesh.stopped_ranks)
    names.push_back(fmt::format("rank {} on {}", rank, mesh.ranks[rank].host));
  return names.empty() ? text : fmt::format("{}: {} stopped answering", text, listed(names));
}

/// A rank with a fault has a finding instead. A port that one mesh left out may have been tested by another.
void note_untested_ranks(const std::vector<model::Mesh>& meshes, const Survey& survey, Coverage& coverage) {
  std::set<std::uint32_t> tested;
  std::uint32_t first_rank = 0;
  for (const model::Mesh& mesh : meshes) {
    std::vector<bool> has_result(mesh.ranks.size());
    for (const model::PairResult& result : mesh.results)
      has_result[result.from] = has_result[result.to] = true;
    for (std::uint32_t rank = 0; rank < mesh.ranks.size(); ++rank) {
      if (has_result[rank] || !mesh.ranks[rank].fault.empty())
        tested.insert(survey.paths.link_of(first_rank + rank));
    }
    first_rank += static_cast<std::uint32_t>(mesh.ranks.size());
  }
  std::set<std::string> untested;
  for (std::uint32_t rank = 0; rank < survey.ranks.size(); ++rank) {
    if (!tested.contains(survey.paths.link_of(rank))) untested.insert(survey.ranks[rank].text());
  }
  if (tested.empty() || untested.empty()) return;
  coverage.doubts.push_back(fmt::format("no test reached {} of the mesh's {}: {}", grouped(untested.size()),
                                        counted(tested.size() + untested.size(), "port"),
                                        listed({untested.begin(), untested.end()})));
}

void note_mesh_coverage(const std::vector<model::Mesh>& meshes, const Survey& survey, Coverage& coverage) {
  std::set<std::uint32_t> ports;
  for (std::uint32_t rank = 0; rank < survey.ranks.size(); ++rank) ports.insert(survey.paths.link_of(rank));
  coverage.examined["mesh_ranks"] = ports.size();
  for (const model::Mesh& mesh : meshes) {
    if (mesh.is_from_logs()) note_run_coverage(mesh, coverage);
    if (mesh.is_from_logs() && mesh.results.empty()) continue;
    coverage.examined["pair_results"] += mesh.results.size();
    if (!mesh.is_complete) coverage.doubts.push_back(why_cut_short(mesh));
    if (mesh.results.empty()) coverage.doubts.push_back(mesh.source + " holds no results");
  }
  note_untested_ranks(meshes, survey, coverage);
  note_unused_results(survey, coverage);
  const bool has_only_logs = std::ranges::all_of(meshes, &model::Mesh::is_from_logs);
  if (!has_only_logs || !ports.empty()) note_paths(survey, coverage);
  if (has_only_logs)
    return coverage.skipped.push_back({"mesh-loss", "nccl-tests does not count lost packets"});
  if (!survey.visits.empty() && ports.size() < 3)
    coverage.skipped.push_back({"mesh-speed", "it takes three ranks to tell what speed is usual"});
  const auto counts_loss = [](const Sample& sample) { return sample.result->lost.has_value(); };
  if (!survey.visits.empty() && std::ranges::none_of(survey.samples, counts_loss))
    coverage.skipped.push_back({"mesh-loss", "only udp_lat, ud_lat and uc_lat count lost packets"});
}

class MeshVerdict {
 public:
  MeshVerdict(const Survey& survey, Coverage& coverage)
      : survey_(survey), coverage_(coverage), builder_(survey), rails_(survey), bad_runs_(survey) {}

  void add_ports(const std::vector<model::Mesh>& meshes) {
    std::uint32_t rank = 0;
    std::set<std::uint32_t> links;
    for (const model::Mesh& mesh : meshes) {
      std::map<std::uint32_t, std::vector<std::uint32_t>> down_by_rail;
      for (const model::MeshRank& port : mesh.ranks) {
        if (!port.fault.empty() && links.insert(survey_.paths.link_of(rank)).second)
          down_by_rail[rails_.of_rank(rank)].push_back(rank);
        ++rank;
      }
      for (const auto& [rail, down] : down_by_rail) {
        const bool are_alike = are_too_many_for_chance(down.size(), rails_.ranks(rail).size());
        for (const std::uint32_t each : down) {
          Symptom& symptom = found_symptoms.emplace_back(builder_.of_port(each, mesh));
          if (are_alike) group_with_rail(symptom, rails_, rail);
        }
      }
    }
  }

  void add(const Localisation& found, bool of_speed) {
    std::vector<Trial> vague;
    std::vector<std::string> worst;
    std::uint64_t strays = found.unexplained.size();
    for (const CommonFault& fault : found.common)
      note_reported(found_symptoms.emplace_back(builder_.of_common_fault(fault, rails_, of_speed)),
                    fault.trials);
    for (const Culprit& culprit : found.culprits) {
      const TrialSummary symptoms(survey_, culprit.trials, of_speed);
      const Place& best = culprit.places.front();
      const Paths::Link* link = best.type == Place::Type::link ? &survey_.paths.links()[best.index] : nullptr;
      const bool is_host = link != nullptr && link->rank;
      const bool is_one_cable = is_host || survey_.paths.knowledge() == Paths::Knowledge::routes;
      const double bad_share = share(symptoms.bad, symptoms.trials);
      // A collective also tests GPUs, and may use another adapter each time.
      const bool is_doubtful =
          is_host && (!survey_.paths.is_placed(link->rank.value_or(0)) ||
                      (bad_share < kMinShareOfRuns && is_from_logs(culprit.trials.front())));
      if (is_doubtful && !symptoms.passes_alone() && (!symptoms.is_steady() || culprit.passed_with_another)) {
        // What spares some of a host's pairs, or those with its fellow sufferers, may as well be a cable that
        // nothing is known of.
        vague.insert(vague.end(), culprit.trials.begin(), culprit.trials.end());
        worst.push_back(builder_.name(best));
      } else if (of_speed && is_one_cable && bad_share < kMinSlowShare) {
        strays += symptoms.bad;
        add_runs_among(culprit.trials, {}, of_speed);
      } else {
        Symptom& symptom = found_symptoms.emplace_back(builder_.of_culprit(culprit, symptoms));
        note_reported(symptom, culprit.trials);
        if (link != nullptr && symptom.severity != Severity::info) reported_links_.insert(best.index);
        if (is_host && !symptom.cables.empty())
          symptom.subjects = ports_crossed_by(survey_, 1, culprit.trials);
      }
    }
    coverage_.examined["mesh_stray_results"] += strays;
    add_runs_among(found.unexplained, worst, of_speed);
    add_runs_among(vague, worst, of_speed);
    add_the_rest(found, std::move(vague), listed(worst), of_speed);
  }

  /// After `add`.
  void add_runs(const std::vector<model::Mesh>& meshes) {
    for (const model::Mesh& mesh : meshes) bad_runs_.add_others(mesh, found_symptoms);
    bad_runs_.give_to_slow_hosts(found_symptoms);
    std::ranges::move(bad_runs_.symptoms(), std::back_inserter(found_symptoms));
  }

  /// After `add`.
  void add_floor() {
    const auto is_explained = [&](const Visit& visit) {
      const auto is_reported = [&](topology::Hop hop) { return reported_links_.contains(hop / 2); };
      return reported_visits_.contains(&visit) || std::ranges::any_of(survey_.round_trip(visit), is_reported);
    };
    std::ranges::move(below_floor(survey_, rails_, is_explained, coverage_),
                      std::back_inserter(found_symptoms));
  }

  Symptoms found_symptoms;

 private:
  void note_reported(const Symptom& symptom, std::span<const Trial> trials) {
    for (const Trial& trial : trials) {
      if (symptom.severity != Severity::info && trial.is_bad && survey_.ranks[trial.visit->from].floor)
        reported_visits_.insert(trial.visit);
    }
  }

  void add_runs_among(std::vector<Trial> trials, std::span<const std::string> worst, bool of_speed) {
    std::erase_if(trials, std::not_fn(is_from_logs));
    bad_runs_.add_pairs(trials, worst, of_speed);
  }

  /// A damaged message, or a pair that never got through, counts by itself. Other bad results count only if
  /// they are many.
  void add_the_rest(const Localisation& found, std::vector<Trial> trials, const std::string& hint,
                    bool of_speed) {
    const std::uint64_t rest = found.unexplained.size() + found.clean;
    const bool are_many = is_widespread(found.unexplained.size(), rest);
    const std::set<model::RankPair> reached =
        found.unexplained.empty() ? decltype(reached)() : pairs_reached();
    std::ranges::copy_if(found.unexplained, std::back_inserter(trials), [&](const Trial& trial) {
      return are_many || std::ranges::any_of(survey_.samples_of(*trial.visit), &Sample::is_corrupt) ||
             !reached.contains(std::minmax(trial.visit->from, trial.visit->to));
    });
    std::erase_if(trials, is_from_logs);
    if (std::ranges::none_of(trials, &Trial::is_bad)) return;
    Symptom& symptom =
        found_symptoms.emplace_back(builder_.of_nobody(TrialSummary(survey_, trials, of_speed), hint));
    symptom.subjects = ports_crossed_by(survey_, 0.5, trials);
    if (are_many)
      symptom.evidence.front().text += fmt::format("; {} other tests went well", grouped(found.clean));
    const std::uint32_t rail = rails_.of_rank(trials.front().visit->from);
    const auto is_on_rail = [&](const Trial& trial) {
      return !trial.is_bad ||
             (rails_.of_rank(trial.visit->from) == rail && rails_.of_rank(trial.visit->to) == rail);
    };
    if (rails_.count() > 1 && std::ranges::all_of(trials, is_on_rail))
      symptom.summary += "; only the rail " + rails_.name(rail) + " shows it";
    // Pairs that are slow here and there, as they are under load, point at nothing to mend.
    if (of_speed && hint.empty()) symptom.severity = model::Severity::info;
    note_reported(symptom, trials);
  }

  [[nodiscard]] std::set<model::RankPair> pairs_reached() const {
    std::set<model::RankPair> pairs;
    for (const Visit& visit : survey_.visits) {
      if (std::ranges::none_of(survey_.samples_of(visit), &Sample::failed))
        pairs.insert(std::minmax(visit.from, visit.to));
    }
    return pairs;
  }

  const Survey& survey_;
  Coverage& coverage_;
  MeshFindingBuilder builder_;
  Rails rails_;
  BadRuns bad_runs_;
  // What the warnings so far account for.
  std::set<const Visit*> reported_visits_;
  std::set<std::uint32_t> reported_links_;
};

}  // namespace

Symptoms examine_meshes(const Context& context) {
  const model::Evidence& evidence = context.evidence;
  if (evidence.meshes.empty()) return {};
  const Survey survey(evidence.meshes, evidence.fabric ? &*evidence.fabric : nullptr,
                      context.policy.thresholds);
  note_mesh_coverage(evidence.meshes, survey, context.coverage);
  const Localisations found = localise(survey);
  MeshVerdict verdict(survey, context.coverage);
  verdict.add_ports(evidence.meshes);
  verdict.add(found.delivery, false);
  verdict.add(found.speed, true);
  verdict.add_runs(evidence.meshes);
  verdict.add_floor();
  for (Symptom& symptom : verdict.found_symptoms) {
    symptom.origin = model::Origin::mesh;
    if (symptom.fault == Fault::other) symptom.fault = fault_in_traffic(symptom.kind);
    if (std::ranges::any_of(symptom.meshes, &model::Mesh::is_from_logs)) continue;
    Period& period = symptom.period.emplace();
    for (const model::Mesh* mesh : symptom.meshes)
      period.include(period_of(*mesh).first, period_of(*mesh).last);
  }
  return std::move(verdict.found_symptoms);
}

}  // namespace fabscope::rules
