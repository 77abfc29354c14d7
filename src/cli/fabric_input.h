// Where `check`, `topo` and `route` get their fabric: from files, or else by asking.
#pragma once

#include "cli/live_fabric.h"
#include "topology/load.h"

namespace fabscope::cli {

class FabricInput {
 public:
  void add_to(std::vector<Option>& options);

  /// Those of the options. One with no entry is an error.
  Result<> read_name_maps();
  /// Of a store, the last sweep counts.
  void read(const std::vector<std::string>& files);
  /// One that came from elsewhere, such as a store. Before `read`.
  void add(model::Fabric fabric) {
    contents_.fabrics.push_back(std::move(fabric));
    ++added_;
  }
  /// Leaves out the files' views of the subnets that were added, even if they are newer.
  void prefer_added();
  /// Hosts that other evidence names, which tell a plan's hosts from its switches.
  void know_hosts(std::vector<std::string> hosts) { contents_.known_hosts = std::move(hosts); }
  /// Discovers the live fabric. False, having noted why, if that cannot be done.
  bool go_live();
  [[nodiscard]] const LiveOptions& live_options() const { return live_options_; }
  /// Null unless `go_live` succeeded.
  LiveFabric* live() { return live_ ? &*live_ : nullptr; }

  /// What was read can be taken once; the live fabric, again and again as more is asked.
  std::optional<model::Fabric> take();

  /// Says each problem and the first few silences. True if any evidence was lost.
  [[nodiscard]] bool report(const std::optional<model::Fabric>& fabric) const;

  /// The problems that lost evidence, which a file that is written from the fabric must pass on.
  [[nodiscard]] std::vector<std::string> gaps() const;
  /// Whether `fabric` came from a file that is known to lack part of it.
  [[nodiscard]] bool is_partial(const model::Fabric& fabric) const;

  std::vector<model::Problem> problems;
  /// Older views of the subnets that `take` gave.
  std::vector<model::Fabric> earlier;

 private:
  LiveOptions live_options_;
  std::vector<std::string> name_maps_;
  bool adaptive_routing_ = false;
  topology::Contents contents_;
  std::vector<std::string> files_;
  std::vector<std::string> partial_sources_;
  std::size_t added_ = 0;  ///< so many, at the start of its fabrics
  std::optional<LiveFabric> live_;
};

/// For `--interval`: at most a day.
Result<Duration> parse_interval(std::string_view text);

}  // namespace fabscope::cli
