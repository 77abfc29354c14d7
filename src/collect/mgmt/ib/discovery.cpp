// Breadth first. Who is at the far end of a cable is asked from one end only.
#include "collect/mgmt/ib/discovery.h"

#include <set>

#include "collect/mgmt/code_names.h"
#include "collect/mgmt/ib/port_rates.h"

namespace fabscope::mgmt {
namespace {

using model::NodeIndex;
using model::NodeType;
using model::PortRef;
using model::PortState;
using Subject = model::UnansweredQuery::Subject;
using PortInfo = wire::View<wire::kPortInfo>;
using NodeInfo = wire::View<wire::kNodeInfo>;

PortState state_in(PortInfo info) {
  constexpr unsigned kDisabled = 3;
  constexpr unsigned kLinkUp = 5;
  if (info.get<"portphysicalstate">() == kDisabled) return PortState::disabled;
  if (info.get<"portphysicalstate">() != kLinkUp) return PortState::down;
  constexpr std::array kStates{PortState::initializing, PortState::armed, PortState::active};
  return kStates.at(std::clamp<unsigned>(info.get<"portstate">(), 2, 4) - 2);
}

/// FDR10 shows as QDR, but for a vendor's attribute that chips from SwitchX and ConnectX-3 on have.
bool may_run_fdr10(const model::Node& node) {
  constexpr std::uint32_t kBull = 0x119f;
  const unsigned id = node.device_id;
  return (id >= 0x1003 && id <= 0x101b) || id == 0xa2d2 || (id >= 0xc738 && id <= 0xd2f0) ||
         (node.vendor_id == kBull && id >> 8 == 0x1b);
}

std::vector<PortRef> ports_to_watch(const model::Fabric& fabric, unsigned turn) {
  constexpr std::size_t kAlwaysWatched = 512;
  constexpr std::size_t kMaxTurns = 6;
  std::set<PortRef> unanswered;
  for (const model::UnansweredQuery& query : fabric.unanswered) {
    if (query.subject == Subject::details) unanswered.insert(query.port);
  }
  std::vector<PortRef> ports;
  std::vector<PortRef> by_turns;
  for (NodeIndex node = 0; node < fabric.nodes.size(); ++node) {
    for (PortRef port{node, 0}; fabric.has(port); ++port.number) {
      const auto& peer = fabric[port].peer;
      // An adapter answers for its own cable.
      const bool is_of_switches =
          fabric.nodes[node].is_switch() && port.number > 0 && !unanswered.contains(port) &&
          (!peer || (fabric.nodes[peer->node].is_switch() && fabric.first_end(port) == port));
      if (fabric[port].lid) ports.push_back(port);
      if (is_of_switches) by_turns.push_back(port);
    }
  }
  const std::size_t turns = std::min((by_turns.size() / kAlwaysWatched) + 1, kMaxTurns);
  for (std::size_t index = turn % turns; index < by_turns.size(); index += turns)
    ports.push_back(by_turns[index]);
  return ports;
}

bool runs_manager(const model::Fabric& fabric, PortRef port) {
  const auto& managers = fabric.subnets.front().managers;
  return managers && std::ranges::count(*managers, port, &model::Manager::port) > 0;
}

std::string manager_state_in(Bytes sm_info) {
  return name_or_number(wire::kSmStates, wire::View<wire::kSmInfo>::of(sm_info)->get<"smstate">());
}

bool is_as_discovered(const model::Fabric& fabric, PortRef port, PortInfo info, const NodeAccess& access) {
  const model::Port& known = fabric[port];
  if (known.lid && known.lid != Lid{info.get<"lid">()}) return false;
  if (known.lid &&
      runs_manager(fabric, port) != ((info.get<"capabilitymask">() & NodeAccess::kIsManager) != 0))
    return false;
  if (port.number == 0) return true;
  if (state_in(info) != known.state) return false;
  const model::LinkRate rate = active_rate(info, access);
  return !known.has_link() ||
         (rate.lanes == known.rate.lanes && (rate.speed == known.rate.speed || known.rate.speed == "FDR10"));
}

class Discovery {
 public:
  Discovery(SmpClient& client, model::Fabric& fabric) : client_(client), fabric_(fabric) {}

  Result<> run() {
    std::string failure = "its reply makes no sense";
    client_.get({{},
                 wire::smp::kNodeInfo,
                 0,
                 [this](Bytes data) { arrive(std::nullopt, *NodeInfo::of(data)); },
                 [&](const std::string& reason) { failure = reason; }});
    Result<> ran = client_.run();
    // A port that did not answer may since have been reached from its other end.
    std::erase_if(fabric_.unanswered, [&](const model::UnansweredQuery& query) {
      return query.subject == Subject::neighbour && fabric_[query.port].peer;
    });
    if (ran && fabric_.nodes.empty())
      return fail("{} itself did not answer: {}; if the subnet has an M_Key, give it with --m-key-file",
                  fabric_.subnets.front().source, failure);
    return ran;
  }

 private:
  auto on_no_answer(PortRef port, Subject subject) {
    return [this, port, subject](const std::string& reason) {
      fabric_.unanswered.push_back({port, subject, reason});
    };
  }

  void ask(PortRef port, std::uint16_t attribute, std::uint32_t modifier, std::function<void(Bytes)> then) {
    client_.get({port, attribute, modifier, std::move(then), on_no_answer(port, Subject::details)});
  }

  /// `from` is nothing for our own port.
  void arrive(std::optional<PortRef> from, NodeInfo info) {
    const unsigned type = info.get<"nodetype">();
    const unsigned ports = info.get<"numports">();
    const unsigned number = info.get<"localportnum">();
    const Guid guid{info.get<"nodeguid">()};
    if (type < 1 || type > 3 || ports > model::Node::kMaxInfinibandPorts || number > ports || !guid ||
        (number == 0 && (from || type != 2)) || fabric_.nodes.size() == model::Fabric::kMaxNodes) {
      if (from) on_no_answer(*from, Subject::neighbour)("its NodeInfo makes no sense");
      return;
    }
    const auto known = fabric_.find(guid);
    const PortRef at{known ? *known : add_node(info), number};
    if (from && fabric_[*from].peer == at) return;
    if (from && !join(*from, at, !known)) return;
    if (!from) fabric_.subnets.front().origin = fabric_.addressed(at);

    const PortRef addressed = fabric_.addressed(at);
    if (!known) {
      ask(addressed, wire::smp::kNodeDescription, 0,
          [this, at](Bytes data) { fabric_.nodes[at.node].description = padded_text(data); });
    }
    if (known && addressed != at) return;
    fabric_[addressed].guid = {info.get<"portguid">()};
    ask(addressed, wire::smp::kPortInfo, addressed.number,
        [this, addressed](Bytes data) { take_address(addressed, *PortInfo::of(data)); });
  }

  NodeIndex add_node(NodeInfo info) {
    constexpr std::array kTypes{NodeType::adapter, NodeType::switch_node, NodeType::router};
    client_.access.emplace_back();
    return fabric_.add({.guid = {info.get<"nodeguid">()},
                        .system_guid = {info.get<"systemimageguid">()},
                        .type = kTypes.at(info.get<"nodetype">() - 1U),
                        .vendor_id = info.get<"vendorid">(),
                        .device_id = info.get<"deviceid">(),
                        .ports = std::vector<model::Port>(info.get<"numports">() + 1U)});
  }

  /// False if `to` cannot be where this cable leads, so that another device has the same GUID.
  bool join(PortRef from, PortRef to, bool is_new) {
    if (!fabric_.has(to) || !fabric_.connect(from, to)) {
      // The cable that `from` was thought to have is then the one that leads to the duplicate.
      const bool from_is_taken = fabric_[from].peer.has_value();
      fabric_.duplicate_guids.push_back(
          from_is_taken && fabric_.has(to)
              ? model::DuplicateGuid{from, to}
              : model::DuplicateGuid{fabric_.has(to) ? to : PortRef{to.node, 0}, from});
      return false;
    }
    fabric_[to].rate = fabric_[from].rate;
    fabric_[to].state = fabric_[from].state;
    if (!fabric_.nodes[to.node].is_switch()) return true;
    DirectedPath path = client_.path_to(from);
    path.push_back(static_cast<std::uint8_t>(from.number));
    NodeAccess& access = client_.access[to.node];
    if (is_new) {
      access.path = std::move(path);
    } else if (path.size() == access.path.size()) {
      access.spare_path = std::move(path);
    }
    return true;
  }

  void take_address(PortRef port, PortInfo info) {
    NodeAccess& access = client_.access[port.node];
    access.capabilities = info.get<"capabilitymask">();
    if ((access.capabilities & NodeAccess::kHasSecondMask) != 0)
      access.second_capabilities = info.get<"capabilitymask2">();
    if (port == fabric_.subnets.front().origin) access.manager_service_level = info.get<"mastersmsl">();
    fabric_[port].lid = Lid{info.get<"lid">()};
    fabric_[port].lmc = info.get<"lmc">();
    if ((access.capabilities & NodeAccess::kIsManager) != 0) ask_manager(port);

    if (!fabric_.nodes[port.node].is_switch()) {
      fabric_[port].state = state_in(info);
      take_link(port, info);
      return;
    }
    ask(port, wire::smp::kSwitchInfo, 0, [this, port](Bytes data) {
      fabric_.nodes[port.node].enhanced_port0 =
          wire::View<wire::kSwitchInfo>::of(data)->get<"enhancedportzero">() != 0;
    });
    for (unsigned number = 1; number <= fabric_.nodes[port.node].port_count(); ++number) {
      client_.later([this, next = PortRef{port.node, number}] {
        client_.get({next, wire::smp::kPortInfo, next.number,
                     [this, next](Bytes data) { take_link(next, *PortInfo::of(data)); },
                     [this, next](const std::string& reason) {
                       if (!fabric_[next].peer) on_no_answer(next, Subject::details)(reason);
                     }});
      });
    }
  }

  void take_link(PortRef port, PortInfo info) {
    if (fabric_[port].peer || state_in(info) >= PortState::initializing)
      read_possible_rates(info, client_.access[port.node], fabric_[port]);
    if (fabric_[port].peer) return;
    fabric_[port].state = state_in(info);
    if (!fabric_[port].has_link()) return;
    fabric_[port].rate = active_rate(info, client_.access[port.node]);
    if (fabric_[port].rate.speed == "QDR" && may_run_fdr10(fabric_.nodes[port.node])) {
      client_.get({port, wire::smp::kMellanoxPortInfo, port.number, [this, port](Bytes data) {
                     if ((wire::View<wire::kMellanoxPortInfo>::of(data)->get<"linkspeedactive">() & 1) == 0)
                       return;
                     for (const PortRef end : {port, fabric_[port].peer.value_or(port)})
                       fabric_[end].rate.speed = "FDR10";
                   }});
    }
    client_.get({port, wire::smp::kNodeInfo, 0,
                 [this, port](Bytes data) { arrive(port, *NodeInfo::of(data)); },
                 on_no_answer(port, Subject::neighbour), true});
  }

  std::vector<model::Manager>& managers() {
    auto& managers = fabric_.subnets.front().managers;
    return managers ? *managers : managers.emplace();
  }

  void ask_manager(PortRef port) {
    client_.get({port, wire::smp::kSmInfo, 0,
                 [this, port](Bytes data) {
                   const auto info = *wire::View<wire::kSmInfo>::of(data);
                   managers().push_back({port, info.get<"priority">(), manager_state_in(data)});
                 },
                 [this, port](const std::string& /*reason*/) { managers().push_back({port}); }});
  }

  SmpClient& client_;
  model::Fabric& fabric_;
};

}  // namespace

Result<std::vector<PortRef>> changed_ports(SmpClient& client, const model::Fabric& fabric, unsigned turn) {
  return changed_among(client, fabric, ports_to_watch(fabric, turn));
}

Result<std::vector<PortRef>> changed_among(SmpClient& client, const model::Fabric& fabric,
                                           const std::vector<PortRef>& ports) {
  std::set<PortRef> changed;
  for (const PortRef port : ports) {
    changed.insert(port);
    client.later([&, port] {
      client.get({port, wire::smp::kPortInfo, port.number, [&, port](Bytes data) {
                    if (is_as_discovered(fabric, port, *PortInfo::of(data), client.access[port.node]))
                      changed.erase(port);
                  }});
    });
  }
  if (const Result<> ran = client.run(); !ran) return fail(ran.error());
  return std::vector(changed.begin(), changed.end());
}

Result<bool> have_managers_changed(SmpClient& client, const model::Fabric& fabric) {
  const auto known = fabric.subnets.front().managers.value_or(std::vector<model::Manager>());
  std::vector<std::string> states(known.size());
  for (std::size_t index = 0; index < known.size(); ++index)
    client.get({known[index].port, wire::smp::kSmInfo, 0,
                [&states, index](Bytes data) { states[index] = manager_state_in(data); }});
  if (const Result<> ran = client.run(); !ran) return fail(ran.error());
  return !std::ranges::equal(known, states, {}, &model::Manager::state);
}

Result<> discover_subnet(SmpClient& client, model::Fabric& fabric) {
  fabric.subnets.front().managers.emplace();
  return Discovery(client, fabric).run();
}

}  // namespace fabscope::mgmt
