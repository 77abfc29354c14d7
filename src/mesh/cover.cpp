// Each rank in turn takes, of a few partners drawn at random, the one whose path adds most.
#include <algorithm>

#include "base/hash.h"
#include "mesh/schedule.h"

namespace fabscope::mesh {
namespace {

using topology::Hop;

/// Of each cable in each direction: enough for a fault that spoils most tests to stand out of the noise.
constexpr std::size_t kCrossings = 6;
/// A test takes one of a group's parallel cables at random, so a bad one's results are diluted by the rest.
constexpr std::size_t kCrossingsInAGroup = 15;
constexpr std::size_t kPartnersTried = 10;
constexpr std::size_t kMaxRounds = 64;

/// The crossings that each hop still needs, and the hops that the pairs so far cannot tell apart.
class CoverageNeeds {
 public:
  explicit CoverageNeeds(const topology::Paths& paths)
      : class_of_(2 * paths.links().size()), class_sizes_{class_of_.size()} {
    for (const topology::Paths::Link& link : paths.links()) {
      const std::size_t cables = link.cables.size();
      crossings_.insert(crossings_.end(), 2, cables > 1 ? kCrossingsInAGroup * cables : kCrossings);
    }
  }

  /// The crossings that this path would give, and the classes of hops that it would split.
  std::size_t gain(std::vector<Hop>& hops) const {
    std::size_t total = 0;
    for (const Hop hop : hops) total += crossings_[hop] > 0 ? 1U : 0U;
    each_split(hops, [&](std::span<const Hop> /*part*/) { ++total; });
    return total;
  }

  void take(std::vector<Hop>& hops) {
    for (const Hop hop : hops) crossings_[hop] -= crossings_[hop] > 0 ? 1U : 0U;
    each_split(hops, [&](std::span<const Hop> part) {
      class_sizes_[class_of_[part.front()]] -= part.size();
      for (const Hop hop : part) class_of_[hop] = class_sizes_.size();
      class_sizes_.push_back(part.size());
    });
  }

 private:
  void each_split(std::vector<Hop>& hops, const auto& visit) const {
    std::ranges::sort(hops, {}, [&](Hop hop) { return std::pair(class_of_[hop], hop); });
    hops.erase(std::ranges::unique(hops).begin(), hops.end());
    for (auto first = hops.begin(), end = first; first != hops.end(); first = end) {
      end = std::find_if(first, hops.end(), [&](Hop hop) { return class_of_[hop] != class_of_[*first]; });
      if (static_cast<std::size_t>(end - first) < class_sizes_[class_of_[*first]])
        visit(std::span(first, end));
    }
  }

  std::vector<std::size_t> crossings_;  ///< by hop
  /// By hop. Hops that the same pairs have crossed form a class, since no result could tell them apart.
  std::vector<std::size_t> class_of_;
  std::vector<std::size_t> class_sizes_;
};

class CoverPlanner {
 public:
  CoverPlanner(const topology::Paths& paths, Ranks ranks)
      : paths_(paths), needs_(paths), order_(ranks.begin(), ranks.end()), is_free_(paths.rank_count()) {}

  Round next() {
    const std::uint64_t shuffle = ++draws_;
    std::ranges::sort(order_, {}, [&](std::uint32_t rank) { return mix(rank, shuffle); });
    for (const std::uint32_t rank : order_) is_free_[rank] = true;
    Round round;
    for (const std::uint32_t rank : order_) {
      const auto partner = is_free_[rank] ? best_partner(rank) : std::nullopt;
      if (!partner) continue;
      round.emplace_back(std::minmax(rank, *partner));
      is_free_[rank] = is_free_[*partner] = false;
      trace_pair(rank, *partner);
      needs_.take(hops_);
    }
    return round;
  }

 private:
  bool trace_pair(std::uint32_t one, std::uint32_t other) {
    hops_.clear();
    return paths_.round_trip(one, other, hops_).exists;
  }

  std::optional<std::uint32_t> best_partner(std::uint32_t rank) {
    std::optional<std::uint32_t> best;
    std::size_t best_gain = 0;
    for (std::size_t draw = 0, tried = 0; draw < 8 * kPartnersTried && tried < kPartnersTried; ++draw) {
      const std::uint32_t other = paths_.partner(rank, ++draws_);
      if (!is_free_[other] || paths_.link_of(other) == paths_.link_of(rank) || !trace_pair(rank, other))
        continue;
      ++tried;
      if (const std::size_t gain = needs_.gain(hops_); gain > best_gain) {
        best_gain = gain;
        best = other;
      }
    }
    return best;
  }

  const topology::Paths& paths_;
  CoverageNeeds needs_;
  std::vector<std::uint32_t> order_;
  std::vector<bool> is_free_;
  std::vector<Hop> hops_;
  std::uint64_t draws_ = 0;
};

}  // namespace

Schedule cover(const topology::Paths& paths, Ranks ranks) {
  // In a small fabric a round is few draws, which may all miss the pair that is still wanted.
  const std::size_t max_idle_rounds = 1 + (512 / (ranks.size() + 1));
  CoverPlanner planner(paths, ranks);
  Schedule schedule;
  for (std::size_t idle = 0; idle < max_idle_rounds && schedule.size() < kMaxRounds;) {
    Round round = planner.next();
    idle = round.empty() ? idle + 1 : 0;
    if (!round.empty()) schedule.push_back(std::move(round));
  }
  return schedule;
}

}  // namespace fabscope::mesh
