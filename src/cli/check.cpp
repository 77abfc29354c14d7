#include "cli/command.h"
#include "cli/console.h"
#include "diagnose/diagnose.h"
#include "packets/flow/analysis.h"
#include "report/json.h"
#include "report/text.h"

namespace fabscope::cli {
namespace {

/// A status is its own exit code, as monitoring systems expect.
constexpr int exit_code(evidence::Status status) { return static_cast<int>(status); }
constexpr int kCouldNotTell = exit_code(evidence::Status::unknown);
static_assert(exit_code(evidence::Status::critical) == 2 && kCouldNotTell == 3);

class Check final : public Command {
 public:
  [[nodiscard]] Manual manual() const override {
    return {"check", "Say what went wrong, between whom, and what to do",
            "Examples:\n"
            "  fabscope check job.pcap\n"
            "  fabscope check job.pcap*                   the rotated parts of one capture\n"
            "  fabscope check sender.pcap receiver.pcap   two taps place a loss between them\n"
            "  tcpdump -i eth0 -s 128 -w - | fabscope check -\n\n"
            "Exits 2 for a critical finding, 1 for a warning, 3 if it could not tell, else 0.",
            kCouldNotTell, kCouldNotTell};
  }

  std::vector<Option> options() override {
    std::vector<Option> options{
        {"FILE", "", "Captures: pcap, pcapng or ERF, plain, gzip or zstd; - is standard input", &files_}};
    format_.add_to(options);
    return options;
  }

  int run(Console& console) override {
    if (files_.empty()) {
      Console::say("name a capture to check; see 'fabscope check --help'");
      return kCouldNotTell;
    }
    const evidence::Evidence evidence = packets::analyse_captures(files_);
    const evidence::Verdict verdict = diagnose::diagnose(evidence);
    Console::say(evidence.problems);
    if (format_.json()) {
      report::write_verdict_json(verdict, [&](std::string_view text) { console.print(text); });
    } else if (!evidence.captures.empty()) {
      console.print(report::verdict_text(verdict, console.style()));
    }
    const bool delivered = console.flush();
    return delivered || verdict.status != evidence::Status::ok ? exit_code(verdict.status) : kCouldNotTell;
  }

 private:
  std::vector<std::string> files_;
  FormatOptions format_;
};

const Registered<Check> kCheck;

}  // namespace
}  // namespace fabscope::cli
