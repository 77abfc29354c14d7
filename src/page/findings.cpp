#include "base/text/units.h"
#include "page/folded_list.h"
#include "page/plot.h"
#include "page/sections.h"
#include "report/fabric/fabric.h"
#include "report/verdict/summary.h"

namespace fabscope::page {
namespace {

using model::Finding;

Html port_markup(const model::NamedPort& port) {
  Html out = Html::of(R"(<span class="end"><b>{}</b>)", port.text());
  if (port.guid) out.add(" <code>{}</code>", port.guid.text());
  return out.add("</span>");
}

Html cable_markup(const model::Cable& cable) {
  std::string details = report::cable_details(cable);
  if (const auto& made = cable.identity; made && !(made->vendor + made->part_number).empty())
    details += fmt::format("{}{} {}", details.empty() ? "" : ", ", made->vendor, made->part_number);
  return Html::of(R"(<span class="cable">{} {} <span class="muted">{}</span></span>)",
                  port_markup(cable.ends[0]), port_markup(cable.ends[1]), details);
}

std::string host_names(const std::vector<std::string>& hosts) {
  const auto named = std::span(hosts).first(std::min(hosts.size(), kMaxItems));
  return fmt::format(
      "{}{}", fmt::join(named, ", "),
      named.size() < hosts.size() ? fmt::format(" and {} more", grouped(hosts.size() - named.size())) : "");
}

/// A command that it quotes is set as one.
Html action_markup(std::string_view action) {
  const std::size_t start = action.find("'fabscope ");
  const std::size_t end = start == std::string_view::npos ? start : action.find('\'', start + 1);
  if (end == std::string_view::npos) return Html::of("{}", action);
  return Html::of("{}<kbd>{}</kbd>{}", action.substr(0, start), action.substr(start + 1, end - start - 1),
                  action.substr(end + 1));
}

Html facts_of(const Finding& finding) {
  Html facts = Html::of(R"(<dt>Do</dt><dd class="action">{}</dd>)", action_markup(finding.action));
  facts.add("{}{}", row_of(finding.cables.size() == 1 ? "Cable" : "Cables", finding.cables, cable_markup),
            row_of(finding.ports.size() == 1 ? "Port" : "Ports", finding.ports, port_markup));
  if (!finding.hosts.empty() && finding.cables.size() != 1)
    facts.add("<dt>{}</dt><dd>{}</dd>", finding.hosts.size() == 1 ? "Host" : "Hosts",
              host_names(finding.hosts));
  if (finding.host_pairs) facts.add("<dt>Used by</dt><dd>{}</dd>", counted(*finding.host_pairs, "host pair"));
  return facts.add("{}", row_of("Seen", finding.evidence, [](const model::Observation& seen) {
                     return Html::of(R"({} <span class="source">{}</span>)", seen.text, seen.source);
                   }));
}

Html card(const model::Verdict& verdict, std::size_t index, const FigureLinks& links) {
  const Finding& finding = verdict.findings[index];
  const std::string_view certainty =
      finding.certainty == model::Certainty::one_of ? "one of several causes" : name_of(finding.certainty);
  const std::string period = report::period_text(finding, to_the_second);
  Html foot;
  for (const auto& [anchor, title] : links.of(index)) foot.add(R"(<a href="#{}">{}</a> )", anchor, title);
  Html body = Html::of("<dl>{}</dl><footer>{}<code>{}</code></footer>", facts_of(finding), foot, finding.id);
  if (finding.severity == model::Severity::info)
    body = Html::of("<details><summary>Details</summary>{}</details>", body);
  return Html::of(
      R"(<article id="finding-{0}" class="finding {1}"><p class="tags"><span class="badge {1}">{0}</span> <b class="severity">{2}</b> <b>{3}</b> <span class="muted">{4}{5}</span></p><h3>{6}.</h3>{7}</article>
)",
      index + 1, name_of(finding.severity),
      finding.severity == model::Severity::info ? "note" : name_of(finding.severity), name_of(finding.kind),
      certainty, period.empty() ? "" : " · " + period, finding.summary, body);
}

}  // namespace

Html badge(const model::Verdict& verdict, std::size_t finding) {
  return Html::of(R"(<a class="badge {0}" href="#finding-{1}" aria-label="Finding {1}, {0}">{1}</a>)",
                  name_of(verdict.findings[finding].severity), finding + 1);
}

Html drawn_badge(const model::Verdict& verdict, std::size_t finding, double x, double y,
                 std::string_view title) {
  const model::Severity severity = verdict.findings[finding].severity;
  return Html::of(
      R"svg(<a class="pin {0}" href="#finding-{1}"><title>Finding {1}, {0}: {2}</title><rect x="{3}" y="{4}" width="20" height="20" rx="{5}"/><text x="{6}" y="{7}">{1}</text></a>)svg",
      name_of(severity), finding + 1, title, x - 10, y - 10, severity == model::Severity::critical ? 2 : 10,
      x, y + 4);
}

Html findings_section(const Contents& contents, const FigureLinks& links) {
  const model::Verdict& verdict = contents.verdict;
  if (verdict.findings.empty())
    return Html::of(R"(<p class="panel">None{}.</p>)", verdict.status == model::Status::unknown
                                                           ? ", but evidence is missing"
                                                           : " in what was examined");
  Html out;
  for (std::size_t index = 0; index < shown_findings(verdict).size(); ++index)
    out.add("{}", card(verdict, index, links));
  if (verdict.findings.size() > kMaxFindings)
    out.add(R"(<p class="panel">And {} more, none worse than these. --json lists them.</p>)",
            grouped(verdict.findings.size() - kMaxFindings));
  return out;
}

}  // namespace fabscope::page
