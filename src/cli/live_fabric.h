// The subnets that this machine is on, for the commands that ask them.
#pragma once

#include "cli/live_options.h"
#include "collect/mgmt/probe.h"
#include "model/naming.h"
#include "model/problem.h"

namespace fabscope::cli {

/// What goes wrong with one subnet is a problem, and does not stop the others.
class LiveFabric {
 public:
  /// Discovers the subnet of each chosen port, or else of every port with a link. Fails if there is none.
  static Result<LiveFabric> discover(const LiveOptions& options, std::vector<model::Problem>& problems);

  void read_routes(std::optional<Lid> only = std::nullopt);
  /// Sweeps, reads the routes, and sweeps again once `interval` has passed. Zero sweeps once.
  void watch(Duration interval);
  struct FollowResult {
    /// The subnets whose counters are fresh, until the next call.
    std::vector<const model::Fabric*> swept;
    std::vector<model::Problem> failures;
    bool rediscovered = false;
  };
  /// One sweep of a long watch, as `Probe::follow`.
  FollowResult follow(bool rediscover);
  /// Fills in the serial numbers and lengths that the ports can give.
  void identify(const std::vector<model::Cable*>& cables);
  void identify_all();
  /// The subnets share the budget's time.
  void read_modules(mgmt::ModuleBudget budget);

  /// A copy of each subnet as it is known so far, and before that as it was, if it changed while it was
  /// watched.
  [[nodiscard]] std::vector<model::Fabric> subnets() const;

 private:
  struct Subnet {
    std::unique_ptr<mgmt::Transport> transport;
    std::unique_ptr<mgmt::Engine> engine;
    std::unique_ptr<mgmt::Probe> probe;
    /// The last thing that went wrong, which is said once.
    std::string failure;
  };

  LiveFabric(std::vector<model::Problem>& problems, bool tells_progress)
      : problems_(&problems), tells_progress_(tells_progress) {}

  void tell_terminal(std::string_view message) const;

  /// A subnet of which anything was found is kept, even if discovery then failed.
  Result<> add(const mgmt::LocalPort& port, const LiveOptions& options);
  Result<> add(const mgmt::Access& access, const std::string& source);
  Result<> add(Subnet subnet);
  void for_each(const std::function<Result<>(mgmt::Probe&)>& step);

  std::vector<Subnet> subnets_;
  std::vector<model::Problem>* problems_;
  bool tells_progress_;
};

}  // namespace fabscope::cli
