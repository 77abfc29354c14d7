#include "page/page.h"

#include <set>

#include "base/text/units.h"
#include "page/plot.h"
#include "page/sections.h"
#include "report/verdict/summary.h"

namespace fabscope::page {
namespace {

Html style_sheet() {
  return Html::of(
#include "style_sheet.inc"
  );
}

Html scope(const model::Coverage& coverage) {
  Html items;
  for (const auto& [count, noun] : report::scope_of(coverage))
    items.add("<li><b>{}</b> {}</li>", grouped(count), noun);
  if (const std::string job = report::job_scope_of(coverage); !job.empty())
    items.add("<li><b>{}</b></li>", job);
  return items.empty() ? items : Html::of(R"(<ul class="scope" aria-label="Examined">{}</ul>)", items);
}

Html jobs(const model::Verdict& verdict) {
  Html out;
  const std::vector<const model::JobVerdict*> shown = report::jobs_to_show(verdict);
  for (const model::JobVerdict* job : shown) {
    out.add("<p><b>{}.</b></p>", report::job_text(*job, verdict));
    if (const auto& open = job->open_question)
      out.add("<p>{}. <code>{}</code></p><p>{}</p>", open->summary, open->evidence, open->action);
  }
  if (shown.size() < verdict.jobs.size())
    out.add("<p>And {}.</p>", counted(verdict.jobs.size() - shown.size(), "more job"));
  return out;
}

/// A verdict is only as good as its evidence, so what it lacks is said beside it.
Html caveat(const model::Coverage& coverage) {
  Html out;
  if (!coverage.doubts.empty())
    out.add(R"(<p class="caveat"><b>Evidence is missing:</b> {}.</p>)", coverage.doubts.front());
  std::set<std::string_view> checks;
  for (const model::SkippedCheck& skipped : coverage.skipped) checks.insert(skipped.check);
  if (!checks.empty())
    out.add(R"(<p class="muted"><a href="#coverage">Not checked in full</a>: {}.</p>)",
            coverage.skipped.size() == 1 ? coverage.skipped.front().reason
                                         : fmt::format("{}", fmt::join(checks, ", ")));
  return out;
}

}  // namespace

std::string render(const Contents& contents) {
  FigureLinks links;
  Html menu = Html::of(R"(<a href="#findings">Findings</a>)");
  Html figures;
  for (const auto& [anchor, title, section] : {std::tuple("fabric", "Fabric", &fabric_section),
                                               {"counters", "Counters over time", &counters_section},
                                               {"mesh", "Tests between hosts", &mesh_section},
                                               {"flows", "Flows", &flows_section}}) {
    const Html body = section(contents, links);
    if (body.empty()) continue;
    menu.add(R"(<a href="#{}">{}</a>)", anchor, title);
    figures.add("<section id=\"{}\"><h2>{}</h2>\n{}</section>\n", anchor, title, body);
  }
  menu.add(R"(<a href="#coverage">Coverage</a>)");

  const model::Verdict& verdict = contents.verdict;
  const std::string headline = report::tally(
      verdict.findings, verdict.status == model::Status::unknown
                            ? "Could not tell"
                            : fmt::format("Nothing wrong{}", report::calm_subject_of(verdict.coverage)));
  return std::string(kDoctype) + Html::of(R"(
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>fabscope: {0}</title>
<style>{1}</style></head>
<body class="{2}"><header>
<p class="muted"><b>fabscope</b> {3} · checked {4}</p>
<h1><span class="status {5}">{5}</span> {0}</h1>
{12}{6}{7}<nav aria-label="Sections">{8}</nav></header>
<main><section id="findings"><h2>Findings</h2>
{9}</section>
<div class="figures">{10}</div>
<section id="coverage"><h2>Coverage</h2>
{11}</section></main></body></html>
)",
                                          headline, style_sheet(), figures.empty() ? "plain" : "illustrated",
                                          contents.version, to_the_second(contents.made),
                                          name_of(verdict.status), scope(verdict.coverage),
                                          caveat(verdict.coverage), menu, findings_section(contents, links),
                                          figures, coverage_section(contents), jobs(verdict))
                                     .text();
}

}  // namespace fabscope::page
