#include "collect/mgmt/ib/dual_counter.h"

#include <algorithm>

#include "model/counters/port_counters.h"

namespace fabscope::mgmt {
namespace {

std::uint64_t larger_form(const DualCounter::Reading& reading) {
  return std::max(reading.narrow, reading.wide.value_or(0));
}

std::uint64_t delta_of_forms(const DualCounter::Reading& before, const DualCounter::Reading& now) {
  if (!before.wide || !now.wide || *now.wide == 0) return model::delta(before.narrow, now.narrow);
  const bool was_cleared = now.narrow < before.narrow || *now.wide < *before.wide;
  const bool is_stuck_above_wide = now.is_narrow_saturated && *before.wide < before.narrow;
  if (was_cleared || is_stuck_above_wide) return model::delta(*before.wide, *now.wide);
  // The forms are read a moment apart, so the larger of their two deltas would count some errors twice.
  return larger_form(now) - larger_form(before);
}

}  // namespace

void DualCounter::take(const Reading& now) {
  const std::uint64_t larger = larger_form(now);
  const std::uint64_t increase = last_ ? delta_of_forms(*last_, now) : larger;
  total_ = model::delta(total_, larger) == increase ? larger : total_ + increase;
  has_wide_counted_ = has_wide_counted_ || now.wide.value_or(0) != 0;
  last_ = now;
}

}  // namespace fabscope::mgmt
