// A result is slow by comparison: with the results of the same probe on paths of the same length.
#include <algorithm>
#include <cmath>

#include "rules/mesh/fast_group.h"
#include "rules/mesh/survey.h"

namespace fabscope::rules {
namespace {

using TestConcurrency = model::PairResult::TestConcurrency;

/// A smaller message's time is mostly the hosts', and says little of a link's rate.
constexpr std::uint32_t kLargeMessage = 16 << 10;
/// Fewer results of one path length are not used as a reference for other lengths.
constexpr std::size_t kEnoughToCompare = 5;

struct ReferenceSpeed {
  std::vector<double> costs;
  double usual = 0;
  /// The factor that noise alone would not reach.
  double noise = 1;
};

/// Of one probe on one network, by the length of the path.
using ReferenceSpeeds = std::map<unsigned, ReferenceSpeed>;

void estimate_reference(ReferenceSpeed& reference) {
  constexpr double kDeviations = 4.5;
  std::ranges::sort(reference.costs);
  const auto at = [&](double fraction) {
    return reference
        .costs[static_cast<std::size_t>(fraction * static_cast<double>(reference.costs.size() - 1))];
  };
  // Not the median: one bad host among four spoils half of the pairs.
  reference.usual = at(0.34);
  // Two measures of a normal spread, either of which a mixture of near and far pairs may inflate.
  const double deviation =
      std::min(std::log(reference.usual / at(0.1)) / 0.87, std::log(at(0.5) / reference.usual) / 0.41);
  reference.noise = std::exp(kDeviations * deviation);
}

void estimate_references(ReferenceSpeeds& references) {
  // A slow cable that all the far pairs cross must not set their reference, so the usual cost may grow
  // only in proportion to the length of the path.
  double cost_of_a_cable = INFINITY;
  for (auto& [length, reference] : references) {
    if (reference.costs.empty()) continue;
    estimate_reference(reference);
    if (length == 0) continue;
    reference.usual = std::min(reference.usual, cost_of_a_cable * length);
    if (reference.costs.size() >= kEnoughToCompare) cost_of_a_cable = reference.usual / length;
  }
  // The few results of one length may all be slow, so their reference is no slower than that of longer paths.
  double farther = INFINITY;
  for (auto entry = references.rbegin(); entry != references.rend() && entry->first != 0; ++entry) {
    ReferenceSpeed& reference = entry->second;
    if (reference.costs.size() >= kEnoughToCompare) farther = reference.usual;
    if (std::isfinite(farther) && (reference.usual == 0 || farther < reference.usual))
      reference.usual = farther;
  }
}

/// Among three leaves, one slow uplink spoils two thirds of the far pairs, and would set their reference. A
/// collective's rate does not depend on distance, so where some far pairs match the near ones, all should.
void hold_far_pairs_to_near(ReferenceSpeeds& references) {
  constexpr double kSlack = 1.1;
  constexpr std::size_t kOneIn = 6;
  const ReferenceSpeed* near = nullptr;
  for (auto& [length, reference] : references) {
    if (length == 0 || reference.costs.size() < kEnoughToCompare) continue;
    if (near == nullptr) near = &reference;
    if (reference.costs[reference.costs.size() / kOneIn] > near->usual * kSlack) continue;
    reference.usual = std::min(reference.usual, near->usual * kSlack);
    reference.noise = std::min(reference.noise, near->noise * kSlack);
  }
}

/// Leaves only the results within the group to set the usual rate. All of them do so for a length that has
/// none.
void keep_costs_of(const std::set<std::uint32_t>& group, std::span<const PairCost> results,
                   ReferenceSpeeds& references) {
  std::vector<double> all;
  for (auto& [length, reference] : references) reference.costs.clear();
  for (const PairCost& result : results) {
    if (!group.contains(result.visit->from) || !group.contains(result.visit->to)) continue;
    references[result.visit->length].costs.push_back(result.cost);
    all.push_back(result.cost);
  }
  for (auto& [length, reference] : references) {
    if (reference.costs.empty()) reference.costs = all;
  }
}

class SpeedComparison {
 public:
  explicit SpeedComparison(Survey& survey) : survey_(survey) {}

  void compare(const model::Thresholds& thresholds) {
    each([&](const Visit& visit, Sample& sample) { count_flow(visit, sample); });
    each([&](const Visit& visit, Sample& sample) {
      sample.cost = cost_of(visit, sample);
      ReferenceSpeed& reference = reference_for(visit, sample, visit.concurrency == TestConcurrency::incast);
      if (sample.cost > 0 && visit.concurrency != TestConcurrency::alone && sharers(visit, sample) == 1)
        reference.costs.push_back(sample.cost);
    });
    hold_to_fast_groups(thresholds);
    for (auto& [kind, references] : references_) {
      estimate_references(references);
      if (std::get<model::MeshProbe>(kind).is_collective()) hold_far_pairs_to_near(references);
    }
    each([&](const Visit& visit, Sample& sample) {
      const ReferenceSpeed& own = reference_for(visit, sample, visit.concurrency == TestConcurrency::incast);
      // The retests of an incast can only be compared with the incast's totals.
      const ReferenceSpeed& reference = own.usual > 0 ? own : reference_for(visit, sample, true);
      const bool shows_rate = sample.result->bytes_per_second || sample.probe->message_bytes >= kLargeMessage;
      const double factor = shows_rate ? 1 / (1 - thresholds.slow_share) : thresholds.slow_latency;
      const double limit = reference.usual * std::max(factor, reference.noise);
      if (sample.cost <= 0 || reference.usual <= 0) return;
      sample.is_slow = sample.cost > limit * sharers(visit, sample);
      // A result that other flows could have slowed counts neither as slow nor as good.
      if (sample.is_slow || sample.cost <= limit) sample.usual = reference.usual;
    });
  }

 private:
  /// Flows that ran together: the two directions of a round's pairs take turns, except in a ring or incast.
  using ConcurrentFlows = std::tuple<const model::Mesh*, std::uint32_t, std::uint32_t, bool>;

  struct Load {
    unsigned flows = 0;
    double bytes_per_second = 0;
  };

  void each(const auto& visit_sample) {
    for (const Visit& visit : survey_.visits) {
      for (std::uint32_t index = visit.first_sample; index < visit.end_sample; ++index) {
        if (!survey_.samples[index].failed()) visit_sample(visit, survey_.samples[index]);
      }
    }
  }

  void hold_to_fast_groups(const model::Thresholds& thresholds) {
    std::map<const model::MeshProbe*, std::vector<PairCost>> by_probe;
    each([&](const Visit& visit, const Sample& sample) {
      if (visit.mesh->is_from_logs() && sample.cost > 0)
        by_probe[sample.probe].push_back({&visit, sample.cost});
    });
    for (const auto& [probe, results] : by_probe) {
      ReferenceSpeed of_all;
      for (const PairCost& result : results) of_all.costs.push_back(result.cost);
      estimate_reference(of_all);
      const std::set<std::uint32_t> group = fast_group(results, of_all.usual);
      if (group.empty()) continue;
      keep_costs_of(group, results, *by_probe_.at({probe, false}));
      list_slow_ranks(group, results, of_all.usual * std::max(1 / (1 - thresholds.slow_share), of_all.noise));
    }
  }

  /// `limit` is the cost above which a result is slow even among those of the slow ranks.
  void list_slow_ranks(const std::set<std::uint32_t>& group, std::span<const PairCost> results,
                       double limit) {
    std::map<std::uint32_t, bool> keeps_up;
    for (const PairCost& result : results) {
      for (const std::uint32_t rank : {result.visit->from, result.visit->to}) {
        if (!group.contains(rank)) keeps_up[rank] |= result.cost <= limit;
      }
    }
    for (const auto& [rank, is_alike] : keeps_up)
      (is_alike ? survey_.slow_majority : survey_.slower_still).insert(rank);
  }

  std::unordered_map<topology::Hop, Load>& loads_with(const Visit& visit, const Sample& sample) {
    const bool takes_turns =
        sample.is_one_way() && visit.concurrency != TestConcurrency::incast && visit.mesh->pattern != "ring";
    return loads_[ConcurrentFlows(visit.mesh, sample.result->round, sample.result->probe,
                                  takes_turns && visit.from < visit.to)];
  }

  [[nodiscard]] std::span<const topology::Hop> loaded_by(const Visit& visit, const Sample& sample) const {
    return sample.is_one_way() ? survey_.way_there(visit) : survey_.round_trip(visit);
  }

  void count_flow(const Visit& visit, const Sample& sample) {
    if (!sample.result->bytes_per_second) return;
    auto& loads = loads_with(visit, sample);
    for (const topology::Hop hop : loaded_by(visit, sample)) {
      ++loads[hop].flows;
      loads[hop].bytes_per_second += *sample.result->bytes_per_second;
    }
  }

  /// The number of flows that must have shared the busiest cable of its path.
  double sharers(const Visit& visit, const Sample& sample) {
    if (!sample.result->bytes_per_second || visit.concurrency == TestConcurrency::incast) return 1;
    auto& loads = loads_with(visit, sample);
    std::size_t most = 1;
    for (const topology::Hop hop : loaded_by(visit, sample)) {
      const std::size_t cables = std::max<std::size_t>(survey_.paths.links()[hop / 2].cables.size(), 1);
      most = std::max(most, (loads[hop].flows + cables - 1) / cables);
    }
    return static_cast<double>(most);
  }

  double cost_of(const Visit& visit, const Sample& sample) {
    const model::PairResult& result = *sample.result;
    if (!result.bytes_per_second)
      return in_seconds(result.least_latency.value_or(result.latency.value_or(0s)));
    // How an incast is shared out is the switches' choice, so only its total counts.
    const double rate = visit.concurrency == TestConcurrency::incast
                            ? loads_with(visit, sample)[survey_.way_there(visit).back()].bytes_per_second
                            : *result.bytes_per_second;
    return 1 / std::max(rate, 1.0);
  }

  ReferenceSpeed& reference_for(const Visit& visit, const Sample& sample, bool is_incast) {
    ReferenceSpeeds*& references = by_probe_[{sample.probe, is_incast}];
    if (references == nullptr) {
      const model::MeshRank& first = visit.mesh->ranks.front();
      references = &references_[{*sample.probe, first.device.empty() ? first.interface : first.device,
                                 is_incast, survey_.ranks[visit.from].gpu.has_value()}];
    }
    return (*references)[is_incast ? 0 : visit.length];
  }

  Survey& survey_;
  std::map<ConcurrentFlows, std::unordered_map<topology::Hop, Load>> loads_;
  /// By probe, network, whether it is an incast, and whether it is from GPU memory.
  std::map<std::tuple<model::MeshProbe, std::string, bool, bool>, ReferenceSpeeds> references_;
  std::map<std::pair<const model::MeshProbe*, bool>, ReferenceSpeeds*> by_probe_;
};

}  // namespace

void compare_speeds(Survey& survey, const model::Thresholds& thresholds) {
  SpeedComparison(survey).compare(thresholds);
}

}  // namespace fabscope::rules
