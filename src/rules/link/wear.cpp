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
  const bool has_one_host =
      std::ranges::all_of(members, [&](const Symptom* member) { return member->host == note.host; });
  std::set<std::pair<const model::Host*, std::string_view>> links;
  for (const Symptom* member : ranked) {
    for (const model::Observation& seen : member->evidence) {
      if (note.evidence.size() < kMaxObservations) note.evidence.push_back(seen);
    }
    if (!links.emplace(member->host, member->summary).second) continue;
    note.cables.insert(note.cables.end(), member->cables.begin(), member->cables.end());
    note.ports.insert(note.ports.end(), member->ports.begin(), member->ports.end());
  }
  const Symptom& worst = *ranked.front();
  std::string name = worst.summary;
  if (!has_one_host && worst.host != nullptr) name += " of " + worst.host->name.value_or(worst.host->source);
  if (!has_one_host) note.host = nullptr;
  note.adapter = nullptr;
  note.id = note.group;
  note.summary = links.size() == 1
                     ? name + " shows wear"
                     : fmt::format("{} show wear; the worst is {}", counted(links.size(), "link"), name);
}

}  // namespace

Symptom wear_of(const std::string& link, double share_of_limit, Symptom blank) {
  Symptom note =
      symptom_of(Kind::link_wear, Fault::wear, Severity::info, Certainty::likely, std::move(blank));
  // Until it is ranked it keeps its own id, since the same id on two hosts means two views of one.
  note.group = "link-wear/ranking";
  note.explains_as_note = true;
  note.weight = share_of_limit;
  note.summary = link;
  note.action = "Nothing now. At the next maintenance, clean and reseat them, the worst first.";
  note.finish = rank_worn_links;
  return note;
}

}  // namespace fabscope::rules
