// Slurm's topology.conf for its tree plugin: each switch, and the hosts or switches below it.
#include "base/host_list.h"
#include "base/text.h"
#include "evidence/naming.h"
#include "topology/files/formats.h"

namespace fabscope::topology {
namespace {

class SlurmReader {
 public:
  explicit SlurmReader(Reading& reading) : reading_(reading), builder_(reading) {}

  evidence::Fabric read() {
    std::string statement;
    while (const auto line = reading_.next()) {
      statement += trimmed(line->substr(0, line->find('#')));
      if (statement.ends_with('\\') && statement.size() < Lines::kLongestLine) {
        statement.pop_back();
        continue;
      }
      if (const Result<> added = add(statement); !added) reading_.reject(added.error().message);
      statement.clear();
    }
    if (const Result<> added = add(statement); !added) reading_.reject(added.error().message);
    return std::move(builder_.fabric);
  }

 private:
  Result<> add(std::string_view statement) {
    const bool is_title = builder_.fabric.nodes.empty() && statement.find('=') == std::string_view::npos;
    if (statement.empty() || is_title) return {};
    std::map<std::string, std::string_view> values;
    for (Scanner scanner(statement); !scanner.rest().empty();) {
      const std::string_view key = scanner.rest().substr(0, scanner.rest().find_first_of(" \t="));
      if (!scanner.take(key) || !scanner.take("=")) return fail("'{}' is not NAME=VALUE", key);
      const auto quoted = scanner.between('"', '"');
      values[lower_case(key)] = quoted ? *quoted : scanner.word();
    }
    if (values["switchname"].empty()) return fail("a line needs SwitchName=");
    const bool is_leaf = values.contains("nodes");
    if (is_leaf == values.contains("switches")) return fail("a switch needs either Nodes= or Switches=");
    const auto children = expand_host_list(values[is_leaf ? "nodes" : "switches"]);
    if (!children) return fail(children.error());
    for (const std::string& child : *children) {
      const Result<evidence::PortRef> above = next_port(std::string(values["switchname"]), true);
      const Result<evidence::PortRef> below = above ? next_port(child, !is_leaf) : above;
      if (!below) return fail(below.error());
      builder_.connect(*above, *below);
    }
    return {};
  }

  Result<evidence::PortRef> next_port(const std::string& name, bool is_switch) {
    auto known = nodes_.find({name, is_switch});
    if (known == nodes_.end()) {
      using enum evidence::NodeType;
      const auto node = builder_.add({.type = is_switch ? switch_node : adapter, .description = name});
      if (!node) return fail("there is no room for {}", name);
      known = nodes_.emplace(std::pair(name, is_switch), *node).first;
    }
    const evidence::PortRef port{known->second, builder_.fabric.nodes[known->second].port_count() + 1};
    if (port.number > evidence::Node::kMostPorts) return fail("{} has more than 254 neighbours", name);
    if (!builder_.reach(port)) return fail("there is no room for {}", name);
    if (is_switch) builder_.fabric[port].label = evidence::kUnnumbered;
    return port;
  }

  Reading& reading_;
  Builder builder_;
  std::map<std::pair<std::string, bool>, evidence::NodeIndex> nodes_;
};

bool claims_slurm_topology(std::string_view text) {
  Scanner scanner(text);
  return scanner.take("SwitchName") && scanner.take("=");
}

void read_slurm_topology(Reading& reading, Contents& contents) {
  contents.fabrics.push_back(SlurmReader(reading).read());
}

}  // namespace

const Format kSlurmTopology{claims_slurm_topology, read_slurm_topology};

}  // namespace fabscope::topology
