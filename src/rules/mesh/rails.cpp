#include "rules/mesh/rails.h"

#include <algorithm>
#include <functional>
#include <set>
#include <utility>

#include "base/text/units.h"
#include "rules/mesh/trial_summary.h"

namespace fabscope::rules {
namespace {

/// Ports, each as the index of its own link.
using PortSet = std::set<std::uint32_t>;

/// How the pairs of one port went, within its rail.
struct PortRecord {
  std::size_t pairs = 0;
  std::size_t bad = 0;
  std::size_t failed = 0;  ///< of the bad ones, those that did more than lose some packets
};

/// Of the trials within one rail.
struct TrialCounts {
  std::uint64_t all = 0;
  std::uint64_t unexplained = 0;
};

class CommonFaultFinder {
 public:
  CommonFaultFinder(const Survey& survey, std::vector<Trial>& open, bool of_speed)
      : survey_(survey), rails_(survey), open_(open), of_speed_(of_speed) {}

  /// So many bad trials would otherwise be taken for noise.
  void take_slow_majority() {
    const auto has_end_in = [](const Trial& trial, const std::set<std::uint32_t>& ranks) {
      return ranks.contains(trial.visit->from) || ranks.contains(trial.visit->to);
    };
    const auto is_of_others = [&](const Trial& trial) {
      return !has_end_in(trial, survey_.slow_majority) || has_end_in(trial, survey_.slower_still);
    };
    // A switch may have explained some.
    std::set<std::string> hosts;
    for (const Trial& trial : open_) {
      if (!trial.is_bad || is_of_others(trial)) continue;
      for (const std::uint32_t rank : {trial.visit->from, trial.visit->to}) {
        if (survey_.slow_majority.contains(rank)) hosts.insert(survey_.ranks[rank].host);
      }
    }
    if (!are_too_many_for_chance(hosts.size(), rails_.host_count())) return;
    take_all_but(
        {.rail = rails_.of_rank(*survey_.slow_majority.begin()), .hosts = {hosts.begin(), hosts.end()}},
        is_of_others);
  }

  void take_whole_rails(const Localisation& found) {
    // With one rail there is nothing for it to be slower than.
    if (of_speed_ && rails_.count() == 1) return;
    const std::map<std::uint32_t, PortRecord> records = port_records();
    const std::vector<TrialCounts> counts = counts_by_rail(found);
    for (std::uint32_t rail = 0; rail < rails_.count(); ++rail) {
      // What is left of a rail that was taken before are its hosts' own faults.
      const auto is_this_rail = [&](const CommonFault& fault) {
        return fault.hosts.empty() && fault.rail.value_or(rail) == rail;
      };
      if (std::ranges::any_of(found.common, is_this_rail)) continue;
      // Loss that spoils only some tests of a rail would be diluted by the tests of the other rails.
      const bool is_scattered =
          !of_speed_ && rails_.count() > 1 && is_widespread(counts[rail].unexplained, counts[rail].all);
      judge_rail(rail, records, is_scattered);
    }
    join_if_all_rails_fail();
  }

  void take_hosts_that_fail_alike(const Localisation& found) {
    std::map<std::pair<std::optional<std::uint32_t>, model::Kind>, std::set<std::uint32_t>> alike;
    for (const Culprit& culprit : found.culprits) {
      const Place& place = culprit.places.front();
      const auto rank = rank_at(place);
      if (!rank) continue;
      const auto rail = place.type == Place::Type::host ? std::nullopt : std::optional(rails_.of_rank(*rank));
      const TrialSummary symptoms(survey_, culprit.trials, of_speed_);
      // One that spoils only some of its pairs may stand for a cable that nothing is known of.
      if (symptoms.is_steady()) alike[{rail, symptoms.kind}].insert(*rank);
    }
    for (const auto& [kind, ranks] : alike) {
      const std::optional<std::uint32_t> rail = kind.first;
      if (!are_too_many_for_chance(ranks.size(), rail ? rails_.ranks(*rail).size() : rails_.host_count()))
        continue;
      std::set<std::string> hosts;
      for (const std::uint32_t rank : ranks) hosts.insert(survey_.ranks[rank].host);
      PortSet ports;
      for (std::uint32_t rank = 0; rank < survey_.ranks.size(); ++rank) {
        if (hosts.contains(survey_.ranks[rank].host) && (!rail || rails_.of_rank(rank) == rail))
          ports.insert(port_of(rank));
      }
      take({.rail = rail, .hosts = {hosts.begin(), hosts.end()}}, ports, {});
    }
  }

  std::vector<CommonFault> faults;

 private:
  [[nodiscard]] std::uint32_t port_of(std::uint32_t rank) const { return survey_.paths.link_of(rank); }

  /// Nothing unless the place is a host or its own link.
  [[nodiscard]] std::optional<std::uint32_t> rank_at(const Place& place) const {
    if (place.type != Place::Type::link && place.type != Place::Type::host) return std::nullopt;
    return survey_.paths.links()[place.index].rank;
  }

  [[nodiscard]] std::optional<std::uint32_t> rail_of(const Trial& trial) const {
    const std::uint32_t rail = rails_.of_rank(trial.visit->from);
    return rail == rails_.of_rank(trial.visit->to) ? std::optional(rail) : std::nullopt;
  }

  /// A pair counts once, since suspects are tested more often than the rest.
  [[nodiscard]] std::map<std::uint32_t, PortRecord> port_records() const {
    std::vector<std::tuple<std::uint32_t, std::uint32_t, bool, bool>> pairs;
    for (const Trial& trial : open_) {
      if (!rail_of(trial)) continue;
      const std::uint32_t from = port_of(trial.visit->from);
      const std::uint32_t to = port_of(trial.visit->to);
      pairs.emplace_back(
          std::min(from, to), std::max(from, to), trial.is_bad,
          trial.is_bad && std::ranges::any_of(survey_.samples_of(*trial.visit), &Sample::failed));
    }
    std::ranges::sort(pairs, std::greater());
    std::map<std::uint32_t, PortRecord> records;
    std::optional<std::pair<std::uint32_t, std::uint32_t>> last;
    for (const auto& [one, other, is_bad, has_failed] : pairs) {
      if (std::exchange(last, std::pair(one, other)) == std::pair(one, other)) continue;
      for (PortRecord* record : {&records[one], &records[other]}) {
        ++record->pairs;
        record->bad += is_bad ? 1 : 0;
        record->failed += has_failed ? 1 : 0;
      }
    }
    return records;
  }

  [[nodiscard]] std::vector<TrialCounts> counts_by_rail(const Localisation& found) const {
    std::vector<TrialCounts> counts(rails_.count());
    for (const Trial& trial : open_) {
      if (const auto rail = rail_of(trial)) ++counts[*rail].all;
    }
    for (const Trial& trial : found.unexplained) {
      if (const auto rail = rail_of(trial)) ++counts[*rail].unexplained;
    }
    return counts;
  }

  void judge_rail(std::uint32_t rail, const std::map<std::uint32_t, PortRecord>& records, bool is_scattered) {
    // With no topology far pairs look slow beside near ones, and up to two thirds of a sound rail's can.
    const double failing_share = of_speed_ ? 0.75 : 0.5;
    PortSet ports;
    PortSet always_bad;
    PortSet dead;
    std::size_t failing = 0;
    for (const std::uint32_t rank : rails_.ranks(rail)) {
      const auto found = records.find(port_of(rank));
      if (found == records.end()) continue;
      const auto& [port, record] = *found;
      ports.insert(port);
      // One bad pair may be its partner's fault.
      if (record.bad > 1 && share(record.bad, record.pairs) > failing_share) ++failing;
      if (record.bad == record.pairs) always_bad.insert(port);
      if (record.failed == record.pairs) dead.insert(port);
    }
    const bool is_mostly_bad = ports.size() >= 3 && 2 * failing > ports.size();
    if (!is_mostly_bad && !is_scattered) return;
    // What stands out from the rail's own trouble is still its host's.
    const PortSet& worst = is_mostly_bad ? dead : always_bad;
    const bool are_few =
        !are_too_many_for_chance(worst.size(), ports.size()) && 2 * worst.size() < ports.size();
    take({.rail = rail}, ports, are_few ? worst : PortSet());
  }

  /// Gives `fault` the trials with an end in `ports` and none in `spared`.
  void take(CommonFault fault, const PortSet& ports, const PortSet& spared) {
    const auto has_end_in = [&](const Trial& trial, const PortSet& set) {
      return set.contains(port_of(trial.visit->from)) || set.contains(port_of(trial.visit->to));
    };
    take_all_but(std::move(fault),
                 [&](const Trial& trial) { return !has_end_in(trial, ports) || has_end_in(trial, spared); });
  }

  void take_all_but(CommonFault fault, const std::function<bool(const Trial&)>& stays) {
    const auto taken = std::ranges::stable_partition(open_, stays);
    if (std::ranges::none_of(taken, &Trial::is_bad)) return;
    fault.trials.assign(taken.begin(), taken.end());
    open_.erase(taken.begin(), taken.end());
    faults.push_back(std::move(fault));
  }

  void join_if_all_rails_fail() {
    if (faults.size() != rails_.count()) return;
    CommonFault all;
    for (const CommonFault& fault : faults)
      all.trials.insert(all.trials.end(), fault.trials.begin(), fault.trials.end());
    faults = {std::move(all)};
  }

  const Survey& survey_;
  Rails rails_;
  std::vector<Trial>& open_;
  bool of_speed_;
};

}  // namespace

Rails::Rails(const Survey& survey) {
  std::set<std::string_view> hosts;
  std::set<std::uint32_t> ports;
  std::set<std::string> names;
  const auto name_of_port = [](const model::MeshRank& rank) {
    return rank.text().substr(std::min(rank.host.size() + 1, rank.text().size()));
  };
  for (std::uint32_t rank = 0; rank < survey.ranks.size(); ++rank) {
    hosts.insert(survey.ranks[rank].host);
    ports.insert(survey.paths.link_of(rank));
    names.insert(name_of_port(survey.ranks[rank]));
  }
  host_count_ = hosts.size();
  const bool is_one_rail = ports.size() == hosts.size();
  names_ =
      is_one_rail && names.size() > 1 ? std::vector<std::string>(1) : std::vector(names.begin(), names.end());
  ranks_.resize(names_.size());
  for (std::uint32_t rank = 0; rank < survey.ranks.size(); ++rank) {
    const auto rail =
        is_one_rail ? 0 : std::ranges::lower_bound(names_, name_of_port(survey.ranks[rank])) - names_.begin();
    of_rank_.push_back(static_cast<std::uint32_t>(rail));
    if (ports.erase(survey.paths.link_of(rank)) > 0) ranks_[of_rank_.back()].push_back(rank);
  }
}

bool are_too_many_for_chance(std::size_t failing, std::size_t all) {
  constexpr std::size_t kMaxByChance = 10;
  return failing > kMaxByChance || (failing >= 5 && 8 * failing >= all) ||
         (failing >= 3 && 2 * failing > all);
}

std::vector<CommonFault> take_common_faults(const Survey& survey, const Localisation& found,
                                            std::vector<Trial>& open, bool of_speed) {
  if (std::ranges::none_of(open, &Trial::is_bad)) return {};
  CommonFaultFinder finder(survey, open, of_speed);
  if (of_speed) finder.take_slow_majority();
  if (finder.faults.empty()) finder.take_whole_rails(found);
  // A failing rail makes culprits of its hosts, so they are looked at only once it is out of the way.
  if (finder.faults.empty()) finder.take_hosts_that_fail_alike(found);
  return std::move(finder.faults);
}

}  // namespace fabscope::rules
