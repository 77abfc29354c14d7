#include <fmt/core.h>

#include <map>

#include "base/text/text.h"
#include "report/fabric/fabric.h"

namespace fabscope::report {
namespace {

/// `printable` leaves quotes and backslashes escaped as Graphviz wants them, but for its own escapes, such
/// as \n, which must show as they are written. Graphviz also expands HTML entities.
std::string dot_string(std::string_view text) {
  std::string out = "\"";
  const std::string shown = printable(text);
  for (std::size_t at = 0; at < shown.size(); ++at) {
    if (shown[at] == '\\') {
      const char escaped = shown[++at];
      out += escaped == '"' || escaped == '\\' ? "\\" : "\\\\";
      out += escaped;
    } else {
      out += shown[at] == '&' ? "&amp;" : std::string(1, shown[at]);
    }
  }
  return out + '"';
}

}  // namespace

void write_graphviz(const model::Fabric& fabric, std::span<const unsigned> tiers, const Sink& sink) {
  std::map<unsigned, std::string> ranks;
  for (model::NodeIndex index = 0; index < fabric.nodes.size(); ++index) {
    const model::Node& node = fabric.nodes[index];
    ranks[tiers[index]] += fmt::format("    n{} [label={}, shape={}];\n", index, dot_string(node.name),
                                       node.is_switch() ? "box" : "ellipse");
  }
  sink("graph fabric {\n  edge [fontsize=8];\n");
  for (const auto& [tier, nodes] : ranks) sink("  {\n    rank=same;\n" + nodes + "  }\n");
  for (model::PortRef upper : fabric.cables()) {
    model::PortRef lower = fabric[upper].peer.value_or(upper);
    if (tiers[upper.node] < tiers[lower.node]) std::swap(upper, lower);
    sink(fmt::format("  n{} -- n{} [taillabel={}, headlabel={}, tooltip={}];\n", upper.node, lower.node,
                     upper.number, lower.number, dot_string(fabric.rate_of(upper).text())));
  }
  sink("}\n");
}

}  // namespace fabscope::report
