// The PA's history as a series of samples.
#pragma once

#include "collect/mgmt/opa/images.h"
#include "model/series.h"

namespace fabscope::mgmt {

std::vector<model::SeriesCounter> pa_counters();

struct SeriesRange {
  std::optional<Time> since;
  std::optional<Time> until;
  std::optional<std::size_t> last;  ///< at most so many of the newest
  /// Also the sample before these, which the first of them needs for its deltas, and before that the last
  /// reading of each port that it lacks.
  bool with_baseline = false;
};

/// What went wrong short of stopping a walk.
class ReadingLosses {
 public:
  void count(const ImageReading& reading);
  void count_unsought(std::size_t ports) { unsought_ports_ += ports; }

  /// Of counters that the PA has, and we failed to get.
  [[nodiscard]] std::optional<std::string> problem() const;
  /// Of counters that the manager itself failed to get, or that lie too far before the range.
  [[nodiscard]] std::optional<std::string> remark() const;

 private:
  std::size_t bad_replies_ = 0;
  Error first_bad_reply_;
  std::size_t unanswered_readings_ = 0;
  std::size_t unsought_ports_ = 0;
};

/// A baseline serves only to compute the deltas of later samples.
using SampleTaker = std::function<void(const model::CounterSample&, bool is_baseline)>;

/// Gives the samples oldest first, and never while an image is frozen. Memory does not grow with the
/// history on the manager's disk. After a failure, all that was read has been given.
Result<> read_series(const Administrator& pa, const SeriesRange& range, const PortChoice& choice,
                     std::span<const model::SeriesCounter> counters, ReadingLosses& losses,
                     const SampleTaker& take);

}  // namespace fabscope::mgmt
