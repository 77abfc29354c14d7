// A noisy-OR model: a trial passes only if neither background noise nor any fault on its path makes it fail.
// The search adds the cause that raises the likelihood most, for as long as the gain exceeds that cause's
// cost, and then tries to do without each.
#include "rules/mesh/explain.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <queue>

namespace fabscope::rules {
namespace {

/// The background failure rate is at least one trial of the mesh, or in a small mesh one in a thousand.
constexpr double kSmallBackground = 1e-3;
/// No cause is taken to fail every trial, so that one good result does not rule it out.
constexpr double kGreatestChance = 0.99;
/// Good trials added to the background's count, so that noise alone does not explain a small mesh.
constexpr std::uint32_t kBackgroundPrior = 20;
/// A rival is at most 100 times less likely.
constexpr double kRivalMargin = 4.6;
/// Neighbours have at least one in so many bad trials in common, of whichever has fewer.
constexpr std::size_t kNeighbourShare = 20;
constexpr int kMaxPasses = 5;

class CauseSearch {
 public:
  CauseSearch(std::span<const Suspect> suspects, std::uint32_t bad_trials, std::uint32_t good_trials)
      : suspects_(suspects),
        everywhere_{std::vector<std::uint32_t>(bad_trials), good_trials + kBackgroundPrior},
        least_background_(std::min(kSmallBackground, 1.0 / (bad_trials + everywhere_.good))),
        passing_(bad_trials, 1 - least_background_),
        chances_(suspects.size() + 1),
        candidates_of_(bad_trials) {
    std::iota(everywhere_.bad.begin(), everywhere_.bad.end(), 0);
    for (std::uint32_t index = 0; index < suspects.size(); ++index) {
      if (!has_enough_bad_trials(suspects[index], kRivalMargin)) continue;
      candidates_.push_back(index);
      for (const std::uint32_t trial : suspects[index].bad) candidates_of_[trial].push_back(index);
    }
  }

  /// Among few hosts, faults spoil so many trials that a background fitted first would hide them. Among many,
  /// noise fitted last would be taken for hundreds of faults. False if that is what happened.
  bool run(bool background_first) {
    constexpr std::size_t kMaxInQuiet = 200;
    if (background_first) refit(background());
    for (int pass = 0; pass < kMaxPasses; ++pass) {
      const std::vector<std::uint32_t> before = chosen();
      const std::size_t most = background_first ? SIZE_MAX : kMaxInQuiet;
      if (add_greedily(candidates_, most).size() == most) return false;
      for (int sweep = 0; sweep < 3; ++sweep) {
        refit(background());
        for (const std::uint32_t cause : chosen()) refit(cause);
      }
      for (const std::uint32_t cause : chosen()) reconsider(cause);
      if (chosen() == before) break;
    }
    return true;
  }

  [[nodiscard]] double score() const {
    double total = 0;
    for (const double passing : passing_) total += std::log1p(-passing);
    for (std::uint32_t index = 0; index < chances_.size(); ++index) {
      if (chances_[index] > 0) total += (at(index).good * std::log1p(-chances_[index])) - at(index).cost;
    }
    return total;
  }

  std::vector<Suspicion> conclude() {
    std::vector<Suspicion> blamed;
    for (const std::uint32_t cause : chosen()) {
      const double chance = chances_[cause];
      set(cause, 0);
      const double enough = fit(cause).worth - kRivalMargin;
      std::vector<std::pair<double, std::uint32_t>> rivals;
      for (const std::uint32_t other : neighbours(cause)) {
        if (const double worth = fit(other).worth; worth >= enough) rivals.emplace_back(-worth, other);
      }
      set(cause, chance);
      std::ranges::sort(rivals);
      Suspicion& found = blamed.emplace_back(Suspicion{cause});
      for (const auto& rival : rivals) found.rivals.push_back(rival.second);
    }
    return blamed;
  }

 private:
  struct Fit {
    double chance = 0;
    /// What it adds to the logarithm of the likelihood, less its cost.
    double worth = 0;
  };

  /// So that it takes two or three bad trials to blame anything, however many good ones there are elsewhere.
  static bool has_enough_bad_trials(const Suspect& suspect, double margin) {
    return static_cast<double>(suspect.bad.size()) * -std::log(kSmallBackground) > suspect.cost - margin;
  }

  [[nodiscard]] std::uint32_t background() const { return static_cast<std::uint32_t>(suspects_.size()); }
  [[nodiscard]] const Suspect& at(std::uint32_t index) const {
    return index == background() ? everywhere_ : suspects_[index];
  }

  [[nodiscard]] std::vector<std::uint32_t> chosen() const {
    std::vector<std::uint32_t> causes;
    std::ranges::copy_if(candidates_, std::back_inserter(causes),
                         [&](std::uint32_t index) { return chances_[index] > 0; });
    return causes;
  }

  /// Those not yet blamed that could stand in for it, or for a part of it. In a mesh of all pairs any two
  /// share a trial, and weighing each against each would take the cube of the hosts.
  [[nodiscard]] std::vector<std::uint32_t> neighbours(std::uint32_t cause) const {
    std::vector<std::uint32_t> others;
    for (const std::uint32_t trial : at(cause).bad) {
      std::ranges::copy_if(candidates_of_[trial], std::back_inserter(others),
                           [&](std::uint32_t other) { return other != cause && chances_[other] == 0; });
    }
    std::ranges::sort(others);
    std::vector<std::uint32_t> close;
    for (auto run = others.begin(); run != others.end();) {
      const auto end = std::upper_bound(run, others.end(), *run);
      const std::size_t fewer = std::min(at(cause).bad.size(), at(*run).bad.size());
      if (static_cast<std::size_t>(end - run) * kNeighbourShare >= fewer) close.push_back(*run);
      run = end;
    }
    return close;
  }

  /// For one that is not blamed now. The likelihood has one peak, which bisection finds.
  [[nodiscard]] Fit fit(std::uint32_t index) const {
    constexpr int kHalvings = 14;
    const Suspect& suspect = at(index);
    double low = std::max(suspect.least_chance, least_background_ / 100);
    double high = kGreatestChance;
    for (int step = 0; step < kHalvings; ++step) {
      const double middle = std::sqrt(low * high);
      double odds = 0;
      for (const std::uint32_t trial : suspect.bad) {
        const double passing = passing_[trial] * (1 - middle);
        odds += passing / (1 - passing);
      }
      (odds > suspect.good ? low : high) = middle;
    }
    Fit best{low, (suspect.good * std::log1p(-low)) - suspect.cost};
    for (const std::uint32_t trial : suspect.bad)
      best.worth += std::log((1 - (passing_[trial] * (1 - low))) / (1 - passing_[trial]));
    return best;
  }

  void set(std::uint32_t index, double chance) {
    const double factor = (1 - chance) / (1 - chances_[index]);
    for (const std::uint32_t trial : at(index).bad) passing_[trial] *= factor;
    chances_[index] = chance;
  }

  void refit(std::uint32_t index) {
    set(index, 0);
    set(index, fit(index).chance);
  }

  /// Gives what it added, each with its worth. A suspect's worth only falls as others are blamed, so one that
  /// is still the best when it is worked out again is the best of all.
  std::vector<std::pair<double, std::uint32_t>> add_greedily(std::span<const std::uint32_t> choices,
                                                             std::size_t most = SIZE_MAX) {
    std::priority_queue<std::pair<double, std::uint32_t>> queue;
    for (const std::uint32_t index : choices) {
      if (chances_[index] == 0 && has_enough_bad_trials(at(index), 0)) queue.emplace(fit(index).worth, index);
    }
    std::vector<std::pair<double, std::uint32_t>> added;
    while (!queue.empty() && queue.top().first > 0 && added.size() < most) {
      const std::uint32_t index = queue.top().second;
      queue.pop();
      const Fit now = fit(index);
      if (now.worth <= 0) continue;
      if (!queue.empty() && now.worth < queue.top().first) {
        queue.emplace(now.worth, index);
        continue;
      }
      set(index, now.chance);
      added.emplace_back(now.worth, index);
    }
    return added;
  }

  /// Keeps it only if nothing, one other or several others would not do better.
  void reconsider(std::uint32_t cause) {
    constexpr double kRounding = 1e-6;
    set(cause, 0);
    const Fit own = fit(cause);
    const auto others = add_greedily(neighbours(cause));
    double worth = 0;
    for (const auto& other : others) worth += other.first;
    if (worth > own.worth + kRounding) return;
    for (const auto& other : others) set(other.second, 0);
    set(cause, own.chance);
  }

  std::span<const Suspect> suspects_;
  Suspect everywhere_;
  double least_background_;
  std::vector<double> passing_;  ///< by bad trial: the chance that it would have passed
  std::vector<double> chances_;  ///< by suspect, and then the background; zero unless blamed
  std::vector<std::uint32_t> candidates_;
  std::vector<std::vector<std::uint32_t>> candidates_of_;  ///< by bad trial
};

}  // namespace

std::vector<Suspicion> explain(std::span<const Suspect> suspects, std::uint32_t bad_trials,
                               std::uint32_t good_trials) {
  CauseSearch in_noise(suspects, bad_trials, good_trials);
  CauseSearch in_quiet = in_noise;
  in_noise.run(true);
  return (in_quiet.run(false) && in_quiet.score() > in_noise.score() ? in_quiet : in_noise).conclude();
}

}  // namespace fabscope::rules
