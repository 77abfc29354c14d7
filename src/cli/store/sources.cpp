#include "cli/store/sources.h"

#include "cli/live_fabric.h"

namespace fabscope::cli {
namespace {

class FabricSource final : public monitor::Source {
 public:
  FabricSource(LiveOptions options, topology::Contents names, bool reads_modules)
      : options_(std::move(options)), names_(std::move(names)), reads_modules_(reads_modules) {
    options_.tells_progress = false;
  }

  [[nodiscard]] std::string kind() const override { return "fabric"; }

  Result<monitor::SweepResult> sweep(bool rediscover) override {
    problems_.clear();
    const bool is_new = !live_;
    if (is_new) {
      Result<LiveFabric> found = LiveFabric::discover(options_, problems_);
      if (!found)
        return fail("{}. 'fabscope record --local' records this host's adapters", found.error().message);
      found->read_routes();
      live_.emplace(std::move(*found));
    }
    monitor::SweepResult swept{.moment = store::Moment::now()};
    const LiveFabric::FollowResult followed = live_->follow(rediscover && !is_new);
    if (followed.swept.empty()) {
      // A manager that was restarted has closed our connection.
      live_.reset();
      return fail("{}: {}", followed.failures.front().source, followed.failures.front().text);
    }
    swept.rediscovered = is_new || followed.rediscovered;
    if (swept.rediscovered) snapshot_ = join_subnets(*live_);
    auto& fabric = std::get<model::Fabric>(snapshot_);
    if (fabric.subnets.size() > 1 && std::ranges::any_of(fabric.subnets, &model::Subnet::is_omni_path))
      return fail(
          "an Omni-Path subnet has its manager's times, and needs a store of its own; choose one with "
          "--device");
    take_counters(fabric, followed.swept);
    const Time before_modules = std::chrono::system_clock::now();
    if (reads_modules_) live_->read_modules(mgmt::kModulesOfOneSweep);
    take_modules(fabric, followed.swept, before_modules);
    swept.problems = problems_;
    swept.problems.insert(swept.problems.end(), followed.failures.begin(), followed.failures.end());
    if (!fabric.subnets.front().is_omni_path() || take_manager_time(fabric, swept.moment))
      swept.snapshot = &snapshot_;
    return swept;
  }

 private:
  model::Fabric join_subnets(const LiveFabric& live) {
    return topology::join({.fabrics = live.subnets(), .names = names_.names}, problems_)
        .value_or(model::Fabric{});
  }

  static void take_counters(model::Fabric& whole, const std::vector<const model::Fabric*>& parts) {
    whole.earlier = {};
    whole.latest = {};
    for (const model::Fabric* part : parts) {
      for (model::NodeIndex node = 0; node < part->nodes.size(); ++node) {
        const std::optional<model::NodeIndex> same = whole.find(part->nodes[node].guid);
        for (unsigned number = part->nodes[node].port_count(); same && number > 0; --number) {
          if (const auto& counters = part->latest.at({node, number}); !counters.empty())
            whole.latest.add({*same, number}) = counters;
        }
      }
    }
  }

  /// Only the readings of this sweep, since the store has the others.
  static void take_modules(model::Fabric& whole, const std::vector<const model::Fabric*>& parts, Time since) {
    whole.physical.clear();
    for (const model::Fabric* part : parts) {
      for (const auto& [port, physical] : part->physical) {
        const auto node =
            physical.from.seen_at >= since ? whole.find(part->nodes[port.node].guid) : std::nullopt;
        if (!node || !whole.has({*node, port.number})) continue;
        const model::PortRef same{*node, port.number};
        whole.physical[same] = physical;
        whole[same].cable = (*part)[port].cable;
        whole[same].fec = (*part)[port].fec;
      }
    }
  }

  /// Omni-Path's counters are as of its manager's last sweep. False if that one has been stored.
  bool take_manager_time(const model::Fabric& fabric, store::Moment& moment) {
    for (const model::PortRef port : fabric.ports()) {
      if (fabric.latest.at(port).empty()) continue;
      const Time at = fabric.latest.at(port).at;
      moment.time = at;
      moment.is_remote_time = true;
      return std::exchange(last_image_, at) != at;
    }
    return false;
  }

  LiveOptions options_;
  topology::Contents names_;
  bool reads_modules_;
  std::vector<model::Problem> problems_;
  std::optional<LiveFabric> live_;
  store::InventorySnapshot snapshot_;
  Time last_image_;
};

}  // namespace

std::unique_ptr<monitor::Source> fabric_source(LiveOptions options, topology::Contents names,
                                               bool reads_modules) {
  return std::make_unique<FabricSource>(std::move(options), std::move(names), reads_modules);
}

}  // namespace fabscope::cli
