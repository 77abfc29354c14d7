#include "base/output.h"
#include "base/units.h"
#include "cli/console.h"
#include "cli/fabric_input.h"
#include "report/fabric.h"
#include "topology/shape.h"
#include "topology/snapshot.h"

namespace fabscope::cli {
namespace {

constexpr OutputKind kSnapshotOutput{"a snapshot", [](File file) {
                                       constexpr std::size_t kEnoughToTell = 512;
                                       const std::string start = file.peek(kEnoughToTell);
                                       return start.starts_with('{') &&
                                              start.find("\"fabscope_snapshot\"") != std::string::npos;
                                     }};

Result<> save_snapshot(const evidence::Fabric& fabric, bool is_whole, Output& output) {
  if (!is_whole && output.would_replace())
    return fail("{} was left as it was, since only part of the fabric was seen; save that to a new file",
                output.name());
  const Result<> written = topology::write_snapshot(fabric, output.file());
  return written ? output.publish() : fail("{}: {}", output.name(), written.error().message);
}

class Topo final : public Command {
 public:
  [[nodiscard]] Manual manual() const override {
    return {"topo", "List the nodes and cables of a fabric, live or from files",
            "Examples:\n"
            "  fabscope topo\n"
            "  fabscope topo --save good.fabric           a baseline for 'check', with routes and counters\n"
            "  fabscope topo --format slurm > topology.conf\n"
            "  fabscope topo fabric.txt --format dot | dot -Tsvg > fabric.svg\n\n"
            "Exits 1 if part of the fabric did not answer or could not be read."};
  }

  std::vector<Option> options() override {
    std::vector<Option> options{
        {"FILE", "",
         "Snapshots, ibnetdiscover's output, forwarding tables, name maps (default: the live fabric)",
         &files_},
        {"--save", "FILE",
         "Write a snapshot of the topology, routes and counters, and print only what --format asks for",
         &save_},
        {"--interval", "SECONDS", "With --save, sweep the counters twice, this far apart (default: once)",
         into(interval_, parse_interval)},
        {"--cables", "", "Read each cable's serial number and length, as --save does", &identify_}};
    format_.add_to(options, {"text", "json", "ibnetdiscover", "slurm", "dot"});
    input_.add_to(options);
    return options;
  }

  int run(Console& console) override {
    Result<Output> output = Output::open(save_.value_or("-"), kSnapshotOutput, files_);
    if (!output) {
      Console::say(output.error().message);
      return kFailure;
    }
    input_.read(files_);
    if (input_.lacks_fabric() && input_.go_live()) {
      if (save_) input_.live()->watch(interval_);
      if (save_ || identify_) input_.live()->identify_all();
    }
    const std::optional<evidence::Fabric> fabric = input_.take();
    bool failed = input_.report(fabric);
    if (!fabric) return kFailure;
    if (save_) {
      const Result<> saved = save_snapshot(*fabric, !failed, *output);
      if (!saved) Console::say(saved.error().message);
      failed = failed || !saved;
    }
    if (!save_ || (format_.name() != "text" && save_ != "-")) print(*fabric, console);
    return console.flush() && !failed ? kSuccess : kFailure;
  }

 private:
  void print(const evidence::Fabric& fabric, Console& console) const {
    const report::Sink sink = console.sink();
    const std::string format = format_.name();
    if (format == "text") report::write_topology_text(fabric, console.style(), sink);
    if (format == "json") report::write_topology_json(fabric, sink);
    if (format == "ibnetdiscover") report::write_ibnetdiscover(fabric, sink);
    if (format == "dot") report::write_graphviz(fabric, topology::tiers(fabric), sink);
    if (format != "slurm") return;
    if (const std::uint64_t left_out = report::write_slurm_topology(fabric, topology::tiers(fabric), sink);
        left_out > 0)
      Console::say(fmt::format(
          "left out {} that have no host name or are not on a leaf switch; --node-name-map names them",
          counted(left_out, "adapter")));
  }

  std::vector<std::string> files_;
  std::optional<std::string> save_;
  Duration interval_{};
  bool identify_ = false;
  FormatOptions format_;
  FabricInput input_;
};

const Registered<Topo> kTopo;

}  // namespace
}  // namespace fabscope::cli
