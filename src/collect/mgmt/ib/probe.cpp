#include "collect/mgmt/probe.h"

#include "base/os/interrupt.h"
#include "collect/mgmt/ib/cables.h"
#include "collect/mgmt/ib/discovery.h"
#include "collect/mgmt/ib/service_levels.h"
#include "collect/mgmt/ib/sweeper.h"
#include "collect/mgmt/ib/tables.h"
#include "wire/pkey.h"

namespace fabscope::mgmt {
namespace {

class InfinibandProbe final : public Probe {
 public:
  InfinibandProbe(Engine& engine, std::string source, std::uint64_t m_key,
                  std::span<const std::uint16_t> pkeys)
      : engine_(engine),
        client_(engine, fabric_, m_key),
        pkey_index_(wire::pkey_index(pkeys, wire::kDefaultPartition).value_or(0)) {
    fabric_.subnets.push_back({.source = std::move(source), .seen_at = std::chrono::system_clock::now()});
    // Before a manager has set the port up, its table says nothing.
    const auto is_in_use = [](std::uint16_t pkey) { return wire::partition_of(pkey) != 0; };
    fabric_.subnets.front().is_asked_by_limited_member =
        std::ranges::any_of(pkeys, is_in_use) &&
        pkeys[pkey_index_] != (wire::kDefaultPartition | wire::kFullMember);
  }

  Result<> discover() override { return discover_subnet(client_, fabric_); }
  Result<> read_routes(std::optional<Lid> only) override {
    wants_routes_ = true;
    return read_forwarding_tables(client_, fabric_, only);
  }
  Result<> identify_cables(const std::vector<model::PortRef>& ports) override {
    return read_cable_identities(client_, fabric_, ports);
  }
  Result<> read_modules(const ModuleBudget& budget) override {
    return modules_.read(engine_, client_, fabric_, budget);
  }

  Result<> sweep() override {
    const std::size_t unanswered = fabric_.unanswered.size();
    const Result<> done = read_counters();
    const bool changed = done && !fabric_.earlier.empty() &&
                         (fabric_.unanswered.size() > unanswered || a_link_went_down() || a_link_came_up());
    return changed && !interrupted() ? start_again() : done;
  }

  Result<bool> follow(bool rediscover) override {
    if (!rediscover) {
      // Counters are asked for by LID, so they are only known to be a port's own if it still has that LID
      // afterwards.
      const Result<> done = read_counters();
      const auto changed = done ? changed_ports(client_, fabric_, turn_++) : fail(done.error());
      if (!changed) return fail(changed.error());
      const Result<bool> is_stale =
          changed->empty() && !a_link_went_down() ? have_managers_changed(client_, fabric_) : true;
      if (!is_stale || !*is_stale) return is_stale;
    }
    const Result<> done = start_again();
    before_change_.reset();
    const auto changed = done ? changed_ports(client_, fabric_, turn_) : fail(done.error());
    if (!changed) return fail(changed.error());
    for (const model::PortRef port : fabric_.ports()) {
      if (std::ranges::binary_search(*changed, fabric_.addressed(port))) fabric_.latest.add(port) = {};
    }
    return true;
  }

 private:
  Result<> read_counters() {
    // Counters travel by LID, which takes a port that a subnet manager has set up.
    const auto& origin = fabric_.subnets.front().origin;
    if (!origin || (origin->number != 0 && fabric_[*origin].state != model::PortState::active)) return {};
    if (!sweeper_) sweeper_.emplace(engine_, fabric_, service_levels(*origin), pkey_index_, error_totals_);
    return sweeper_->sweep();
  }

  std::map<Lid, std::uint8_t> service_levels(model::PortRef origin) {
    for (const auto& manager : fabric_.subnets.front().managers.value_or(std::vector<model::Manager>())) {
      if (manager.state != "master" || !fabric_.lid_of(manager.port)) continue;
      return service_levels_from(
          fabric_.lid_of(origin),
          Administrator(engine_, {fabric_.lid_of(manager.port),
                                  client_.access[origin.node].manager_service_level, pkey_index_}));
    }
    return {};
  }

  [[nodiscard]] bool a_link_went_down() const {
    return std::ranges::any_of(fabric_.ports(), [&](model::PortRef port) {
      return delta(fabric_.earlier.at(port), fabric_.latest.at(port), model::Role::link_downs) > 0;
    });
  }

  /// A host that is starting must not be judged by the links that it did not have yet.
  bool a_link_came_up() {
    std::vector<model::PortRef> inactive = fabric_.ports();
    std::erase_if(inactive, [&](model::PortRef port) {
      return !fabric_.nodes[port.node].is_switch() || fabric_[port].state == model::PortState::active ||
             fabric_[port].state == model::PortState::unknown;
    });
    const auto changed = changed_among(client_, fabric_, inactive);
    return changed && !changed->empty();
  }

  /// Counters cannot say whether a link that went down is back, nor whether a node that does not answer is
  /// still plugged in.
  Result<> start_again() {
    model::Fabric before = std::exchange(fabric_, {});
    fabric_.subnets.push_back(
        {.source = before.subnets.front().source,
         .seen_at = std::chrono::system_clock::now(),
         .is_asked_by_limited_member = before.subnets.front().is_asked_by_limited_member});
    const std::vector<NodeAccess> access = std::exchange(client_.access, {});
    Result<> done = discover();
    sweeper_.reset();
    if (!done) {
      fabric_ = std::move(before);
      client_.access = access;
      return done;
    }
    if (wants_routes_) done = read_routes(std::nullopt);
    before.latest = std::exchange(before.earlier, {});
    before_change_ = std::move(before);
    return done ? read_counters() : done;
  }

  Engine& engine_;
  SmpClient client_;
  std::uint16_t pkey_index_;
  Sweeper::ErrorTotals error_totals_;
  std::optional<Sweeper> sweeper_;
  ModuleRota modules_;
  bool wants_routes_ = false;
  unsigned turn_ = 0;
};

}  // namespace

std::unique_ptr<Probe> infiniband_probe(Engine& engine, std::string source, std::uint64_t m_key,
                                        std::span<const std::uint16_t> pkeys) {
  return std::make_unique<InfinibandProbe>(engine, std::move(source), m_key, pkeys);
}

}  // namespace fabscope::mgmt
