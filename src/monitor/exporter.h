// Turns each sweep into metrics, for a server, a file or both.
#pragma once

#include "base/os/output.h"
#include "monitor/metrics_server.h"
#include "report/recording/metrics.h"
#include "store/format/inventory_snapshot.h"
#include "store/format/store_file.h"
#include "topology/load.h"

namespace fabscope::monitor {

/// What the site says of its fabric.
struct Expectations {
  model::Policy policy;
  /// What `--baseline` holds, if it was given.
  std::optional<topology::Contents> baseline;
  /// Before each judgement, for the files that may have changed. May be empty.
  std::function<Result<>(model::Policy&)> refresh;
};

class Exporter {
 public:
  /// The findings are those of `check` on the store at `place`. `server` may be null.
  Exporter(std::unique_ptr<MetricsServer> server, std::optional<std::string> textfile, store::Location place,
           Expectations expected)
      : server_(std::move(server)),
        textfile_(std::move(textfile)),
        place_(std::move(place)),
        expected_(std::move(expected)) {}

  /// Whether the textfile could be written. Nothing is.
  [[nodiscard]] Result<> check_textfile() const;
  /// `snapshot` is null if the sweep failed: then no counter is given out as if it were fresh.
  /// Unless it `was_stored`, the findings are of earlier sweeps, and the status is not OK.
  Result<> publish(const store::InventorySnapshot* snapshot, bool was_stored,
                   const report::RecorderHealth& health);
  /// For a recorder that cannot begin or go on: no counters, no findings and the status unknown.
  Result<> publish_failure(const report::RecorderHealth& health);
  /// However long the last judgement took.
  void judge_next_sweep() { next_judgement_ = {}; }
  /// What the last judgement had to say of the site's files.
  [[nodiscard]] const std::vector<std::string>& remarks() const { return remarks_; }

 private:
  [[nodiscard]] Result<Output> open_textfile(const std::string& path) const;
  void judge(Duration interval, bool is_current);
  Result<> give_out(const store::InventorySnapshot* snapshot, const report::RecorderHealth& health);

  std::unique_ptr<MetricsServer> server_;
  std::optional<std::string> textfile_;
  store::Location place_;
  Expectations expected_;
  std::vector<std::string> remarks_;
  TextBuffer findings_;
  bool was_current_ = true;
  std::chrono::steady_clock::time_point next_judgement_;
};

}  // namespace fabscope::monitor
