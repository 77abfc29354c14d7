// ibnetdiscover's own format, which ibsim shares.
#include <algorithm>
#include <ctime>

#include "base/text/parse.h"
#include "base/text/text.h"
#include "importers/fabric/formats.h"

namespace fabscope::importers {
namespace {

using model::Node;
using model::NodeIndex;
using model::NodeType;
using model::PortRef;

struct NodeLine {
  NodeType type;
  unsigned ports;
  std::string_view id;
};

/// Takes `Switch 36 "S-0002c90200000010"`.
std::optional<NodeLine> take_node_line(Scanner& line) {
  NodeType type = NodeType::adapter;
  if (line.take("Switch")) {
    type = NodeType::switch_node;
  } else if (line.take("Rt")) {
    type = NodeType::router;
  } else if (!line.take("Ca") && !line.take("Hca")) {
    return std::nullopt;
  }
  const auto ports = line.decimal(Node::kMaxInfinibandPorts);
  const auto id = line.between('"', '"');
  if (!ports || !id) return std::nullopt;
  return NodeLine{type, static_cast<unsigned>(*ports), *id};
}

struct PortMention {
  unsigned number;
  std::string_view label;
  Guid guid;
};

/// Takes `[3]`, `[3][ext 7]` or `[1](2c90300000011)`, or ibdiagnet's `[3](1/2/1)` or
/// `[1](B66D0F0/0/0/1)(2c90300000011)`.
std::optional<PortMention> take_port(Scanner& line) {
  const auto number = Scanner(line.between('[', ']').value_or("")).decimal(Node::kMaxInfinibandPorts);
  if (!number || *number == 0) return std::nullopt;
  PortMention port{static_cast<unsigned>(*number)};
  if (Scanner label(line.between('[', ']').value_or("")); label.take("ext")) port.label = label.rest();
  const std::string_view first = line.between('(', ')').value_or("");
  const auto second = line.between('(', ')');
  const bool is_label = second || first.find('/') != std::string_view::npos || whole_number(first) == number;
  if (is_label && port.label.empty()) port.label = cage_label(first);
  port.guid = {Scanner(is_label ? second.value_or("") : first).hex().value_or(0)};
  return port;
}

/// Takes `lid 6` and then perhaps `lmc 0`.
void take_lid(Scanner& line, model::Port& port) {
  if (!line.take("lid")) return;
  if (const auto lid = line.decimal(UINT32_MAX)) port.lid = Lid{static_cast<std::uint32_t>(*lid)};
  if (line.take("lmc")) port.lmc = static_cast<std::uint8_t>(line.decimal(7).value_or(0));
}

/// "Mon Jan  4 10:00:00 2027", as ctime prints it. It has no zone, and is taken for this machine's local
/// time.
std::optional<Time> local_time_in(std::string_view text) {
  std::tm parts{.tm_isdst = -1};
  if (::strptime(std::string(text).c_str(), "%a %b %d %H:%M:%S %Y", &parts) == nullptr) return std::nullopt;
  const std::time_t seconds = std::mktime(&parts);
  return seconds > 0 ? std::optional(time_from(static_cast<std::uint64_t>(seconds), 0)) : std::nullopt;
}

class IbnetdiscoverReader {
 public:
  explicit IbnetdiscoverReader(Reading& reading)
      : reading_(reading), builder_(reading), strays_(reading, kIbnetdiscover) {}

  model::Fabric read() {
    while (const auto text = reading_.next()) {
      Scanner line(*text);
      if (text->starts_with('[')) {
        read_port(line);
      } else if (line.take("#")) {
        read_comment(line);
      } else if (const auto node = take_node_line(line)) {
        read_node(*node, line);
      } else {
        read_other(*text);
      }
    }
    find_origin();
    if (const auto lacking = std::ranges::count(has_record_, false); lacking > 0) {
      reading_.note_cut(has_record_.size() - static_cast<std::size_t>(lacking), has_record_.size(), false);
    }
    return std::move(builder_.fabric);
  }

 private:
  void read_comment(Scanner& line) {
    if (has_record_.empty() && line.take("Topology file: generated on"))
      builder_.fabric.subnets[0].seen_at = local_time_in(line.rest());
    if (!line.take("Initiated from node")) return;
    if (origin_node_ && !has_record_.empty())
      return reading_.give_up("a second topology starts here; give each as a file of its own");
    origin_node_ = {line.hex().value_or(0)};
    if (line.take("port")) origin_port_ = {line.hex().value_or(0)};
  }

  void read_other(std::string_view text) {
    Scanner line(text);
    if (line.take("vendid=")) {
      next_ = {.vendor_id = static_cast<std::uint32_t>(line.hex().value_or(0))};
      current_.reset();
    } else if (line.take("devid=")) {
      next_.device_id = static_cast<std::uint16_t>(line.hex().value_or(0));
    } else if (line.take("sysimgguid=")) {
      next_.system_guid = {line.hex().value_or(0)};
    } else if (line.take("switchguid=") || line.take("caguid=") || line.take("rtguid=")) {
      next_.guid = {line.hex().value_or(0)};
      next_.ports[0].guid = {Scanner(line.between('(', ')').value_or("")).hex().value_or(0)};
    } else if ((line.take("Switch") || line.take("Ca") || line.take("Rt")) && line.decimal(UINT64_MAX)) {
      current_.reset();
      reading_.reject("expected a node such as: Switch 36 \"S-0002c90200000010\", with at most 254 ports");
    } else if (text.find("bad status") != std::string_view::npos && !std::exchange(complained_, true)) {
      reading_.note(
          fmt::format("line {}: a node did not answer ibnetdiscover, so part of the fabric may be missing",
                      reading_.lines().number()));
    } else {
      strays_.add(text);
    }
  }

  /// ibnetdiscover calls a node by its type and GUID; ibsim allows any name.
  std::optional<NodeIndex> node_called(std::string_view id) {
    if (const auto known = by_id_.find(std::string(id)); known != by_id_.end()) return known->second;
    Node node;
    if (id.size() == 18 && id[1] == '-') {
      node.guid = Guid::parse(id.substr(2)).value_or(Guid{});
      if (id[0] == 'S') node.type = NodeType::switch_node;
      if (id[0] == 'R') node.type = NodeType::router;
    }
    // The same id in another letter case.
    if (const auto known = builder_.fabric.find(node.guid)) return known;
    if (!node.guid) node.description = id;
    const auto index = builder_.add(std::move(node));
    if (index) by_id_.emplace(id, *index);
    if (index) has_record_.push_back(false);
    return index;
  }

  void read_node(const NodeLine& header, Scanner& line) {
    const Node given = std::exchange(next_, {});
    current_ = node_called(header.id);
    if (!current_ || !builder_.reach({*current_, header.ports})) return;
    has_record_[*current_] = true;
    builder_.identify(*current_, given.guid);
    Node& node = builder_.fabric.nodes[*current_];
    node.type = header.type;
    node.vendor_id = given.vendor_id;
    node.device_id = given.device_id;
    node.system_guid = given.system_guid;
    line.take("#");
    node.description = line.widely_quoted('"').value_or(node.description);
    if (!node.is_switch()) return;
    node.ports[0].guid = given.ports[0].guid ? given.ports[0].guid : node.guid;
    node.enhanced_port0 = line.take("enhanced");
    line.take("base");
    line.take("port 0");
    take_lid(line, node.ports[0]);
  }

  void read_port(Scanner& line) {
    const auto near = take_port(line);
    const auto far_id = line.between('"', '"');
    const auto far = take_port(line);
    // A shell's prompt may begin with a bracket too.
    if (!near && !far_id) return;
    if (!near || !far_id || !far)
      return reading_.reject("expected a cable such as: [1] \"H-0002c90300000010\"[1]");
    if (!current_) return reading_.reject("this cable has no node above it");
    const auto far_node = node_called(*far_id);
    if (!far_node) return;
    const PortRef from{*current_, near->number};
    const PortRef to{*far_node, far->number};
    if (!builder_.reach(from) || !builder_.reach(to)) return;
    builder_.connect(from, to);

    model::Fabric& fabric = builder_.fabric;
    for (const auto& [port, mention] : {std::pair(from, *near), std::pair(to, *far)}) {
      if (mention.guid && !fabric.nodes[port.node].is_switch()) fabric[port].guid = mention.guid;
      if (!mention.label.empty()) fabric[port].label = mention.label;
    }
    if (!line.take("#")) return;
    take_lid(line, fabric[from]);
    const auto description = line.widely_quoted('"');
    model::Port remote;
    take_lid(line, remote);
    if (!has_record_[to.node] && description) {
      fabric.nodes[to.node].description = *description;
      // Only ibnetdiscover's own ids say whether the node is a switch, with one LID for all its ports.
      if (fabric.nodes[to.node].guid) fabric[fabric.addressed(to)].lid = remote.lid;
    }
    fabric[from].rate = model::LinkRate::parse(line.word());
  }

  void find_origin() {
    model::Fabric& fabric = builder_.fabric;
    const auto node = fabric.find(origin_node_);
    for (unsigned number = 0; node && number <= fabric.nodes[*node].port_count(); ++number) {
      if (fabric[{*node, number}].guid == origin_port_) fabric.subnets[0].origin = {*node, number};
    }
  }

  Reading& reading_;
  Builder builder_;
  StrayLines strays_;
  std::unordered_map<std::string, NodeIndex> by_id_;
  std::vector<bool> has_record_;  ///< by node
  Node next_;                     ///< the settings that come before a node's line
  std::optional<NodeIndex> current_;
  Guid origin_node_;
  Guid origin_port_;
  bool complained_ = false;
};

bool claims_ibnetdiscover(std::string_view text) {
  Scanner line(text);
  return take_node_line(line).has_value();
}

void read_ibnetdiscover(Reading& reading, Contents& contents) {
  contents.fabrics.push_back(IbnetdiscoverReader(reading).read());
}

bool is_usual_in_ibnetdiscover(std::string_view line) {
  constexpr auto kStarts = std::to_array<std::string_view>(
      {"[", "vendid=", "devid=", "sysimgguid=", "switchguid=", "caguid=", "rtguid=", "Chassis ",
       "Non-Chassis Nodes", "Hostname:"});
  return std::ranges::any_of(kStarts, [&](std::string_view start) { return line.starts_with(start); }) ||
         is_discovery_message(line) || claims_ibnetdiscover(line);
}

Match sniff_ibnetdiscover(const Prefix& prefix) {
  return sniff_lines(prefix, claims_ibnetdiscover, is_usual_in_ibnetdiscover);
}

}  // namespace

const Importer kIbnetdiscover{"the output of ibnetdiscover", Kind::topology, sniff_ibnetdiscover,
                              fabric_text<read_ibnetdiscover>};

}  // namespace fabscope::importers
