#include <set>

#include "base/text/units.h"
#include "page/sections.h"
#include "page/tiers.h"

namespace fabscope::page {
namespace {

std::set<std::size_t> findings_in(const TopologyDiagram& diagram) {
  std::set<std::size_t> findings;
  for (const TopologyDiagram::Node& node : diagram.nodes)
    findings.insert(node.findings.begin(), node.findings.end());
  for (const TopologyDiagram::Link& link : diagram.links) {
    if (link.finding) findings.insert(*link.finding);
  }
  return findings;
}

Html cable_legend(const TopologyDiagram& diagram, Detail detail) {
  Html items;
  const auto add = [&](std::string_view css_class, std::string_view meaning) {
    items.add(
        R"(<li><svg viewBox="0 0 28 12" aria-hidden="true"><path class="{}" d="M0 6H28"/></svg>{}</li>)",
        css_class, meaning);
  };
  if (detail != Detail::as_bands) add("sound", "no fault found");
  if (std::ranges::any_of(diagram.links,
                          [](const TopologyDiagram::Link& link) { return link.finding && !link.is_absent; }))
    add("blamed warning", "in the finding with that number");
  if (std::ranges::any_of(diagram.links, &TopologyDiagram::Link::is_absent))
    add("blamed warning absent", "should be there, and is not");
  return items.empty() ? items : Html::of(R"(<ul class="legend">{}</ul>)", items);
}

}  // namespace

Html fabric_section(const Contents& contents, FigureLinks& links) {
  constexpr std::size_t kMaxNeighbourhoods = 12;
  const model::Evidence& evidence = contents.evidence;
  const model::Verdict& verdict = contents.verdict;
  if (!evidence.fabric || evidence.fabric->nodes.empty()) return {};
  const TopologyDiagram diagram = diagram_of(
      *evidence.fabric, evidence.baseline ? &*evidence.baseline : nullptr, shown_findings(verdict));
  const TierDrawing whole =
      draw_tiers(diagram, verdict, "The fabric by tiers, with its hosts at the bottom", 104);
  Html out = Html::of("<figure>{}{}</figure>\n", whole.svg, cable_legend(diagram, whole.detail));

  const std::set<std::size_t> findings = findings_in(diagram);
  for (std::size_t drawn = 0; const std::size_t finding : findings) {
    if (whole.detail == Detail::named || drawn++ >= kMaxNeighbourhoods) {
      links.add(finding, "fabric", "Fabric");
      continue;
    }
    const std::string anchor = fmt::format("near-{}", finding + 1);
    links.add(finding, anchor, "Neighbourhood");
    out.add("<figure id=\"{}\"><figcaption>{} Around <b>{}</b></figcaption>{}</figure>\n", anchor,
            badge(verdict, finding), name_of(verdict.findings[finding].kind),
            draw_tiers(diagram.around(finding), verdict,
                       fmt::format("The nodes around finding {}", finding + 1), 76)
                .svg);
  }
  if (whole.detail != Detail::named && findings.size() > kMaxNeighbourhoods)
    out.add(R"(<p class="muted">Only the worst {} of {} have their neighbourhood drawn.</p>)",
            kMaxNeighbourhoods, counted(findings.size(), "finding"));
  return out;
}

}  // namespace fabscope::page
