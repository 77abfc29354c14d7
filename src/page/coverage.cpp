#include "page/folded_list.h"
#include "page/plot.h"
#include "page/sections.h"
#include "report/fabric/fabric.h"

namespace fabscope::page {

Html coverage_section(const Contents& contents) {
  const model::Evidence& evidence = contents.evidence;
  const model::Coverage& coverage = contents.verdict.coverage;
  std::vector<std::string> sources;
  for (const auto& [fabric, what] :
       {std::pair(&evidence.fabric, "fabric"), {&evidence.baseline, "baseline"}}) {
    if (!*fabric) continue;
    for (const model::Subnet& subnet : (*fabric)->subnets)
      sources.push_back(fmt::format("{}: {}{}", subnet.source, what,
                                    subnet.seen_at ? " of " + to_the_second(*subnet.seen_at) : ""));
  }
  for (const model::History& history : evidence.histories)
    sources.push_back(fmt::format("{}: history from {} to {}", history.source, to_the_second(history.first),
                                  to_the_second(history.last)));
  for (const model::Mesh& mesh : evidence.meshes)
    sources.push_back(fmt::format("{}: {} tests of {}", mesh.source,
                                  mesh.is_modelled ? "modelled" : "measured",
                                  mesh.date() ? to_the_second(mesh.started) : "no known time"));
  for (const model::Capture& capture : evidence.captures)
    sources.push_back(fmt::format("{}: capture from {} to {}", capture.name(),
                                  to_the_second(capture.first_seen), to_the_second(capture.last_seen)));
  for (const model::Host& host : evidence.hosts)
    sources.push_back(fmt::format("{}: the adapters of {}", host.source, host.name.value_or("one host")));

  std::vector<std::string> amounts;
  for (auto [what, count] : std::vector<std::pair<std::string, std::uint64_t>>(coverage.examined.begin(),
                                                                               coverage.examined.end())) {
    std::ranges::replace(what, '_', ' ');
    amounts.push_back(fmt::format("{}: {}", what, grouped(count)));
  }
  std::vector<std::string> gaps = coverage.doubts;
  for (const model::SkippedCheck& skipped : coverage.skipped)
    gaps.push_back(skipped.check + ": " + skipped.reason);

  const auto plain = [](const std::string& text) { return text; };
  Html rows = row_of("Sources", sources, plain);
  if (!amounts.empty()) rows.add("<dt>Examined</dt><dd>{}</dd>", fmt::format("{}", fmt::join(amounts, "; ")));
  rows.add("{}{}{}{}", row_of("Not checked", gaps, plain),
           row_of("No answer", coverage.silent,
                  [](const model::SilentNode& silent) {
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
