#include "rules/mesh/fixed_routes.h"

#include <algorithm>
#include <set>

#include "base/text/units.h"

namespace fabscope::rules {
namespace {

/// Of the host's trials that cross the group, at least this share must be bad.
constexpr double kMinBadShareInGroup = 0.8;
/// The probability that a fault of the host itself would show only in those trials.
constexpr double kMaxCoincidence = 1e-3;

struct GroupCrossings {
  std::uint32_t all = 0;
  std::uint32_t bad = 0;
};

/// The groups of parallel cables that account for which of a host's trials are bad.
std::vector<Place> groups_explaining(const Survey& survey, std::span<const Trial> trials) {
  std::map<std::uint32_t, GroupCrossings> by_group;
  for (const Trial& trial : trials) {
    std::set<std::uint32_t> groups;
    for (const topology::Hop hop : trial.hops) {
      if (survey.paths.links()[hop / 2].cables.size() > 1) groups.insert(hop / 2);
    }
    for (const std::uint32_t group : groups) {
      ++by_group[group].all;
      by_group[group].bad += trial.is_bad ? 1 : 0;
    }
  }
  const auto bad = static_cast<std::uint32_t>(std::ranges::count_if(trials, &Trial::is_bad));
  std::vector<Place> places;
  for (const auto& [group, crossings] : by_group) {
    if (crossings.bad < bad || share(crossings.bad, crossings.all) < kMinBadShareInGroup) continue;
    double coincidence = 1;
    for (std::uint32_t drawn = 0; drawn < bad; ++drawn)
      coincidence *= share(crossings.all - drawn, trials.size() - drawn);
    if (coincidence < kMaxCoincidence) places.push_back({.index = group});
  }
  return places;
}

bool has_link(const std::vector<Place>& places, const Place& link) {
  return link.type == Place::Type::link && std::ranges::any_of(places, [&](const Place& place) {
           return place.type == Place::Type::link && place.index == link.index;
         });
}

/// Adds `found` to the culprit that may be in the same group, which is then among the places that both name.
void add_or_merge(Culprit found, std::vector<Culprit>& culprits) {
  const auto is_in_found = [&](const Place& place) { return has_link(found.places, place); };
  const auto same = std::ranges::find_if(
      culprits, [&](const Culprit& other) { return std::ranges::any_of(other.places, is_in_found); });
  if (same == culprits.end()) return culprits.push_back(std::move(found));
  std::erase_if(same->places, std::not_fn(is_in_found));
  same->trials.insert(same->trials.end(), found.trials.begin(), found.trials.end());
}

}  // namespace

void blame_groups_on_fixed_routes(const Survey& survey, std::vector<Culprit>& culprits) {
  if (survey.paths.knowledge() != topology::Paths::Knowledge::topology) return;
  std::vector<Culprit> moved;
  std::erase_if(culprits, [&](const Culprit& culprit) {
    const Place& best = culprit.places.front();
    if (best.type != Place::Type::link || !survey.paths.links()[best.index].rank) return false;
    Culprit group{groups_explaining(survey, culprit.trials)};
    if (group.places.empty()) return false;
    std::ranges::copy_if(culprit.trials, std::back_inserter(group.trials), [&](const Trial& trial) {
      return std::ranges::any_of(trial.hops,
                                 [&](topology::Hop hop) { return hop / 2 == group.places.front().index; });
    });
    moved.push_back(std::move(group));
    return true;
  });
  for (Culprit& group : moved) add_or_merge(std::move(group), culprits);
}

}  // namespace fabscope::rules
