#include "collect/mgmt/ib/cables.h"

#include <memory>
#include <set>

#include "base/os/interrupt.h"
#include "collect/modules/module_memory.h"
#include "wire/smp.h"

namespace fabscope::mgmt {
namespace {

using modules::ModuleMemory;

bool claims_cable_info(const SmpClient& client, model::NodeIndex node) {
  return (client.access[node].capabilities & NodeAccess::kHasCableInfo) != 0;
}

bool can_tell_fec(const SmpClient& client, const model::Fabric& fabric, model::PortRef port) {
  return fabric[port].has_link() &&
         (client.access[port.node].second_capabilities & NodeAccess::kHasPortInfoExtended) != 0;
}

/// Reads one module, a range at a time, since a node has one slow bus for all its modules.
class MemoryRead : public std::enable_shared_from_this<MemoryRead> {
 public:
  /// Takes what was read, and whether the node gave everything that it was asked for.
  using Done = std::function<void(const ModuleMemory&, bool)>;

  MemoryRead(SmpClient& client, model::PortRef port, ModuleMemory::Depth depth, Done done)
      : client_(client), port_(port), depth_(depth), done_(std::move(done)) {}

  void go_on() {
    const std::optional<wire::MemoryRange> next = memory_.next(depth_);
    if (!next) return done_(memory_, true);
    const wire::MemoryRange range = *next;
    std::vector<std::uint8_t> question(wire::kCableInfo.size);
    wire::put<wire::kCableInfo, "address">(question, range.address);
    wire::put<wire::kCableInfo, "pagenumber">(question, range.page);
    wire::put<wire::kCableInfo, "deviceaddress">(question, wire::kCableDeviceAddress);
    wire::put<wire::kCableInfo, "size">(question, range.size);
    const auto self = shared_from_this();
    client_.get({.target = port_,
                 .attribute = wire::smp::kCableInfo,
                 .modifier = port_.number,
                 .then =
                     [self, range](Bytes data) {
                       self->memory_.add(range, wire::View<wire::kCableInfo>::of(data)->get<"data">());
                       self->go_on();
                     },
                 .otherwise = [self](const std::string& /*reason*/) { self->done_(self->memory_, false); },
                 .data = std::move(question),
                 .has_one_round = true});
  }

 private:
  SmpClient& client_;
  model::PortRef port_;
  ModuleMemory::Depth depth_;
  Done done_;
  ModuleMemory memory_;
};

void keep_identity(const ModuleMemory& memory, model::Port& port) {
  if (auto identity = memory.identity())
    port.cable = std::make_shared<model::CableIdentity>(std::move(*identity));
}

std::uint64_t link_downs_at(const model::Fabric& fabric, model::PortRef port) {
  const auto* counted = fabric.latest.at(port).find(model::Role::link_downs);
  return counted == nullptr ? 0 : counted->value;
}

/// The most pressing comes first.
enum class Urgency : std::uint8_t { rising_errors, suspect, linked, without_link };

Urgency urgency_of(const model::Fabric& fabric, model::PortRef port) {
  if (!fabric[port].has_link()) return Urgency::without_link;
  const model::PortRef peer = fabric[port].peer.value_or(port);
  const auto best = fabric[port].enabled.common_with(fabric[peer].enabled).best();
  bool is_suspect = best && fabric.rate_of(port).slower_than(*best);
  for (const model::PortRef end : {port, peer}) {
    for (const auto& [counter, is_saturated, total] : fabric.latest.at(end).entries()) {
      const model::Role role = info_of(counter).role;
      if (total == 0 || !shows_link_faults(role)) continue;
      if (delta(fabric.earlier.at(end), fabric.latest.at(end), counter) > 0) return Urgency::rising_errors;
      is_suspect = is_suspect || is_physical_error(role);
    }
  }
  return is_suspect ? Urgency::suspect : Urgency::linked;
}

}  // namespace

Result<> read_cable_identities(SmpClient& client, model::Fabric& fabric,
                               const std::vector<model::PortRef>& ports) {
  for (const model::PortRef port : ports) {
    const model::PortRef peer = fabric[port].peer.value_or(port);
    const model::PortRef end = claims_cable_info(client, port.node) ? port : peer;
    if (fabric[port].cable || fabric[peer].cable || !claims_cable_info(client, end.node)) continue;
    client.later([&client, &fabric, end] {
      const auto keep = [&fabric, end](const ModuleMemory& memory, bool /*is_whole*/) {
        keep_identity(memory, fabric[end]);
      };
      std::make_shared<MemoryRead>(client, end, ModuleMemory::Depth::label, keep)->go_on();
    });
  }
  return client.run();
}

/// One call of `read`. Each node is asked about one port at a time.
class ModuleRota::Round {
 public:
  Round(ModuleRota& rota, const Engine& engine, SmpClient& client, model::Fabric& fabric, Duration time)
      : rota_(rota), engine_(engine), client_(client), fabric_(fabric), deadline_(engine.uptime() + time) {}

  void add(model::PortRef port) {
    const auto [waiting, is_idle] = waiting_.try_emplace(port.node);
    waiting->second.push_back(port);
    if (is_idle) read_next(port.node);
  }

 private:
  void read_next(model::NodeIndex node) {
    std::deque<model::PortRef>& ports = waiting_[node];
    if (ports.empty() || engine_.uptime() >= deadline_ || interrupted() || silent_.contains(node)) {
      waiting_.erase(node);
      return;
    }
    const model::PortRef port = ports.front();
    ports.pop_front();
    const Duration start = engine_.uptime();
    rota_.visits_[{fabric_.nodes[node].guid, port.number}] = {start, fabric_[port].has_link(),
                                                              link_downs_at(fabric_, port)};
    fabric_.physical.erase(port);
    if (!can_tell_fec(client_, fabric_, port)) return read_module(port);
    client_.get({.target = port,
                 .attribute = wire::smp::kPortInfoExtended,
                 .modifier = port.number,
                 .then =
                     [this, port](Bytes data) {
                       const auto info = *wire::View<wire::kPortInfoExtended>::of(data);
                       if ((info.get<"capabilitymask">() & 1) != 0) {
                         fabric_[port].fec = model::FecMode::of_mad(info.get<"fecmodeactive">());
                         note_read(port);
                       }
                       read_module(port);
                     },
                 .otherwise =
                     [this, port, start](const std::string& /*reason*/) {
                       note_failure(port.node, start);
                       read_module(port);
                     },
                 .has_one_round = true});
  }

  void read_module(model::PortRef port) {
    if (silent_.contains(port.node) || !rota_.may_have_cable_info(client_, fabric_, port.node))
      return go_on_later(port.node);
    const auto done = [this, port, start = engine_.uptime()](const ModuleMemory& memory, bool is_whole) {
      if (!is_whole) note_failure(port.node, start);
      take_module(port, memory);
      go_on_later(port.node);
    };
    std::make_shared<MemoryRead>(client_, port, ModuleMemory::Depth::monitors, done)->go_on();
  }

  void go_on_later(model::NodeIndex node) {
    client_.next([this, node] { read_next(node); });
  }

  void take_module(model::PortRef port, const ModuleMemory& memory) {
    const bool has_link = fabric_[port].has_link();
    const bool claims = claims_cable_info(client_, port.node);
    if (memory.identity()) {
      keep_identity(memory, fabric_[port]);
      note_read(port).module = memory.readings(has_link ? fabric_.rate_of(port).lanes : 0);
      rota_.gives_cable_info_[fabric_.nodes[port.node].guid] = true;
    } else if (has_link && claims) {
      note_read(port);
    } else if (silent_.contains(port.node) || (has_link && ++failures_[port.node] == kTriesOfUnclaimed)) {
      rota_.gives_cable_info_.try_emplace(fabric_.nodes[port.node].guid, false);
    }
  }

  model::PhysicalLayer& note_read(model::PortRef port) {
    model::PhysicalLayer& physical = fabric_.physical[port];
    physical.from = {fabric_.subnets.front().source, std::chrono::system_clock::now()};
    return physical;
  }

  /// A refusal comes at once. A node that has stopped answering must cost one time-out, not one for each
  /// port.
  void note_failure(model::NodeIndex node, Duration start) {
    if (engine_.uptime() - start >= engine_.limits().timeout) silent_.insert(node);
  }

  /// One port may lead to the switch's own aggregation node, which has no cable.
  static constexpr unsigned kTriesOfUnclaimed = 2;

  ModuleRota& rota_;
  const Engine& engine_;
  SmpClient& client_;
  model::Fabric& fabric_;
  Duration deadline_;
  /// Of the nodes that are being asked.
  std::map<model::NodeIndex, std::deque<model::PortRef>> waiting_;
  std::set<model::NodeIndex> silent_;
  std::map<model::NodeIndex, unsigned> failures_;
};

/// NVIDIA's switches do not claim it in their capability mask, so they are tried.
bool ModuleRota::may_have_cable_info(const SmpClient& client, const model::Fabric& fabric,
                                     model::NodeIndex node) const {
  const model::Node& known = fabric.nodes[node];
  const auto tried = gives_cable_info_.find(known.guid);
  return claims_cable_info(client, node) || (known.is_switch() && known.vendor_id == NodeAccess::kMellanox &&
                                             (tried == gives_cable_info_.end() || tried->second));
}

std::vector<model::PortRef> ModuleRota::ports_due(const SmpClient& client, const model::Fabric& fabric,
                                                  Duration now, const ModuleBudget& budget) const {
  // A port with errors is read again this much sooner.
  constexpr int kHaste = 10;
  std::vector<std::tuple<bool, Duration, Urgency, model::PortRef>> due;
  for (const model::PortRef port : fabric.ports()) {
    const bool has_link = fabric[port].has_link();
    // An adapter's port without a link cannot be reached.
    if (!has_link &&
        (!fabric.nodes[port.node].is_switch() || !may_have_cable_info(client, fabric, port.node)))
      continue;
    if (!may_have_cable_info(client, fabric, port.node) && !can_tell_fec(client, fabric, port)) continue;
    const Urgency urgency = urgency_of(fabric, port);
    const auto visit = visits_.find({fabric.nodes[port.node].guid, port.number});
    const bool is_new = visit == visits_.end();
    const bool has_changed = !is_new && (visit->second.had_link != has_link ||
                                         visit->second.link_downs != link_downs_at(fabric, port));
    const bool is_pressing = has_changed || urgency == Urgency::rising_errors;
    if (!is_new && !has_changed && now - visit->second.at < budget.pause / (is_pressing ? kHaste : 1))
      continue;
    due.emplace_back(!is_pressing, is_new ? Duration::min() : visit->second.at, urgency, port);
  }
  std::ranges::sort(due);
  std::vector<model::PortRef> ports(std::min(due.size(), budget.ports));
  for (std::size_t index = 0; index < ports.size(); ++index)
    ports[index] = std::get<model::PortRef>(due[index]);
  return ports;
}

Result<> ModuleRota::read(const Engine& engine, SmpClient& client, model::Fabric& fabric,
                          const ModuleBudget& budget) {
  Round round(*this, engine, client, fabric, budget.time);
  for (const model::PortRef port : ports_due(client, fabric, engine.uptime(), budget))
    client.later([&round, port] { round.add(port); });
  return client.run();
}

}  // namespace fabscope::mgmt
