#include "base/units.h"
#include "page/plot.h"
#include "page/sections.h"
#include "report/fabric.h"

namespace fabscope::page {
namespace {

using evidence::Finding;

/// Of one finding's cables, ports, hosts or pieces of evidence.
constexpr std::size_t kMostItems = 50;
constexpr std::size_t kItemsInView = 3;

/// The first few, and the rest folded away.
template <typename Item, typename Show>
Html row_of(std::string_view title, const std::vector<Item>& items, Show show) {
  if (items.empty()) return {};
  const std::size_t in_view = items.size() == kItemsInView + 1 ? items.size() : kItemsInView;
  Html open;
  Html folded;
  for (std::size_t index = 0; index < std::min(items.size(), kMostItems); ++index)
    (index < in_view ? open : folded).add("<li>{}</li>", show(items[index]));
  if (items.size() > kMostItems)
    folded.add("<li>and {} more, which --json lists</li>", grouped(items.size() - kMostItems));
  if (!folded.empty())
    folded = Html::of("<details><summary>{} more</summary><ul>{}</ul></details>",
                      grouped(items.size() - in_view), folded);
  return Html::of("<dt>{}</dt><dd><ul>{}</ul>{}</dd>", title, open, folded);
}

Html port_markup(const evidence::NamedPort& port) {
  Html out = Html::of(R"(<span class="end"><b>{}</b>)", port.text());
  if (port.guid) out.add(" <code>{}</code>", port.guid.text());
  return out.add("</span>");
}

Html cable_markup(const evidence::Cable& cable) {
  std::string details = report::cable_details(cable);
  if (const auto& made = cable.identity; made && !(made->vendor + made->part_number).empty())
    details += fmt::format("{}{} {}", details.empty() ? "" : ", ", made->vendor, made->part_number);
  return Html::of(R"(<span class="cable">{} {} <span class="muted">{}</span></span>)",
                  port_markup(cable.ends[0]), port_markup(cable.ends[1]), details);
}

std::string host_names(const std::vector<std::string>& hosts) {
  const auto named = std::span(hosts).first(std::min(hosts.size(), kMostItems));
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
  return facts.add("{}", row_of("Seen", finding.evidence, [](const evidence::Observation& seen) {
                     return Html::of(R"({} <span class="source">{}</span>)", seen.text, seen.source);
                   }));
}

Html card(const evidence::Verdict& verdict, std::size_t index, const FigureLinks& links) {
  const Finding& finding = verdict.findings[index];
  const std::string_view certainty =
      finding.certainty == evidence::Certainty::one_of ? "one of several causes" : name_of(finding.certainty);
  Html foot;
  for (const auto& [anchor, title] : links.of(index)) foot.add(R"(<a href="#{}">{}</a> )", anchor, title);
  Html body = Html::of("<dl>{}</dl><footer>{}<code>{}</code></footer>", facts_of(finding), foot, finding.id);
  if (finding.severity == evidence::Severity::info)
    body = Html::of("<details><summary>Details</summary>{}</details>", body);
  return Html::of(
      R"(<article id="finding-{0}" class="finding {1}"><p class="tags"><span class="badge {1}">{0}</span> <b class="severity">{2}</b> <b>{3}</b> <span class="muted">{4}{5}</span></p><h3>{6}.</h3>{7}</article>
)",
      index + 1, name_of(finding.severity),
      finding.severity == evidence::Severity::info ? "note" : name_of(finding.severity),
      name_of(finding.kind), certainty, finding.since ? " · since " + to_the_second(*finding.since) : "",
      finding.summary, body);
}

}  // namespace

Html badge(const evidence::Verdict& verdict, std::size_t finding) {
  return Html::of(R"(<a class="badge {0}" href="#finding-{1}" aria-label="Finding {1}, {0}">{1}</a>)",
                  name_of(verdict.findings[finding].severity), finding + 1);
}

Html drawn_badge(const evidence::Verdict& verdict, std::size_t finding, double x, double y,
                 std::string_view title) {
  const evidence::Severity severity = verdict.findings[finding].severity;
  return Html::of(
      R"svg(<a class="pin {0}" href="#finding-{1}"><title>Finding {1}, {0}: {2}</title><rect x="{3}" y="{4}" width="20" height="20" rx="{5}"/><text x="{6}" y="{7}">{1}</text></a>)svg",
      name_of(severity), finding + 1, title, x - 10, y - 10,
      severity == evidence::Severity::critical ? 2 : 10, x, y + 4);
}

Html findings_section(const Contents& contents, const FigureLinks& links) {
  const evidence::Verdict& verdict = contents.verdict;
  if (verdict.findings.empty())
    return Html::of(R"(<p class="panel">None{}.</p>)", verdict.status == evidence::Status::unknown
                                                           ? ", but evidence is missing"
                                                           : " in what was examined");
  Html out;
  for (std::size_t index = 0; index < shown_findings(verdict).size(); ++index)
    out.add("{}", card(verdict, index, links));
  if (verdict.findings.size() > kMostFindings)
    out.add(R"(<p class="panel">And {} more, none worse than these. --json lists them.</p>)",
            grouped(verdict.findings.size() - kMostFindings));
  return out;
}

Html coverage_section(const Contents& contents) {
  const evidence::Evidence& evidence = contents.evidence;
  const evidence::Coverage& coverage = contents.verdict.coverage;
  std::vector<std::string> sources;
  for (const auto& [fabric, what] :
       {std::pair(&evidence.fabric, "fabric"), {&evidence.baseline, "baseline"}}) {
    if (!*fabric) continue;
    for (const evidence::Subnet& subnet : (*fabric)->subnets)
      sources.push_back(fmt::format("{}: {}{}", subnet.source, what,
                                    subnet.seen_at ? " of " + to_the_second(*subnet.seen_at) : ""));
  }
  for (const evidence::History& history : evidence.histories)
    sources.push_back(fmt::format("{}: history from {} to {}", history.source, to_the_second(history.first),
                                  to_the_second(history.last)));
  for (const evidence::Mesh& mesh : evidence.meshes)
    sources.push_back(fmt::format("{}: {} tests of {}", mesh.source,
                                  mesh.is_modelled ? "modelled" : "measured", to_the_second(mesh.started)));
  for (const evidence::Capture& capture : evidence.captures)
    sources.push_back(fmt::format("{}: capture from {} to {}", capture.name(),
                                  to_the_second(capture.first_seen), to_the_second(capture.last_seen)));
  for (const evidence::Host& host : evidence.hosts)
    sources.push_back(fmt::format("{}: the adapters of {}", host.source, host.name.value_or("one host")));

  std::vector<std::string> amounts;
  for (auto [what, count] : std::vector<std::pair<std::string, std::uint64_t>>(coverage.examined.begin(),
                                                                               coverage.examined.end())) {
    std::ranges::replace(what, '_', ' ');
    amounts.push_back(fmt::format("{}: {}", what, grouped(count)));
  }
  std::vector<std::string> gaps = coverage.doubts;
  for (const evidence::SkippedCheck& skipped : coverage.skipped)
    gaps.push_back(skipped.check + ": " + skipped.reason);

  const auto plain = [](const std::string& text) { return text; };
  Html rows = row_of("Sources", sources, plain);
  if (!amounts.empty()) rows.add("<dt>Examined</dt><dd>{}</dd>", fmt::format("{}", fmt::join(amounts, "; ")));
  rows.add("{}{}{}{}", row_of("Not checked", gaps, plain),
           row_of("Silent", coverage.silent,
                  [](const evidence::SilentNode& silent) {
                    return fmt::format("the {} of {}: {}", name_of(silent.subject),
                                       silent.via.value_or(silent.port).text(), silent.reason);
                  }),
           row_of("Ignored", contents.verdict.ignored,
                  [](const auto& entry) {
                    return fmt::format("{}, until {}: {}", entry.first.id,
                                       to_the_second(entry.second.expires), entry.second.reason);
                  }),
           row_of("Remarks", coverage.warnings, plain));
  return Html::of(R"(<dl class="panel">{}</dl>)", rows);
}

}  // namespace fabscope::page
