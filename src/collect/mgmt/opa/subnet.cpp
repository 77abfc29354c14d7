#include "collect/mgmt/opa/subnet.h"

#include "collect/mgmt/code_names.h"
#include "collect/modules/cable_medium.h"
#include "wire/opa/cable.h"
#include "wire/opa/pa_records.h"
#include "wire/opa/table_records.h"

namespace fabscope::mgmt {
namespace {

namespace opa = wire::opa;
using model::PortRef;
using PortRecord = wire::View<opa::kPort>;

/// A link that has given lanes up runs at the narrower of its two directions.
model::LinkRate rate_of_record(PortRecord port) {
  std::uint16_t width = port.get<"width_active">();
  for (const std::uint16_t downgraded :
       {port.get<"downgrade_tx_active">(), port.get<"downgrade_rx_active">()}) {
    if (downgraded != 0) width = std::min(width, downgraded);
  }
  model::LinkRate rate = model::LinkRate::parse(wire::name_of(opa::kWidths, width));
  if (rate.lanes == 0) rate.width_code = width;
  rate.speed = name_or_number(opa::kSpeeds, port.get<"speed_active">());
  return rate;
}

void read_rates(PortRecord record, model::Port& port) {
  port.rate = rate_of_record(record);
  add_rates(port.supported, opa::kWidths, record.get<"width_supported">());
  add_rates(port.supported, opa::kSpeeds, record.get<"speed_supported">());
  add_rates(port.enabled, opa::kWidths, record.get<"width_enabled">());
  add_rates(port.enabled, opa::kSpeeds, record.get<"speed_enabled">());
  port.enabled = port.enabled.common_with(port.supported);
}

model::PortState state_of_record(PortRecord port) {
  using model::PortState;
  constexpr std::array kStates{PortState::unknown, PortState::down, PortState::initializing, PortState::armed,
                               PortState::active};
  constexpr unsigned kDisabled = 3;
  if (port.get<"physical_state">() == kDisabled) return PortState::disabled;
  return port.get<"state">() < kStates.size() ? kStates.at(port.get<"state">()) : PortState::unknown;
}

std::vector<model::LinkHealth::LinkDownEvent> link_downs_in(PortRecord port) {
  std::vector<model::LinkHealth::LinkDownEvent> link_downs;
  for (unsigned entry = 0; entry < opa::kLinkDownLogSize; ++entry) {
    const std::uint64_t time = port.at<"link_down_log.time">(entry);
    const std::uint64_t own = port.at<"link_down_log.reason">(entry);
    const std::uint64_t neighbours = port.at<"link_down_log.neighbor_reason">(entry);
    if (time == 0) continue;
    std::string reason = own != 0 ? name_or_number(opa::kLinkDownReasons, own) : "no reason given";
    if (neighbours != 0)
      reason += "; its neighbour said " + name_or_number(opa::kLinkDownReasons, neighbours);
    link_downs.push_back({time_from(time, 0), std::move(reason)});
  }
  std::ranges::sort(link_downs, {}, &model::LinkHealth::LinkDownEvent::at);
  return link_downs;
}

}  // namespace

template <const wire::Layout& Record>
Result<> OmniPathSubnet::each(const wire::Request& request,
                              const std::function<void(wire::View<Record>)>& take) const {
  const Reply reply = sa_.ask(request);
  for (const auto record : reply.records.views<Record>()) take(record);
  if (reply.failure && reply.status != opa::pa_status::kNoRecords) return fail(*reply.failure);
  return {};
}

std::optional<PortRef> OmniPathSubnet::port_at(std::uint32_t lid, unsigned number) const {
  const auto owner = by_lid_.find(lid);
  if (owner == by_lid_.end() || !fabric_.has({owner->second.node, number})) return std::nullopt;
  return PortRef{owner->second.node, number};
}

Result<> OmniPathSubnet::discover(Lid own_lid) {
  by_lid_.clear();
  for (const auto step :
       {&OmniPathSubnet::read_nodes, &OmniPathSubnet::read_ports, &OmniPathSubnet::read_links,
        &OmniPathSubnet::read_managers, &OmniPathSubnet::read_quarantine}) {
    if (Result<> done = (this->*step)(); !done) return done;
  }
  if (const auto own = by_lid_.find(own_lid.value); own != by_lid_.end())
    fabric_.subnets.front().origin = own->second;
  return {};
}

Result<> OmniPathSubnet::read_nodes() {
  return each<opa::kNode>(wire::Request(opa::kNodes), [&](wire::View<opa::kNode> record) {
    const Guid guid{record.get<"node_guid">()};
    const bool is_switch = record.get<"node_type">() == opa::kSwitchNode;
    auto node = fabric_.find(guid);
    if (!node) {
      node = fabric_.add(
          {.guid = guid,
           .system_guid = {record.get<"system_guid">()},
           .type = is_switch ? model::NodeType::switch_node : model::NodeType::adapter,
           .vendor_id = record.get<"vendor_id">(),
           .device_id = record.get<"device_id">(),
           .description = std::string(padded_text(record.get<"description">())),
           .ports = std::vector<model::Port>(
               std::min<unsigned>(record.get<"port_count">(), model::Node::kMaxInfinibandPorts) + 1)});
    }
    const PortRef port = fabric_.addressed({*node, record.get<"local_port">()});
    if (!fabric_.has(port)) return;
    fabric_[port].guid = {record.get<"port_guid">()};
    fabric_[port].lid = Lid{record.get<"lid">()};
    by_lid_[record.get<"lid">()] = port;
  });
}

Result<> OmniPathSubnet::read_ports() {
  return each<opa::kPort>(wire::Request(opa::kPorts), [&](PortRecord record) {
    const auto at = port_at(record.get<"lid">(), record.get<"port">());
    if (!at) return;
    model::Port& port = fabric_[*at];
    if (port.lid) port.lmc = std::min<std::uint8_t>(record.get<"lmc">(), 7);
    if (at->number == 0) return;
    port.state = state_of_record(record);
    if (port.has_link()) read_rates(record, port);
    if (auto link_downs = link_downs_in(record); !link_downs.empty())
      fabric_.health[*at].link_downs = std::move(link_downs);
  });
}

Result<> OmniPathSubnet::read_links() {
  return each<opa::kLink>(wire::Request(opa::kLinks), [&](wire::View<opa::kLink> link) {
    const auto from = port_at(link.get<"from_lid">(), link.get<"from_port">());
    const auto to = port_at(link.get<"to_lid">(), link.get<"to_port">());
    if (from && to && from->number != 0 && to->number != 0) fabric_.connect(*from, *to);
  });
}

Result<> OmniPathSubnet::read_managers() {
  std::vector<model::Manager> managers;
  Result<> done = each<opa::kManager>(wire::Request(opa::kManagers), [&](wire::View<opa::kManager> manager) {
    if (const auto port = by_lid_.find(manager.get<"lid">()); port != by_lid_.end())
      managers.push_back(
          {port->second, manager.get<"priority">(), name_or_number(wire::kSmStates, manager.get<"state">())});
  });
  if (done) fabric_.subnets.front().managers = std::move(managers);
  return done;
}

Result<> OmniPathSubnet::read_quarantine() {
  return each<opa::kQuarantined>(wire::Request(opa::kQuarantine), [&](wire::View<opa::kQuarantined> held) {
    const auto behind = port_at(held.get<"trusted_lid">(), held.get<"trusted_port">());
    std::string reasons;
    for (unsigned bit = 0; bit < 32; ++bit) {
      if ((held.get<"reasons">() >> bit & 1U) != 0)
        reasons += (reasons.empty() ? "" : ", ") + name_or_number(opa::kQuarantineReasons, 1U << bit);
    }
    if (behind)
      fabric_.quarantined.push_back({*behind,
                                     {held.get<"node_guid">()},
                                     std::string(padded_text(held.get<"claimed.description">())),
                                     std::move(reasons)});
  });
}

Result<> OmniPathSubnet::read_routes(std::optional<Lid> only) {
  Result<> done = each<opa::kSwitch>(wire::Request(opa::kSwitches), [&](wire::View<opa::kSwitch> info) {
    if (info.get<"adaptive_routing.enabled">() != 0) fabric_.subnets.front().adaptive_routing = true;
  });
  if (!done) return done;
  wire::Request request(opa::kLinearBlocks);
  if (only) request.where(wire::By::block, only->value / opa::kLidsInBlock);
  done = each<opa::kLinearBlock>(request, [&](wire::View<opa::kLinearBlock> block) {
    const auto owner = port_at(block.get<"lid">(), 0);
    const std::size_t first = std::size_t{block.get<"block">()} * opa::kLidsInBlock;
    if (!owner || !fabric_.nodes[owner->node].is_switch() || first > Lid::kLastUnicast) return;
    std::vector<std::uint8_t>& table = fabric_.nodes[owner->node].forwarding;
    table.resize(std::max(table.size(), first + opa::kLidsInBlock), model::Node::kNoRoute);
    for (unsigned entry = 0; entry < opa::kLidsInBlock; ++entry)
      table[first + entry] = static_cast<std::uint8_t>(block.at<"ports">(entry));
  });
  for (model::Node& node : fabric_.nodes) node.forwarding_is_partial = node.is_switch() && (only || !done);
  return done;
}

Result<> OmniPathSubnet::identify_cables(const std::vector<PortRef>& ports) {
  const auto request = [&](std::size_t index) {
    wire::Request cable(opa::kCableParts);
    return cable.where(wire::By::lid, fabric_[fabric_.addressed(ports[index])].lid.value_or(Lid{}).value)
        .where(wire::By::port, ports[index].number);
  };
  // A port with no cable, or with a fixed one, has no page to give.
  sa_.ask_each(ports.size(), request, [&](std::size_t index, const Reply& reply) {
    for (const opa::CablePage& page : opa::CablePage::join(reply.records.views<opa::kCablePart>())) {
      if (page.text("serial_number").empty()) continue;
      fabric_[ports[index]].cable = std::make_shared<model::CableIdentity>(model::CableIdentity{
          std::string(page.text("vendor")), std::string(page.text("part_number")),
          std::string(page.text("serial_number")), page.meters(),
          page.has_half(0) && (page.has_half(1) || page.number("module") != wire::kQsfpDd)
              ? modules::medium_of(page.number("technology"))
              : model::Medium::unknown});
    }
    return reply.arrived;
  });
  return {};
}

}  // namespace fabscope::mgmt
