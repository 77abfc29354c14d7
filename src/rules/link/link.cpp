#include "rules/link/link.h"

#include "model/host_memory.h"
#include "rules/wording.h"

namespace fabscope::rules {

std::vector<Symptom> judge_link(const Link& link, const model::Thresholds& thresholds) {
  std::optional<Symptom> downs = judge_link_downs(link, thresholds);
  std::optional<Symptom> errors = judge_errors(link, thresholds);
  if (!errors) errors = errors_of_outage(link, thresholds);
  // One link-down brings some errors with it, but no flood.
  if (downs && downs->severity != Severity::info && errors && errors->use == Use::evidence &&
      errors->severity == Severity::critical &&
      (!link.is_seen_by_host || downs->certainty == Certainty::confirmed)) {
    downs->severity = Severity::critical;
    if (std::exchange(downs->may_be_restart, false)) downs->certainty = Certainty::likely;
  }
  std::vector<Symptom> symptoms;
  if (downs) symptoms.push_back(std::move(*downs));
  if (errors) symptoms.push_back(std::move(*errors));
  return symptoms;
}

Duration hold_time(std::uint64_t count, Duration length) {
  return std::max(model::kHoldTime, usual_peace(count, length));
}

void StuckCounters::add(const model::CounterInfo& counter, std::string_view name) {
  // A sound link at 400 Gb/s corrects 2^32 blocks within weeks, and no rule goes by them.
  if (counter.role == Role::corrected_errors) return;
  names.emplace_back(name);
  reset_mask |= counter.reset_bit;
  hide_faults = hide_faults || shows_link_faults(counter.role);
}

std::string StuckCounters::text(std::string_view port) const {
  return fmt::format("{} has {} at the maximum", port, listed(names, names.size()));
}

std::string summary_of_stuck_counters(const std::vector<std::string>& ports, bool hide_faults) {
  return fmt::format("Counters are stuck at their maximum on {}, so new {} would not show: {}",
                     counted(ports.size(), "port"), hide_faults ? "errors" : "waits, drops or restarts",
                     listed(ports));
}

}  // namespace fabscope::rules
