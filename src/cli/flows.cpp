#include "cli/command.h"
#include "cli/console.h"
#include "importers/import.h"
#include "packets/flow/analysis.h"
#include "report/json.h"
#include "report/text.h"

namespace fabscope::cli {
namespace {

class Flows final : public Command {
 public:
  [[nodiscard]] Manual manual() const override {
    return {"flows", "Show transport statistics for each flow in a capture",
            "Examples:\n"
            "  fabscope flows job.pcap\n"
            "  fabscope flows --json job.pcap | jq '.flows[] | select(.retransmitted > 0) | .id'\n\n"
            "Exits 0, 1 if the answer is partial, or 2 on bad usage."};
  }

  std::vector<Option> options() override {
    std::vector<Option> options{
        {"PATH", "", "A capture, its rotated parts, or a directory or archive of them; - is standard input",
         &paths_}};
    format_.add_to(options);
    return options;
  }

  int run(Console& console) override {
    if (paths_.empty()) return refuse("name a capture");
    const importers::Imported imported = importers::import_paths(paths_, {{importers::Kind::capture}});
    model::Evidence evidence = packets::analyse_captures(imported.captures);
    evidence.problems.insert(evidence.problems.begin(), imported.evidence.problems.begin(),
                             imported.evidence.problems.end());
    const bool partial = Console::say(evidence.problems);
    if (evidence.captures.empty()) return kFailure;

    if (format_.json()) {
      report::write_flows_json(evidence, console.sink());
    } else {
      for (const model::Capture& capture : evidence.captures) {
        if (&capture != &evidence.captures.front()) console.print("\n");
        console.print(report::flows_text(capture, console.style()));
      }
    }
    return console.flush() && !partial ? kSuccess : kFailure;
  }

 private:
  std::vector<std::string> paths_;
  FormatOptions format_;
};

const Registered<Flows> kFlows;

}  // namespace
}  // namespace fabscope::cli
