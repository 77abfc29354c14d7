// The rules about the physical layer, on each cable of a fabric.
#include "rules/fabric/rules.h"
#include "rules/link/physical.h"

namespace fabscope::rules {
namespace {

/// Every port is looked up, and for that an array is several times quicker than the fabric's map.
class ReadingsByPort {
 public:
  explicit ReadingsByPort(const model::Fabric& fabric)
      : nodes_(fabric.physical.empty() ? 0 : fabric.nodes.size()) {
    for (const auto& [port, read] : fabric.physical) {
      nodes_[port.node].resize(fabric.nodes[port.node].ports.size());
      nodes_[port.node][port.number] = &read;
    }
  }

  /// Null if the port has none.
  const model::PhysicalLayer* operator[](PortRef port) const {
    return nodes_.empty() || nodes_[port.node].empty() ? nullptr : nodes_[port.node][port.number];
  }

 private:
  std::vector<std::vector<const model::PhysicalLayer*>> nodes_;
};

/// Either end may be the one that was asked what the cable is.
const model::CableIdentity* cable_in(const model::Fabric& fabric, PortRef port) {
  return (fabric[port].cable ? fabric[port] : fabric[fabric[port].peer.value_or(port)]).cable.get();
}

PhysicalPort physical_port(const model::Fabric& fabric, PortRef at, const model::PhysicalLayer& read) {
  const model::Port& port = fabric[at];
  const model::CableIdentity* cable = cable_in(fabric, at);
  PhysicalPort physical{.read = read,
                        .rate = fabric.rate_of(at),
                        .is_ethernet = fabric.subnets[port.subnet].link_layer == model::LinkLayer::ethernet,
                        .bits_per_second = fabric.rate_of(at).bits_per_second(),
                        .fec = port.fec == model::FecMode{} ? fabric[port.peer.value_or(at)].fec : port.fec,
                        .medium = cable != nullptr ? cable->medium : model::Medium::unknown,
                        .nanometers = fabric.nodes[at.node].chip.nanometers};
  if (port.has_link()) physical.state = PhysicalPort::State::up;
  if (port.state == model::PortState::down || port.state == model::PortState::disabled)
    physical.state = PhysicalPort::State::down;
  return physical;
}

void judge_physical_link(Examination& exam, const ReadingsByPort& readings, PortRef link_end) {
  const model::Fabric& fabric = exam.fabric;
  std::vector<PhysicalEnd> ends;
  for (const PortRef end : exam.ends(link_end)) {
    const model::PhysicalLayer* read = readings[end];
    if (read == nullptr) continue;
    PhysicalSigns signs = signs_of(physical_port(fabric, end, *read), exam.thresholds, exam.coverage);
    if (signs.empty()) continue;
    const auto& cable = fabric[end].cable;
    const bool may_be_shared =
        cable && !cable->serial_number.empty() &&
        (read->module.may_show_other_port ||
         (fabric.rate_of(end).lanes != 0 && read->module.rx_dbm.values.size() > fabric.rate_of(end).lanes));
    ends.push_back({exam.name(end), exam.blank_observation(end, false), read,
                    fabric.nodes[end.node].host.value_or(fabric.nodes[end.node].name),
                    may_be_shared ? fmt::format("{}/{}", end.node, cable->serial_number) : "",
                    std::move(signs)});
  }
  if (ends.empty()) return;
  const std::string name = fabric[link_end].peer ? exam.cable_name(link_end) : exam.name(link_end);
  for (Symptom& symptom : physical_symptoms(name, ends, exam.blank_for_cable(link_end))) {
    if (symptom.severity != Severity::info)
      symptom.finish = [&exam](Symptom& finding, Symptom::Members members) {
        std::vector<PortRef> cables;
        for (const Symptom* member : members) cables.push_back(member->port);
        exam.count_pairs(finding, cables);
        if (finding.kind == Kind::link_errors && finding.certainty != Certainty::one_of)
          finding.action += advice_until_repair(exam, finding.port);
      };
    exam.symptoms.push_back(std::move(symptom));
  }
}

/// Says nothing of a source that cannot show the physical layer, such as a bare topology.
void note_unseen_physical_layer(const Examination& exam, const ReadingsByPort& readings) {
  const model::Fabric& fabric = exam.fabric;
  const bool is_of_ibdiagnet =
      std::ranges::any_of(fabric.nodes, [](const model::Node& node) { return !node.chip.firmware.empty(); });
  if (fabric.physical.empty() && !is_of_ibdiagnet) return;
  std::uint64_t ends = 0;
  std::uint64_t modules = 0;
  std::uint64_t rates = 0;
  const auto is_inside_switch = [&](PortRef port) {
    return fabric.nodes[port.node].type == model::NodeType::aggregation;
  };
  for (const PortRef port : fabric.ports()) {
    const auto& peer = fabric[port].peer;
    if (!peer || is_inside_switch(port) || is_inside_switch(*peer)) continue;
    const model::PhysicalLayer* read = readings[port];
    ++ends;
    modules += is_module_known(read, cable_in(fabric, port)) ? 1U : 0U;
    rates += read != nullptr && !read->rates.empty() ? 1U : 0U;
  }
  // No standard attribute has bit error rates, so a live check does not lack them.
  const bool lacks_rates = (is_of_ibdiagnet || rates > 0) && rates < ends;
  if (modules == ends && !lacks_rates) return;
  std::string seen =
      fmt::format("light and heat were read at {} of {}", grouped(modules), counted(ends, "cable end"));
  if (lacks_rates) seen += ", and bit error rates at " + grouped(rates);
  exam.coverage.skipped.push_back(
      {"physical-layer", fmt::format("{}; {}", seen,
                                     is_of_ibdiagnet || rates > 0
                                         ? "ibdiagnet needs --get_cable_info and --get_phy_info"
                                         : "a live check with --cables reads all that the ports can give")});
}

}  // namespace

void find_physical_faults(Examination& exam) {
  const ReadingsByPort readings(exam.fabric);
  note_unseen_physical_layer(exam, readings);
  if (exam.fabric.physical.empty()) return;
  for (const PortRef port : exam.link_ends) judge_physical_link(exam, readings, port);
}

}  // namespace fabscope::rules
