// Whatever is swept again and again.
#pragma once

#include "model/problem.h"
#include "store/write/writer.h"

namespace fabscope::monitor {

struct SweepResult {
  /// Valid until the next sweep. Null if there is nothing new, as when a manager sweeps less often than it is
  /// asked.
  const store::InventorySnapshot* snapshot = nullptr;
  bool rediscovered = false;
  store::Moment moment;
  std::vector<model::Problem> problems;
};

class Source {
 public:
  Source() = default;
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;
  virtual ~Source() = default;

  /// As `store::kind_of` its snapshots.
  [[nodiscard]] virtual std::string kind() const = 0;
  /// The first call discovers, whatever it is told. A call that fails may be made again.
  virtual Result<SweepResult> sweep(bool rediscover) = 0;
};

}  // namespace fabscope::monitor
