// A cabling plan where there is no fabric to say what its names mean, as on most RoCE sites.
#include <algorithm>

#include "base/parse.h"
#include "base/text.h"
#include "evidence/naming.h"
#include "topology/files/reading.h"
#include "topology/plan.h"

namespace fabscope::topology {
namespace {

/// Whether `text` starts with one of the words, with no letter after it.
bool starts_with_word(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](std::string_view word) {
    return text.starts_with(word) &&
           (text.size() == word.size() || std::isalpha(static_cast<unsigned char>(text[word.size()])) == 0);
  });
}

bool is_named_as_switch(std::string_view name) {
  for (std::size_t at = 0; at < name.size(); ++at) {
    const bool starts_word = at == 0 || std::isalpha(static_cast<unsigned char>(name[at - 1])) == 0;
    if (starts_word &&
        starts_with_word(name.substr(at), {"leaf", "spine", "core", "switch", "sw", "tor", "agg"}))
      return true;
  }
  return false;
}

/// Not "Eth1/7", which is a switch's.
bool is_named_as_adapter(std::string_view port) {
  return starts_with_word(port, {"mlx", "hca", "hfi", "bnxt", "irdma", "ionic", "rxe", "rdma", "roce",
                                 "rocep", "nic", "ib", "ibp", "ibs", "eno", "ens", "enp", "bond"}) ||
         (starts_with_word(port, {"eth"}) && port.find('/') == std::string_view::npos);
}

/// 7, of "7", "7.0", "Port 7" or "P7".
std::optional<std::uint64_t> plain_port_number(std::string_view port) {
  Scanner scanner(port.ends_with(".0") ? port.substr(0, port.size() - 2) : port);
  if (!scanner.take("Port")) scanner.take("P");
  return whole_number(scanner.rest());
}

class PlanSurveyor {
 public:
  explicit PlanSurveyor(const std::vector<PlannedCable>& plan) {
    for (const PlannedCable& cable : plan) {
      for (const PlannedEnd& end : cable.ends) {
        Device& device = devices_[lower_case(end.node)];
        ++device.cables;
        device.has_adapter = device.has_adapter || is_named_as_adapter(lower_case(end.port));
        device.has_switch_port =
            device.has_switch_port || (!end.port.empty() && plain_port_number(end.port).value_or(3) > 2);
      }
    }
  }

  Result<> add(const PlannedCable& cable) {
    const Result<evidence::PortRef> one = port_for(cable.ends[0]);
    const Result<evidence::PortRef> other = one ? port_for(cable.ends[1]) : one;
    if (!other) return fail(other.error());
    if (*one == *other || !fabric.connect(*one, *other))
      return fail("one of its ports is in another row too");
    fabric[*one].rate = fabric[*other].rate = cable.rate;
    return {};
  }

  evidence::Fabric fabric;

 private:
  struct Device {
    unsigned cables = 0;
    bool has_adapter = false;
    bool has_switch_port = false;
  };

  Result<evidence::PortRef> port_for(const PlannedEnd& end) {
    const std::string name = lower_case(end.node);
    const Device& device = devices_[name];
    const bool is_switch =
        is_named_as_switch(name) || (!device.has_adapter && (device.cables > 2 || device.has_switch_port));
    std::string description = end.node;
    std::optional<std::uint64_t> number = end.port.empty() && !is_switch ? 1 : plain_port_number(end.port);
    if (!is_switch && !number) {
      const std::size_t mark = std::min(end.port.find_last_of(":/"), end.port.size());
      description += ' ' + end.port.substr(0, mark);
      number = mark == end.port.size() ? 1 : whole_number(end.port.substr(mark + 1)).value_or(0);
    }
    if (fabric.nodes.size() == evidence::Fabric::kMostNodes) return fail("more than 500,000 nodes");
    const auto [known, is_new] =
        nodes_.try_emplace(lower_case(description), static_cast<evidence::NodeIndex>(fabric.nodes.size()));
    using enum evidence::NodeType;
    if (is_new) fabric.add({.type = is_switch ? switch_node : adapter, .description = description});

    std::vector<evidence::Port>& ports = fabric.nodes[known->second].ports;
    const std::uint64_t place = number ? *number : place_for(ports, end.port);
    if (place == 0 || place > evidence::Node::kMostPorts)
      return fail("'{}' is not a port such as 7, swp7 or mlx5_0", end.port);
    if (place >= ports.size()) {
      if ((ports_ += place + 1 - ports.size()) > Builder::kMostPorts)
        return fail("more than 3,000,000 ports");
      ports.resize(place + 1);
    }
    if (!number) ports[place].label = end.port.empty() ? evidence::kUnnumbered : end.port;
    return evidence::PortRef{known->second, static_cast<unsigned>(place)};
  }

  /// For a switch's port that has a name: the number that the name ends in, or else one that is free.
  static std::uint64_t place_for(const std::vector<evidence::Port>& ports, const std::string& label) {
    const auto same = std::ranges::find(ports, label, &evidence::Port::label);
    if (!label.empty() && same != ports.end()) return static_cast<std::uint64_t>(same - ports.begin());
    std::uint64_t place = whole_number(label.substr(label.find_last_not_of("0123456789") + 1)).value_or(0);
    const auto is_taken = [&] { return place < ports.size() && ports[place].peer; };
    if (place == 0 || place > evidence::Node::kMostPorts || is_taken()) place = 1;
    while (is_taken()) ++place;
    return place;
  }

  std::unordered_map<std::string, Device> devices_;
  std::unordered_map<std::string, evidence::NodeIndex> nodes_;
  std::size_t ports_ = 0;
};

}  // namespace

evidence::Fabric topology_from(const std::vector<PlannedCable>& plan,
                               std::vector<evidence::Problem>& problems) {
  PlanSurveyor surveyor(plan);
  surveyor.fabric.subnets.push_back({plan.front().source});
  add_rows(plan, [&](const PlannedCable& cable) { return surveyor.add(cable); }, problems);
  return std::move(surveyor.fabric);
}

}  // namespace fabscope::topology
