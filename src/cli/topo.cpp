#include "base/os/output.h"
#include "base/text/text.h"
#include "cli/console.h"
#include "cli/fabric_input.h"
#include "cli/topo_formats.h"
#include "importers/topologies.h"
#include "report/fabric/fabric.h"
#include "topology/shape.h"
#include "topology/snapshot.h"
#include "topology/switch_tree.h"

namespace fabscope::cli {
namespace {

constexpr OutputKind kSnapshotOutput{"a snapshot", [](File file) {
                                       constexpr std::size_t kEnoughToTell = 512;
                                       const std::string start = file.peek(kEnoughToTell);
                                       return start.starts_with('{') &&
                                              start.find("\"fabscope_snapshot\"") != std::string::npos;
                                     }};

Result<> save_snapshot(const model::Fabric& fabric, bool is_whole, std::span<const std::string> gaps,
                       Output& output) {
  if (!is_whole && output.would_replace())
    return fail("{} was left as it was, since only part of the fabric was seen; save that to a new file",
                output.name());
  const Result<> written = topology::write_snapshot(fabric, output.file(), gaps);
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
            "  fabscope topo --format csv > plan.csv      a cabling plan to start from\n"
            "  fabscope topo fabric.txt --format dot | dot -Tsvg > fabric.svg\n\n"
            "Exits 1 if part of the fabric did not answer or could not be read."};
  }

  std::vector<Option> options() override {
    std::vector<Option> options{
        {"PATH", "",
         "Snapshots, stores, ibnetdiscover's output, forwarding tables, plans, name maps, or directories "
         "and archives of them (default: the live fabric)",
         &paths_},
        {"--save", "FILE",
         "Write a snapshot of the topology, routes and counters, and print only what --format asks for",
         &save_},
        {"--interval", "SECONDS", "With --save, sweep the counters twice, this far apart (default: once)",
         into(interval_, parse_interval)},
        {"--cables", "",
         "Read each cable's serial number, length, light and heat (--save alone reads light and heat for two "
         "seconds)",
         &identify_},
        {"--adapters", "NAMES",
         "With --format slurm, place each host by these of its adapters, such as mlx5_0,mlx5_1", &adapters_}};
    format_.add_to(options, {"text", "json", "ibnetdiscover", "slurm", "dot", "csv"});
    fabric_options_.add_to(options);
    return options;
  }

  int run(Console& console) override {
    if (!adapters_.empty() && format_.name() != "slurm") return refuse("--adapters goes with --format slurm");
    if (const Result<> named = input_.read_name_maps(); !named) {
      Console::say(named.error().message);
      return kFailure;
    }
    std::vector<std::string> inputs = importers::read_topologies(paths_, input_.contents, input_.problems);
    inputs.insert(inputs.end(), paths_.begin(), paths_.end());
    Result<Output> output = Output::open(save_.value_or("-"), kSnapshotOutput, inputs);
    if (!output) {
      Console::say(output.error().message);
      return kFailure;
    }
    if (paths_.empty() && input_.go_live()) {
      if (save_) input_.live()->watch(interval_);
      if (save_ || identify_) {
        input_.live()->read_modules(identify_ ? mgmt::kEveryModule : mgmt::kModulesOfOneCheck);
        input_.live()->identify_all();
      }
    }
    const std::optional<model::Fabric> fabric = input_.take();
    bool failed = input_.report(fabric);
    if (!fabric) return kFailure;
    // No failure, but what is written must not pass for the whole fabric.
    for (const model::Subnet& subnet : fabric->subnets) {
      if (subnet.survey) input_.problems.push_back({subnet.source, "has only the ports with errors"});
    }
    if (save_) {
      const Result<> saved = save_snapshot(*fabric, !failed, input_.gaps(), *output);
      if (!saved) Console::say(saved.error().message);
      failed = failed || !saved;
    }
    if (!save_ || (format_.name() != "text" && save_ != "-")) {
      const Result<> printed = print(*fabric, console);
      if (!printed) Console::say(printed.error().message);
      failed = failed || !printed;
    }
    return console.flush() && !failed ? kSuccess : kFailure;
  }

 private:
  Result<> print(const model::Fabric& fabric, Console& console) const {
    const report::Sink sink = console.sink();
    const std::string format = format_.name();
    if (format == "slurm") return print_slurm(fabric, sink);
    if (format == "ibnetdiscover") return print_ibnetdiscover(fabric, sink);
    if (format == "text") report::write_topology_text(fabric, console.style(), sink);
    if (format == "json") report::write_topology_json(fabric, sink, input_.gaps());
    if (format == "dot") report::write_graphviz(fabric, topology::tiers(fabric), sink);
    if (format == "csv") {
      write_plan_csv(fabric, sink);
      write_gap_comments(fabric, input_.gaps(), sink);
    }
    return {};
  }

  Result<> print_ibnetdiscover(const model::Fabric& fabric, const report::Sink& sink) const {
    for (const model::Node& node : fabric.nodes) {
      if (node.port_count() > model::Node::kMaxInfinibandPorts)
        return fail("{} has {} ports, and ibnetdiscover's format has room for 254", node.name,
                    node.port_count());
    }
    write_gap_comments(fabric, input_.gaps(), sink);
    report::write_ibnetdiscover(fabric, sink);
    return {};
  }

  Result<> print_slurm(const model::Fabric& fabric, const report::Sink& sink) const {
    const model::SwitchTree tree = topology::switch_tree(fabric, split_at_commas(adapters_));
    for (const std::string& remark : tree.remarks) Console::say(remark);
    if (tree.switches.empty())
      return fail("no named host is cabled to a switch, so there is nothing to tell Slurm");
    write_gap_comments(fabric, input_.gaps(), sink);
    report::write_slurm_topology(tree, sink);
    return {};
  }

  std::vector<std::string> adapters_;
  std::vector<std::string> paths_;
  std::optional<std::string> save_;
  Duration interval_{};
  bool identify_ = false;
  FormatOptions format_;
  FabricOptions fabric_options_;
  FabricInput input_{fabric_options_};
};

const Registered<Topo> kTopo;

}  // namespace
}  // namespace fabscope::cli
