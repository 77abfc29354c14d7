// A result is slow by comparison: with the results of the same probe over as many cables.
#include <algorithm>
#include <cmath>

#include "diagnose/mesh/survey.h"

namespace fabscope::diagnose {
namespace {

using TestConcurrency = model::PairResult::TestConcurrency;

/// A smaller message's time is mostly the hosts', and says little of a link's rate.
constexpr std::uint32_t kLargeMessage = 16 << 10;
/// Fewer results are no measure for those of another length.
constexpr std::size_t kEnoughToCompare = 5;

struct Norm {
  std::vector<double> costs;
  double usual = 0;
  /// The factor that noise alone would not reach.
  double noise = 1;
};

/// Of one probe on one network, by the length of the path.
using Norms = std::map<unsigned, Norm>;

void settle_norm(Norm& norm) {
  constexpr double kDeviations = 4.5;
  std::ranges::sort(norm.costs);
  const auto at = [&](double fraction) {
    return norm.costs[static_cast<std::size_t>(fraction * static_cast<double>(norm.costs.size() - 1))];
  };
  // Not the median: one bad host among four spoils half of the pairs.
  norm.usual = at(0.34);
  // Two measures of a normal spread, either of which a mixture of near and far pairs may inflate.
  const double deviation =
      std::min(std::log(norm.usual / at(0.1)) / 0.87, std::log(at(0.5) / norm.usual) / 0.41);
  norm.noise = std::exp(kDeviations * deviation);
}

void settle_norms(Norms& norms) {
  // A cable that all the far pairs cross must not become their measure: each cable adds at most its share.
  double cost_of_a_cable = INFINITY;
  for (auto& [length, norm] : norms) {
    if (norm.costs.empty()) continue;
    settle_norm(norm);
    if (length == 0) continue;
    norm.usual = std::min(norm.usual, cost_of_a_cable * length);
    if (norm.costs.size() >= kEnoughToCompare) cost_of_a_cable = norm.usual / length;
  }
  // And the few of one length, which may all be slow, are at least as quick as those that go further.
  double farther = INFINITY;
  for (auto entry = norms.rbegin(); entry != norms.rend() && entry->first != 0; ++entry) {
    Norm& norm = entry->second;
    if (norm.costs.size() >= kEnoughToCompare) farther = norm.usual;
    if (std::isfinite(farther) && (norm.usual == 0 || farther < norm.usual)) norm.usual = farther;
  }
}

class SpeedJudge {
 public:
  explicit SpeedJudge(Survey& survey) : survey_(survey) {}

  void judge(const model::Thresholds& thresholds) {
    each([&](const Visit& visit, Sample& sample) { count_flow(visit, sample); });
    each([&](const Visit& visit, Sample& sample) {
      sample.cost = cost_of(visit, sample);
      Norm& norm = norm_for(visit, sample, visit.concurrency == TestConcurrency::incast);
      if (sample.cost > 0 && visit.concurrency != TestConcurrency::alone && sharers(visit, sample) == 1)
        norm.costs.push_back(sample.cost);
    });
    for (auto& [kind, norms] : norms_) settle_norms(norms);
    each([&](const Visit& visit, Sample& sample) {
      const Norm& own = norm_for(visit, sample, visit.concurrency == TestConcurrency::incast);
      // The retests of an incast have no like but its totals.
      const Norm& norm = own.usual > 0 ? own : norm_for(visit, sample, true);
      const bool shows_rate = sample.result->bytes_per_second || sample.probe->message_bytes >= kLargeMessage;
      const double factor = shows_rate ? 1 / (1 - thresholds.slow_share) : thresholds.slow_latency;
      const double limit = norm.usual * std::max(factor, norm.noise);
      if (sample.cost <= 0 || norm.usual <= 0) return;
      sample.is_slow = sample.cost > limit * sharers(visit, sample);
      // One that its neighbours could have slowed clears nothing.
      if (sample.is_slow || sample.cost <= limit) sample.usual = norm.usual;
    });
  }

 private:
  /// Flows that ran together: the two directions of a round's pairs take turns, except in a ring or incast.
  using Moment = std::tuple<const model::Mesh*, std::uint32_t, std::uint32_t, bool>;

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

  std::unordered_map<topology::Hop, Load>& loads_with(const Visit& visit, const Sample& sample) {
    const bool takes_turns =
        sample.is_one_way() && visit.concurrency != TestConcurrency::incast && visit.mesh->pattern != "ring";
    return loads_[Moment(visit.mesh, sample.result->round, sample.result->probe,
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

  /// The most flows that must have had one cable of its path between them.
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

  Norm& norm_for(const Visit& visit, const Sample& sample, bool is_incast) {
    Norms*& norms = by_probe_[{sample.probe, is_incast}];
    if (norms == nullptr) {
      const model::MeshRank& first = visit.mesh->ranks.front();
      norms = &norms_[{sample.probe->test, sample.probe->message_bytes,
                       first.device.empty() ? first.interface : first.device, is_incast}];
    }
    return (*norms)[is_incast ? 0 : visit.length];
  }

  Survey& survey_;
  std::map<Moment, std::unordered_map<topology::Hop, Load>> loads_;
  std::map<std::tuple<std::string, std::uint32_t, std::string, bool>, Norms> norms_;
  std::map<std::pair<const model::MeshProbe*, bool>, Norms*> by_probe_;
};

}  // namespace

void compare_speeds(Survey& survey, const model::Thresholds& thresholds) {
  SpeedJudge(survey).judge(thresholds);
}

}  // namespace fabscope::diagnose
