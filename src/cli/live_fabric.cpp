#include "cli/live_fabric.h"

#include <unistd.h>

#include <algorithm>
#include <thread>

#include "base/os/interrupt.h"
#include "cli/console.h"
#include "collect/mgmt/opa/probe.h"

namespace fabscope::cli {
namespace {

Result<std::vector<mgmt::LocalPort>> ports_to_ask(const std::vector<DeviceChoice>& choices) {
  std::vector<mgmt::LocalPort> all = mgmt::local_ports();
  std::vector<mgmt::LocalPort> chosen;
  for (const DeviceChoice& choice : choices.empty() ? std::vector<DeviceChoice>(1) : choices) {
    const Result<mgmt::LocalPort> port = choose_port(all, choice);
    if (!port) return fail(port.error());
    chosen.push_back(*port);
  }
  return choices.empty() ? ports_with_subnets(std::move(all)) : chosen;
}

bool has_port(const model::Fabric& fabric, Guid guid) {
  return std::ranges::any_of(fabric.nodes, [&](const model::Node& node) {
    return std::ranges::count(node.ports, guid, &model::Port::guid) > 0;
  });
}

}  // namespace

Result<LiveFabric> LiveFabric::discover(const LiveOptions& options, std::vector<model::Problem>& problems) {
  if (const auto m_key = options.m_key.key(); !m_key) return fail(m_key.error());
  const auto executive = options.executive.address();
  if (!executive) return fail(executive.error());
  const auto ports =
      *executive && options.devices.empty() ? std::vector<mgmt::LocalPort>() : ports_to_ask(options.devices);
  if (!ports) return fail(ports.error());

  LiveFabric live(problems, options.tells_progress);
  std::vector<model::Problem> failures;
  const auto note = [&](const std::string& source, const Result<>& added) {
    if (!added) failures.push_back({source, added.error().message});
  };
  if (*executive) {
    mgmt::Access access = options.administrators;
    access.executive = *executive;
    note("the Fabric Executive", live.add(access, "the Fabric Executive"));
  }
  for (const mgmt::LocalPort& port : *ports) {
    if (std::ranges::none_of(live.subnets_,
                             [&](const Subnet& known) { return has_port(known.probe->fabric(), port.guid); }))
      note(port.name(), live.add(port, options));
  }
  if (live.subnets_.empty()) return fail(Error{failures.front().text});
  problems.insert(problems.end(), failures.begin(), failures.end());
  return live;
}

Result<> LiveFabric::add(const mgmt::LocalPort& port, const LiveOptions& options) {
  if (port.link == mgmt::LocalPort::Link::omni_path) {
    mgmt::Access access = options.administrators;
    access.device = {port.device, port.number};
    return add(access, port.name());
  }
  auto transport = open_umad(port);
  if (!transport) return fail(transport.error());
  Subnet subnet{std::move(*transport)};
  subnet.engine = std::make_unique<mgmt::Engine>(*subnet.transport, options.limits);
  subnet.probe =
      mgmt::infiniband_probe(*subnet.engine, port.name(), options.m_key.key()->value_or(0), port.pkeys);
  return add(std::move(subnet));
}

Result<> LiveFabric::add(const mgmt::Access& access, const std::string& source) {
  Result<mgmt::Session> session = mgmt::Session::open(access);
  if (!session) return fail(session.error());
  return add(Subnet{.probe = omni_path_probe(std::move(*session), source)});
}

Result<> LiveFabric::add(Subnet subnet) {
  const model::Fabric& fabric = subnet.probe->fabric();
  tell_terminal("discovering the subnet of " + fabric.subnets.front().source);
  Result<> found = subnet.probe->discover();
  // Half of an administrator's tables would make every cable look missing.
  if (fabric.nodes.empty() || (!found && fabric.subnets.front().is_omni_path()))
    return found ? fail("the subnet has no nodes") : found;
  if (!found) subnet.failure = found.error().message;
  subnets_.push_back(std::move(subnet));
  return found;
}

void LiveFabric::for_each(const std::function<Result<>(mgmt::Probe&)>& step) {
  for (Subnet& subnet : subnets_) {
    const Result<> done = interrupted() ? Result<>() : step(*subnet.probe);
    if (!done && std::exchange(subnet.failure, done.error().message) != done.error().message)
      problems_->push_back({subnet.probe->fabric().subnets.front().source, subnet.failure});
  }
}

void LiveFabric::read_routes(std::optional<Lid> only) {
  tell_terminal("reading forwarding tables");
  for_each([&](mgmt::Probe& probe) { return probe.read_routes(only); });
}

void LiveFabric::watch(Duration interval) {
  using Clock = std::chrono::steady_clock;
  const auto second_sweep = Clock::now() + interval;
  for_each(&mgmt::Probe::sweep);
  read_routes();
  if (interval == Duration::zero()) return;
  tell_terminal("watching the counters for " + readable(interval));
  while (!interrupted() && Clock::now() < second_sweep)
    std::this_thread::sleep_until(std::min(second_sweep, Clock::now() + 50ms));
  for_each(&mgmt::Probe::sweep);
}

LiveFabric::FollowResult LiveFabric::follow(bool rediscover) {
  FollowResult followed;
  for (Subnet& subnet : subnets_) {
    const model::Fabric& fabric = subnet.probe->fabric();
    // After a failure, the topology that is kept may be stale.
    const Result<bool> rediscovered = subnet.probe->follow(rediscover || !subnet.failure.empty());
    subnet.failure = rediscovered ? "" : rediscovered.error().message;
    if (rediscovered) followed.swept.push_back(&fabric);
    if (!rediscovered) followed.failures.push_back({fabric.subnets.front().source, subnet.failure});
    followed.rediscovered = followed.rediscovered || rediscovered.value_or(false);
  }
  return followed;
}

void LiveFabric::tell_terminal(std::string_view message) const {
  if (tells_progress_ && ::isatty(STDERR_FILENO) != 0) Console::say(message);
}

void LiveFabric::identify(const std::vector<model::Cable*>& cables) {
  for_each([&](mgmt::Probe& probe) {
    const model::Fabric& fabric = probe.fabric();
    std::vector<model::PortRef> ports;
    std::vector<model::Cable*> wanted;
    for (model::Cable* cable : cables) {
      const auto node = fabric.find(cable->ends[0].guid);
      if (!node || !fabric.has({*node, cable->ends[0].number.value_or(0)})) continue;
      ports.push_back({*node, cable->ends[0].number.value_or(0)});
      wanted.push_back(cable);
    }
    Result<> done = probe.identify_cables(ports);
    for (std::size_t index = 0; index < ports.size(); ++index) {
      if (auto identity = cable_at(fabric, ports[index]).identity)
        wanted[index]->identity = std::move(identity);
    }
    return done;
  });
}

void LiveFabric::identify_all() {
  for_each([](mgmt::Probe& probe) { return probe.identify_cables(probe.fabric().cables()); });
}

void LiveFabric::read_modules(mgmt::ModuleBudget budget) {
  if (budget.time > mgmt::kModulesOfOneCheck.time) tell_terminal("reading every cable's modules");
  budget.time /= static_cast<std::int64_t>(subnets_.size());
  for_each([&](mgmt::Probe& probe) { return probe.read_modules(budget); });
}

std::vector<model::Fabric> LiveFabric::subnets() const {
  std::vector<model::Fabric> fabrics;
  fabrics.reserve(subnets_.size());
  for (const Subnet& subnet : subnets_) {
    if (const auto& before = subnet.probe->before_change()) fabrics.push_back(*before);
    fabrics.push_back(subnet.probe->fabric());
  }
  return fabrics;
}

}  // namespace fabscope::cli
