#include <set>

#include "base/units.h"
#include "page/sections.h"
#include "page/tiers.h"

namespace fabscope::page {
namespace {

std::set<std::size_t> findings_in(const Sketch& sketch) {
  std::set<std::size_t> findings;
  for (const Sketch::Node& node : sketch.nodes) findings.insert(node.findings.begin(), node.findings.end());
  for (const Sketch::Link& link : sketch.links) {
    if (link.finding) findings.insert(*link.finding);
  }
  return findings;
}

Html cable_legend(const Sketch& sketch, Detail detail) {
  Html items;
  const auto add = [&](std::string_view look, std::string_view meaning) {
    items.add(
        R"(<li><svg viewBox="0 0 28 12" aria-hidden="true"><path class="{}" d="M0 6H28"/></svg>{}</li>)",
        look, meaning);
  };
  if (detail != Detail::as_bands) add("sound", "no fault found");
  if (std::ranges::any_of(sketch.links,
                          [](const Sketch::Link& link) { return link.finding && !link.is_absent; }))
    add("blamed warning", "in the finding with that number");
  if (std::ranges::any_of(sketch.links, &Sketch::Link::is_absent))
    add("blamed warning absent", "should be there, and is not");
  return items.empty() ? items : Html::of(R"(<ul class="legend">{}</ul>)", items);
}

}  // namespace

Html fabric_section(const Contents& contents, FigureLinks& links) {
  constexpr std::size_t kMostNeighbourhoods = 12;
  const evidence::Evidence& evidence = contents.evidence;
  const evidence::Verdict& verdict = contents.verdict;
  if (!evidence.fabric || evidence.fabric->nodes.empty()) return {};
  const Sketch sketch =
      sketch_of(*evidence.fabric, evidence.baseline ? &*evidence.baseline : nullptr, shown_findings(verdict));
  const TierDrawing whole =
      draw_tiers(sketch, verdict, "The fabric by tiers, with its hosts at the bottom", 104);
  Html out = Html::of("<figure>{}{}</figure>\n", whole.svg, cable_legend(sketch, whole.detail));

  const std::set<std::size_t> findings = findings_in(sketch);
  for (std::size_t drawn = 0; const std::size_t finding : findings) {
    if (whole.detail == Detail::named || drawn++ >= kMostNeighbourhoods) {
      links.add(finding, "fabric", "Fabric");
      continue;
    }
    const std::string anchor = fmt::format("near-{}", finding + 1);
    links.add(finding, anchor, "Neighbourhood");
    out.add("<figure id=\"{}\"><figcaption>{} Around <b>{}</b></figcaption>{}</figure>\n", anchor,
            badge(verdict, finding), name_of(verdict.findings[finding].kind),
            draw_tiers(sketch.around(finding), verdict,
                       fmt::format("The nodes around finding {}", finding + 1), 76)
                .svg);
  }
  if (whole.detail != Detail::named && findings.size() > kMostNeighbourhoods)
    out.add(R"(<p class="muted">Only the worst {} of {} have their neighbourhood drawn.</p>)",
            kMostNeighbourhoods, counted(findings.size(), "finding"));
  return out;
}

}  // namespace fabscope::page
