#include "base/os/leave_to_exit.h"
#include "cli/check/expected_down.h"
#include "cli/check/gatherer.h"
#include "cli/check/policy_options.h"
#include "cli/check/slurm_output.h"
#include "cli/console.h"
#include "cli/page/page.h"
#include "report/json.h"
#include "report/text.h"
#include "verdict/alike_findings.h"
#include "verdict/diagnose.h"

namespace fabscope::cli {
namespace {

/// A status is its own exit code, as monitoring systems expect.
constexpr int exit_code(model::Status status) { return static_cast<int>(status); }
constexpr int kCouldNotTell = exit_code(model::Status::unknown);
static_assert(exit_code(model::Status::critical) == 2 && kCouldNotTell == 3);

class Check final : public Command {
 public:
  [[nodiscard]] Manual manual() const override {
    return {"check", "Say what is wrong, name the cable, host or flow, and say what to do",
            "Examples:\n"
            "  fabscope check                             the live fabric\n"
            "  fabscope check --baseline plan.csv         and whether it is cabled as planned\n"
            "  fabscope check slurm-1234.out              why a job died, and whether it was the network\n"
            "  fabscope check --job 1234                  a Slurm job: its output, hosts and hours\n"
            "  fabscope check --local --state /var/lib/fabscope/host.state\n"
            "  fabscope check --local --baseline good.jsonl\n"
            "  fabscope check hosts.jsonl                 the odd ones out, from 'fabscope collect'\n"
            "  fabscope check fabric.db                   since when, from what 'fabscope record' kept\n"
            "  fabscope check fabric.db --nodelist 'gpu[01-16]' --since 5h --until 3h\n"
            "  fabscope check fabric.db run.mesh job.pcap --html report.html\n"
            "  sinfo -h -N -o '%N %T %E' | fabscope check fabric.db --sinfo - --format scontrol | sh\n"
            "  fabscope check fabric.txt tables.txt       from ibnetdiscover and dump_fts\n"
            "  fabscope check /var/tmp/ibdiagnet2         the bad cables in ibdiagnet's output\n"
            "  fabscope check sosreport-gpu07.tar.xz      a host; also ibstat, mlxlink, ethtool, lspci\n"
            "  fabscope check incident.tar.gz             all that a directory or an archive holds\n"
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
    format_.add_to(options, {"text", "json", "drain", "scontrol", "resume"});
    slurm_.add_to(options);
    policy_.add_to(options);
    expected_down_.add_to(options);
    evidence_.add_to(options);
    return options;
  }

  int run(Console& console) override {
    if (const Result<> usage = evidence_.check_usage(); !usage) return refuse(usage.error().message);
    if (const Result<> usage = slurm_.check_usage(format_.name(), evidence_.is_about_past()); !usage)
      return refuse(usage.error().message);
    Result<model::Policy> policy = read_site_files();
    if (!policy) return give_up(policy.error());
    evidence_.is_of_present = SlurmOutput::acts_on_present(format_.name());
    if (const Result<> asked = evidence_.ask_slurm(); !asked) return give_up(asked.error());
    model::Evidence evidence = gatherer_.gather();
    // A store may have grown while large captures were read.
    policy->now = std::chrono::system_clock::now();
    model::Inventory inventory;
    model::Verdict verdict = verdict::diagnose(evidence, *policy, inventory);
    gatherer_.complete(verdict);
    if (format_.name() == "text" || format_.json()) verdict::join_alike_findings(verdict);
    if (page_) gatherer_.add_timelines(evidence, verdict);
    Console::say(evidence.problems);
    for (const std::string& remark : verdict.policy_remarks) Console::say(remark);

    const Result<> page =
        page_ ? write_page(*page_, evidence, verdict, policy->thresholds, gatherer_.captures()) : Result<>{};
    if (!page) Console::say(page.error().message);
    if (page_ != "-") print(console, verdict, evidence, *policy);
    const bool delivered = console.flush() && page;
    leave_to_exit(std::move(evidence));
    leave_to_exit(std::move(inventory));
    return delivered || verdict.status != model::Status::ok ? exit_code(verdict.status) : kCouldNotTell;
  }

  void report_failure(std::string_view why) const override {
    const Result<> replaced = page_ ? replace_page_by_failure(*page_, why) : Result<>();
    if (!replaced) Console::say(replaced.error().message);
  }

 private:
  [[nodiscard]] int give_up(const Error& why) const {
    Console::say(why.message);
    report_failure(why.message);
    return kCouldNotTell;
  }

  Result<model::Policy> read_site_files() {
    if (const Result<> named = gatherer_.read_names(); !named) return fail(named.error());
    if (const Result<> listed = slurm_.read_nodes(); !listed) return fail(listed.error());
    Result<model::Policy> policy = policy_.read();
    const Result<> read = policy ? expected_down_.read_into(*policy) : Result<>();
    return read ? policy : fail(read.error());
  }

  void print(Console& console, const model::Verdict& verdict, const model::Evidence& evidence,
             const model::Policy& policy) const {
    if (format_.json()) return report::write_verdict_json(verdict, console.sink());
    const bool is_text = format_.name() == "text";
    if (!is_text) slurm_.print(console, format_.name(), verdict, evidence, policy);
    if (is_text && !verdict.coverage.examined.empty())
      return console.print(report::verdict_text(verdict, console.style()));
    const bool has_said_why = std::ranges::any_of(evidence.problems, &model::Problem::loses_evidence);
    if (verdict.status == model::Status::unknown && !has_said_why)
      Console::say(verdict.coverage.doubts.front());
  }

  std::optional<std::string> page_;
  FormatOptions format_;
  SlurmOutput slurm_;
  PolicyOptions policy_;
  ExpectedDownOption expected_down_;
  EvidenceOptions evidence_;
  Gatherer gatherer_{evidence_};
};

const Registered<Check> kCheck;

}  // namespace
}  // namespace fabscope::cli
