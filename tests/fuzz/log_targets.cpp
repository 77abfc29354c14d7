#include "fuzz/log_targets.h"

#include <set>

#include "base/text/text.h"
#include "fuzz/promise.h"
#include "importers/logs/reader.h"
#include "importers/logs/stamps.h"
#include "report/text.h"
#include "verdict/diagnose.h"

namespace fabscope::fuzz {
namespace {

model::Log log_in_pieces(const std::string& name, std::string_view text, std::size_t piece) {
  importers::logs::LogReader reader(name);
  for (std::size_t at = 0; at < text.size(); at += piece) reader.feed(text.substr(at, piece));
  std::vector<model::Problem> problems;
  return reader.finish(problems);
}

std::vector<std::pair<std::uint64_t, std::string>> quotes_of(const model::Log& log) {
  std::vector<std::pair<std::uint64_t, std::string>> quotes;
  for (const model::LogRun& run : log.runs) {
    for (const model::LogEntry& entry : run.entries) quotes.emplace_back(entry.first.line, entry.quote);
  }
  for (const model::LogEntry& entry : log.system) quotes.emplace_back(entry.first.line, entry.quote);
  return quotes;
}

}  // namespace

void logs(Bytes input) {
  constexpr std::size_t kLongestCompared = 2000;
  const std::string_view all = as_text(input);
  const std::size_t cut = std::min(all.find('\f'), all.size());
  model::Evidence evidence;
  for (const auto& [name, text] : {std::pair("n1.out", all.substr(0, cut)), {"n1.err", all.substr(cut)}}) {
    const auto quotes = quotes_of(evidence.logs.emplace_back(log_in_pieces(name, text, all.size())));
    for (const auto& [line, quote] : quotes)
      promise(line >= 1 && line <= count_of('\n', text) + 1, "a quote's line is in the file");
    if (text.size() <= kLongestCompared)
      promise(quotes_of(log_in_pieces(name, text, 7)) == quotes, "it does not matter where the reads end");
  }
  const model::Policy policy{.now = time_from(1'800'000'000, 0)};
  importers::logs::complete_times(evidence.logs, policy.now);
  evidence.asked = time_of_jobs(evidence.logs);

  const model::Verdict verdict = verdict::diagnose(evidence, policy);
  std::set<std::string> ids;
  for (const model::Finding& finding : verdict.findings) {
    promise(ids.insert(finding.id).second, "findings have distinct ids");
    promise(!finding.summary.empty() && !finding.action.empty() && !finding.evidence.empty(),
            "a finding says what is wrong, why, and what to do");
  }
  for (const model::JobVerdict& job : verdict.jobs) {
    promise(!job.finding || ids.contains(*job.finding), "a job's cause is one of the findings");
    promise(job.network != model::Answer::yes || job.finding, "a job that the network hurt has a finding");
    promise(job.network == model::Answer::no || verdict.status != model::Status::ok,
            "only a job that the network did not hurt is OK");
  }
  has_no_controls_but("\n", report::verdict_text(verdict, {.width = 60}));
}

}  // namespace fabscope::fuzz
