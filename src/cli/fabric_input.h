// Where `check`, `topo` and `route` get their fabric: from paths, or else by asking.
#pragma once

#include "cli/live_fabric.h"
#include "topology/load.h"

namespace fabscope::cli {

struct FabricOptions {
  void add_to(std::vector<Option>& options);

  LiveOptions live;
  std::vector<std::string> name_maps;
  bool adaptive_routing = false;
};

class FabricInput {
 public:
  explicit FabricInput(const FabricOptions& options) : options_(options) {}

  /// Those of the options. One with no entry is an error.
  Result<> read_name_maps();
  /// Discovers the live fabric. False, having noted why, if that cannot be done.
  bool go_live();
  /// Null unless `go_live` succeeded.
  LiveFabric* live() { return live_ ? &*live_ : nullptr; }

  /// `contents` can be taken once; the live fabric, again and again as more is asked.
  std::optional<model::Fabric> take();

  /// Says each problem and the first few unanswered requests. True if any evidence was lost.
  [[nodiscard]] bool report(const std::optional<model::Fabric>& fabric) const;
  /// The problems that lost evidence, which a file that is written from the fabric must pass on.
  [[nodiscard]] std::vector<std::string> gaps() const;

  /// What has been read from paths.
  topology::Contents contents;
  std::vector<model::Problem> problems;
  /// Older views of the subnets that `take` gave.
  std::vector<model::Fabric> earlier;

 private:
  const FabricOptions& options_;
  std::optional<LiveFabric> live_;
};

/// For `--interval`: at most a day.
Result<Duration> parse_interval(std::string_view text);

}  // namespace fabscope::cli
