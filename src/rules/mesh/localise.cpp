#include "rules/mesh/localise.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/text/units.h"
#include "rules/mesh/explain.h"
#include "rules/mesh/fixed_routes.h"
#include "rules/mesh/rails.h"

namespace fabscope::rules {
namespace {

/// Of a false alarm anywhere in one mesh: about one in a thousand, as a logarithm.
constexpr double kFalseAlarmCost = 7;
constexpr std::uint32_t kNoSuspect = UINT32_MAX;

/// Numbers every place, and makes suspects of those that a bad trial met.
class SuspectIndex {
 public:
  explicit SuspectIndex(const Survey& survey)
      : links_(survey.paths.links()), host_of_(links_.size(), kNoSuspect) {
    std::unordered_map<std::string_view, std::uint32_t> first_link;
    for (std::uint32_t link = 0; link < links_.size(); ++link) {
      const auto& rank = links_[link].rank;
      if (!rank) continue;
      const std::uint32_t first = first_link.try_emplace(survey.ranks[*rank].host, link).first->second;
      if (first != link) host_of_[first] = host_of_[link] = first;
    }
    suspect_at_.resize(first_switch() + (survey.fabric == nullptr ? 0 : survey.fabric->nodes.size()),
                       kNoSuspect);
  }

  /// Bad trials must all come first.
  void add(const Trial& trial) {
    const std::uint32_t number = bad_trials_;
    bad_trials_ += trial.is_bad ? 1 : 0;
    for_each_suspect(trial, trial.is_bad, [&](std::uint32_t suspect) {
      if (trial.is_bad) suspects[suspect].bad.push_back(number);
      if (!trial.is_bad) ++suspects[suspect].good;
    });
  }

  /// Calls `visit` once with each suspect that the trial met.
  void for_each_suspect(const Trial& trial, bool may_add, const auto& visit) {
    ++trials_seen_;
    const auto at = [&](std::uint32_t& suspect, const Place& place) {
      if (suspect == kNoSuspect && may_add) suspect = add_suspect(place);
      if (suspect != kNoSuspect && std::exchange(last_trial_[suspect], trials_seen_) != trials_seen_)
        visit(suspect);
    };
    for (const topology::Hop hop : trial.hops) {
      const std::uint32_t link = hop / 2;
      at(suspect_at_[(2 * links_.size()) + link], {.index = link});
      at(suspect_at_[hop], {.index = link, .hop = hop});
      if (const std::uint32_t host = host_of_[link]; host != kNoSuspect)
        at(suspect_at_[(3 * links_.size()) + host], {Place::Type::host, host});
      for (const model::NodeIndex node : links_[link].switches)
        at(suspect_at_[first_switch() + node], {Place::Type::switch_node, node});
    }
    // A round trip turns at the receiver's own link, and a one-way trial ends there.
    const std::size_t way_there = std::min(trial.visit->turn - trial.visit->first_hop, trial.hops.size());
    if (way_there < 2) return;
    const std::uint32_t one = trial.hops.front() / 2;
    const std::uint32_t other = trial.hops[way_there - 1] / 2;
    const std::uint64_t key = (std::uint64_t{std::min(one, other)} << 32) | std::max(one, other);
    const auto pair = may_add ? pairs_.try_emplace(key, kNoSuspect).first : pairs_.find(key);
    if (pair != pairs_.end()) at(pair->second, {Place::Type::pair, one, other});
  }

  std::vector<Suspect> suspects;
  std::vector<Place> places;

 private:
  [[nodiscard]] std::size_t first_switch() const { return 4 * links_.size(); }

  /// A plain link is the likeliest culprit. Any place that is more than one must spoil most of its trials.
  std::uint32_t add_suspect(const Place& place) {
    const bool is_link = place.type == Place::Type::link;
    const double rarity = is_link ? static_cast<double>(place.hop.has_value()) : 2;
    suspects.push_back({.cost = std::log(static_cast<double>(links_.size())) + kFalseAlarmCost + rarity,
                        .least_chance = is_link ? 0 : 0.5});
    places.push_back(place);
    last_trial_.push_back(0);
    return static_cast<std::uint32_t>(places.size() - 1);
  }

  const std::vector<topology::Paths::Link>& links_;
  std::vector<std::uint32_t> host_of_;     ///< by link: the first of its host's, if that has several
  std::vector<std::uint32_t> suspect_at_;  ///< hops, then links, then hosts, then nodes
  std::unordered_map<std::uint64_t, std::uint32_t> pairs_;
  std::vector<std::uint64_t> last_trial_;  ///< by suspect
  std::uint64_t trials_seen_ = 0;
  std::uint32_t bad_trials_ = 0;
};

bool is_same_place(const Place& one, const Place& other) {
  return one.type == other.type && one.index == other.index && one.other == other.other;
}

/// Gives each blamed suspect's culprit. The two directions of one link are one culprit.
std::vector<std::uint32_t> name_culprits(const SuspectIndex& suspect_index,
                                         const std::vector<Suspicion>& causes,
                                         std::vector<Culprit>& culprits) {
  std::vector<std::uint32_t> culprit_of(suspect_index.suspects.size(), kNoSuspect);
  std::map<std::tuple<Place::Type, std::uint32_t, std::uint32_t>, std::uint32_t> by_place;
  for (const Suspicion& cause : causes) {
    const Place& best = suspect_index.places[cause.suspect];
    const auto [known, is_new] = by_place.try_emplace({best.type, best.index, best.other},
                                                      static_cast<std::uint32_t>(culprits.size()));
    culprit_of[cause.suspect] = known->second;
    if (!is_new) {
      culprits[known->second].places = {{best.type, best.index}};
      continue;
    }
    std::vector<Place>& places = culprits.emplace_back(Culprit{{best}}).places;
    for (const std::uint32_t rival : cause.rivals) {
      const Place& place = suspect_index.places[rival];
      if (std::ranges::none_of(places, [&](const Place& listed) { return is_same_place(listed, place); }))
        places.push_back(place);
    }
  }
  return culprit_of;
}

/// Trials by whether they met a culprit that lies between the hosts.
struct SortedTrials {
  std::vector<Trial> explained;
  std::vector<Trial> open;
};

bool lies_between_hosts(const Survey& survey, const Place& place) {
  return place.type == Place::Type::switch_node ||
         (place.type == Place::Type::link && !survey.paths.links()[place.index].rank);
}

/// Marks in `affected`, by visit, those that are bad or that certainly met a culprit. `sorted` stays empty if
/// all trials are good.
Localisation localise_trials(const Survey& survey, std::vector<Trial> trials, std::vector<bool>& affected,
                             SortedTrials& sorted) {
  const auto good = static_cast<std::uint32_t>(std::ranges::stable_partition(trials, &Trial::is_bad).size());
  if (good == trials.size()) return {.clean = good};
  SuspectIndex suspect_index(survey);
  for (const Trial& trial : trials) suspect_index.add(trial);
  Localisation found;
  const std::vector<std::uint32_t> culprit_of = name_culprits(
      suspect_index, explain(suspect_index.suspects, static_cast<std::uint32_t>(trials.size()) - good, good),
      found.culprits);

  std::vector<std::vector<Trial>> shared(found.culprits.size());
  for (const Trial& trial : trials) {
    std::vector<std::uint32_t> met;
    bool is_affected = trial.is_bad;
    bool is_explained = false;
    suspect_index.for_each_suspect(trial, false, [&](std::uint32_t suspect) {
      if (culprit_of[suspect] == kNoSuspect) return;
      if (std::ranges::count(met, culprit_of[suspect]) == 0) met.push_back(culprit_of[suspect]);
      const Place& place = suspect_index.places[suspect];
      is_affected |= place.type != Place::Type::link || survey.paths.links()[place.index].cables.size() <= 1;
      is_explained |= lies_between_hosts(survey, place);
    });
    (is_explained ? sorted.explained : sorted.open).push_back(trial);
    if (is_affected) affected[static_cast<std::size_t>(trial.visit - survey.visits.data())] = true;
    if (met.empty() && trial.is_bad) found.unexplained.push_back(trial);
    if (met.empty() && !trial.is_bad) ++found.clean;
    for (const std::uint32_t culprit : met)
      (met.size() == 1 ? found.culprits[culprit].trials : shared[culprit]).push_back(trial);
  }
  for (std::size_t index = 0; index < shared.size(); ++index) {
    found.culprits[index].passed_with_another = !std::ranges::all_of(shared[index], &Trial::is_bad);
    std::vector<Trial>& own = found.culprits[index].trials;
    if (std::ranges::none_of(own, &Trial::is_bad))
      own.insert(own.end(), shared[index].begin(), shared[index].end());
  }
  blame_groups_on_fixed_routes(survey, found.culprits);
  return found;
}

/// Sets aside what many hosts have in common, and localises the rest afresh, until nothing is common.
Localisation localise_past_common_faults(const Survey& survey, std::vector<Trial> trials,
                                         std::vector<bool>& affected, bool of_speed) {
  std::vector<CommonFault> common;
  for (;;) {
    SortedTrials sorted;
    Localisation found = localise_trials(survey, std::exchange(trials, {}), affected, sorted);
    found.common = std::move(common);
    std::vector<CommonFault> more = take_common_faults(survey, found, sorted.open, of_speed);
    if (more.empty()) return found;
    common = std::move(found.common);
    std::ranges::move(more, std::back_inserter(common));
    trials = std::move(sorted.open);
    trials.insert(trials.end(), sorted.explained.begin(), sorted.explained.end());
  }
}

void add_speed_trials(const Survey& survey, const Visit& visit, std::vector<Trial>& trials) {
  for (const bool one_way : {false, true}) {
    Trial trial{&visit, one_way ? survey.way_there(visit) : survey.round_trip(visit)};
    if (visit.concurrency == model::PairResult::TestConcurrency::incast)
      trial.hops = survey.way_there(visit).last(1);
    bool was_compared = false;
    for (const Sample& sample : survey.samples_of(visit)) {
      if (sample.usual == 0 || sample.is_one_way() != one_way) continue;
      was_compared = true;
      trial.is_bad = trial.is_bad || sample.is_slow;
    }
    // The senders of one incast have one total between them, and their visits are in a row.
    const bool repeats = trial.hops.size() == 1 && !trials.empty() && trials.back().visit->to == visit.to &&
                         trials.back().visit->round == visit.round;
    if (was_compared && !repeats) trials.push_back(trial);
  }
}

}  // namespace

std::vector<model::NamedPort> ports_crossed_by(const Survey& survey, double share_of_bad,
                                               std::span<const Trial> trials) {
  std::map<std::uint32_t, std::size_t> crossings;
  std::size_t bad = 0;
  for (const Trial& trial : trials) {
    if (!trial.is_bad) continue;
    ++bad;
    std::set<std::uint32_t> links;
    for (const topology::Hop hop : survey.round_trip(*trial.visit)) links.insert(hop / 2);
    for (const std::uint32_t link : links) ++crossings[link];
  }
  std::vector<model::NamedPort> ports;
  for (const auto& [link, count] : crossings) {
    if (share(count, bad) < share_of_bad) continue;
    for (const model::PortRef cable : survey.paths.links()[link].cables)
      ports.push_back(named_port(*survey.fabric, cable));
  }
  return ports;
}

Localisations localise(const Survey& survey) {
  std::vector<Trial> trials;
  trials.reserve(survey.visits.size());
  for (const Visit& visit : survey.visits) {
    const auto is_bad = [](const Sample& sample) { return sample.failed() || sample.is_lossy; };
    trials.push_back(
        {&visit, survey.round_trip(visit), std::ranges::any_of(survey.samples_of(visit), is_bad)});
  }
  std::vector<bool> affected(survey.visits.size());
  Localisations found{localise_past_common_faults(survey, std::exchange(trials, {}), affected, false)};
  for (std::size_t index = 0; index < affected.size(); ++index) {
    if (!affected[index]) add_speed_trials(survey, survey.visits[index], trials);
  }
  found.speed = localise_past_common_faults(survey, std::move(trials), affected, true);
  return found;
}

}  // namespace fabscope::rules
