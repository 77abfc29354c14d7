#include "cli/check/gatherer.h"
#include "cli/check/policy_options.h"
#include "cli/console.h"
#include "cli/page/page.h"
#include "diagnose/diagnose.h"
#include "diagnose/join/drain.h"
#include "report/json.h"
#include "report/text.h"

namespace fabscope::cli {
namespace {

/// A status is its own exit code, as monitoring systems expect.
constexpr int exit_code(evidence::Status status) { return static_cast<int>(status); }
constexpr int kCouldNotTell = exit_code(evidence::Status::unknown);
static_assert(exit_code(evidence::Status::critical) == 2 && kCouldNotTell == 3);

void print_drain_list(Console& console, const evidence::Verdict& verdict) {
  const diagnose::DrainList list = diagnose::hosts_to_drain(verdict);
  for (const std::string& host : list.hosts) console.print(host + '\n');
  for (const std::string& remark : list.remarks) Console::say(remark);
}

class Check final : public Command {
 public:
  [[nodiscard]] Manual manual() const override {
    return {"check", "Say what is wrong, name the cable, host or flow, and say what to do",
            "Examples:\n"
            "  fabscope check                             the live fabric\n"
            "  fabscope check --baseline plan.csv         and whether it is cabled as planned\n"
            "  fabscope check --local --state /run/fabscope.state\n"
            "  fabscope check fabric.db                   since when, from what 'fabscope record' kept\n"
            "  fabscope check fabric.db --nodelist 'gpu[01-16]' --since 5h --until 3h\n"
            "  fabscope check fabric.db run.mesh job.pcap --html report.html\n"
            "  fabscope check fabric.txt tables.txt       from ibnetdiscover and dump_fts\n"
            "  fabscope check job.pcap*                   the rotated parts of one capture\n"
            "  fabscope check sender.pcap receiver.pcap   two taps place a loss between them\n"
            "  tcpdump -i eth0 -s 128 -w - | fabscope check -\n\n"
            "Exits 2 for a critical finding, 1 for a warning, 3 if it could not tell, else 0.",
            kCouldNotTell, kCouldNotTell};
  }

  std::vector<Option> options() override {
    // Options are read in this order, so the page is known even if a later value is refused.
    std::vector<Option> options{
        {"--html", "FILE", "Also write the verdict as one page that works offline", &page_}};
    format_.add_to(options, {"text", "json", "drain"});
    policy_.add_to(options);
    gatherer_.add_to(options);
    return options;
  }

  int run(Console& console) override {
    if (const Result<> usage = gatherer_.check_usage(); !usage) return refuse(usage.error().message);
    const Result<> named = gatherer_.read_names();
    Result<evidence::Policy> policy = named ? policy_.read() : fail(named.error());
    if (!policy) {
      Console::say(policy.error().message);
      report_failure(policy.error().message);
      return kCouldNotTell;
    }
    evidence::Evidence evidence = gatherer_.gather();
    // A store may have grown while large captures were read.
    policy->now = std::chrono::system_clock::now();
    evidence::Verdict verdict = diagnose::diagnose(evidence, *policy);
    gatherer_.identify_cables(verdict);
    if (page_) gatherer_.add_timelines(evidence, verdict);
    gatherer_.close_stores();
    Console::say(evidence.problems);
    for (const std::string& lapse : verdict.lapsed) Console::say(lapse);

    const Result<> page =
        page_ ? write_page(*page_, evidence, verdict, policy->thresholds, gatherer_.captures()) : Result<>{};
    if (!page) Console::say(page.error().message);
    if (page_ != "-") print(console, verdict, evidence);
    const bool delivered = console.flush() && page;
    return delivered || verdict.status != evidence::Status::ok ? exit_code(verdict.status) : kCouldNotTell;
  }

  void report_failure(std::string_view why) const override {
    const Result<> replaced = page_ ? replace_page_by_failure(*page_, why) : Result<>();
    if (!replaced) Console::say(replaced.error().message);
  }

 private:
  void print(Console& console, const evidence::Verdict& verdict, const evidence::Evidence& evidence) const {
    if (format_.json()) return report::write_verdict_json(verdict, console.sink());
    const bool drains = format_.name() == "drain";
    if (drains) print_drain_list(console, verdict);
    if (!drains && !verdict.coverage.examined.empty())
      return console.print(report::verdict_text(verdict, console.style()));
    const bool has_said_why = std::ranges::any_of(evidence.problems, &evidence::Problem::loses_evidence);
    if (verdict.status == evidence::Status::unknown && !has_said_why)
      Console::say(verdict.coverage.doubts.front());
  }

  std::optional<std::string> page_;
  FormatOptions format_;
  PolicyOptions policy_;
  Gatherer gatherer_;
};

const Registered<Check> kCheck;

}  // namespace
}  // namespace fabscope::cli
