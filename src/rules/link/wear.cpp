#include "rules/link/wear.h"

#include <set>

#include "base/text/units.h"

namespace fabscope::rules {
namespace {

/// Each member's `summary` is the name of its link, which may be worn in several ways.
void rank_worn_links(Symptom& note, Symptom::Members members) {
  std::vector<const Symptom*> ranked(members.begin(), members.end());
  std::ranges::stable_sort(ranked, std::greater(), &Symptom::weight);
  note.cables.clear();
  note.ports.clear();
  note.evidence.clear();
  std::vector<std::string> names;
  std::set<std::string_view> seen;
  for (const Symptom* member : ranked) {
    if (note.evidence.size() < kMaxObservations)
      note.evidence.insert(note.evidence.end(), member->evidence.begin(), member->evidence.end());
    if (!seen.insert(member->summary).second) continue;
    names.push_back(member->summary);
    note.cables.insert(note.cables.end(), member->cables.begin(), member->cables.end());
    note.ports.insert(note.ports.end(), member->ports.begin(), member->ports.end());
  }
  if (std::ranges::any_of(members, [&](const Symptom* member) { return member->host != note.host; }))
    note.host = nullptr;
  note.adapter = nullptr;
  note.summary = names.size() == 1 ? fmt::format("{} is within its limits, and shows wear", names.front())
                                   : fmt::format("{} are within their limits, and show wear; the worst is {}",
                                                 counted(names.size(), "link"), names.front());
}

}  // namespace

Symptom wear_of(const std::string& link, double share_of_limit, Symptom blank) {
  Symptom note =
      symptom_of(Kind::link_wear, Fault::link_detail, Severity::info, Certainty::likely, std::move(blank));
  note.group = note.id = "link-wear/ranking";
  note.weight = share_of_limit;
  note.summary = link;
  note.action = "Nothing now. At the next maintenance, clean and reseat them, the worst first.";
  note.finish = rank_worn_links;
  return note;
}

}  // namespace fabscope::rules
