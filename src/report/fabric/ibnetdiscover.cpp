// A fabric as ibnetdiscover prints it, which ibsim and many scripts read.
#include <fmt/chrono.h>

#include <algorithm>

#include "report/fabric/fabric.h"

namespace fabscope::report {
namespace {

/// As the tool does, but for the quote, which it lets through and its readers then trip on.
std::string plain_description(const model::Node& node) {
  std::string text = node.mapped_name.empty() ? node.description : node.mapped_name;
  std::ranges::replace_if(text, [](char letter) { return letter < ' ' || letter > '~'; }, ' ');
  std::ranges::replace(text, '"', '\'');
  return text;
}

std::string quoted_id(const model::Node& node) {
  const char* prefix = node.type == model::NodeType::router ? "R" : "H";
  if (!node.guid) return '"' + plain_description(node) + '"';
  return fmt::format("\"{}-{:016x}\"", node.is_switch() ? "S" : prefix, node.guid.value);
}

/// Nothing if the LID is not known, since "lid 0" says that the subnet manager has given none.
std::string lid_words(const model::Fabric& fabric, model::PortRef at, bool with_lmc) {
  const model::Port& port = fabric[fabric.addressed(at)];
  if (!port.lid) return {};
  return fmt::format(" lid {}", port.lid->value) + (with_lmc ? fmt::format(" lmc {}", port.lmc) : "");
}

std::string cable_line(const model::Fabric& fabric, model::PortRef port, model::PortRef peer) {
  const bool on_switch = fabric.nodes[port.node].is_switch();
  const model::Node& far = fabric.nodes[peer.node];
  std::string line = fmt::format("[{}]", port.number);
  if (!on_switch) line += fmt::format("({:x}) ", fabric[port].guid.value);
  line += fmt::format("\t{}[{}]", quoted_id(far), peer.number);
  if (!far.is_switch()) line += fmt::format("{}({:x}) ", on_switch ? "" : " ", fabric[peer].guid.value);
  line += "\t\t#";
  if (!on_switch) line += lid_words(fabric, port, true);
  model::LinkRate rate = fabric[port].rate == model::LinkRate{} ? fabric.rate_of(port) : fabric[port].rate;
  rate.width_code.reset();
  return fmt::format("{} \"{}\"{} {}\n", line, plain_description(far), lid_words(fabric, peer, false),
                     plain_description({.description = rate.text()}));
}

std::string node_record(const model::Fabric& fabric, model::NodeIndex index) {
  const model::Node& node = fabric.nodes[index];
  const bool is_router = node.type == model::NodeType::router;
  std::string out = fmt::format("\nvendid={:#x}\ndevid={:#x}\n", node.vendor_id, node.device_id);
  if (node.system_guid) out += fmt::format("sysimgguid={:#x}\n", node.system_guid.value);
  if (node.is_switch()) {
    out += fmt::format("switchguid={:#x}({:x})\nSwitch\t{} {}\t\t# \"{}\" {} port 0{}\n", node.guid.value,
                       node.ports[0].guid.value, node.port_count(), quoted_id(node), plain_description(node),
                       node.enhanced_port0 ? "enhanced" : "base", lid_words(fabric, {index, 0}, true));
  } else {
    out += fmt::format("{}guid={:#x}\n{}\t{} {}\t\t# \"{}\"\n", is_router ? "rt" : "ca", node.guid.value,
                       is_router ? "Rt" : "Ca", node.port_count(), quoted_id(node), plain_description(node));
  }
  for (unsigned number = 1; number <= node.port_count(); ++number) {
    if (const auto& peer = node.ports[number].peer) out += cable_line(fabric, {index, number}, *peer);
  }
  return out;
}

}  // namespace

void write_ibnetdiscover(const model::Fabric& fabric, const Sink& sink) {
  const model::Subnet& first = fabric.subnets.front();
  sink("#\n# Topology file: generated ");
  sink(first.seen_at ? fmt::format("on {:%a %b %e %T %Y}",
                                   fmt::localtime(std::chrono::system_clock::to_time_t(*first.seen_at)))
                     : "by fabscope");
  sink("\n#\n");
  if (first.origin)
    sink(fmt::format("# Initiated from node {:016x} port {:016x}\n",
                     fabric.nodes[first.origin->node].guid.value, fabric[*first.origin].guid.value));
  for (const bool switches : {true, false}) {
    for (model::NodeIndex index = 0; index < fabric.nodes.size(); ++index) {
      if (fabric.nodes[index].is_switch() == switches) sink(node_record(fabric, index));
    }
  }
}

}  // namespace fabscope::report
