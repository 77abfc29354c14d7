#include "cli/check/policy_options.h"

#include "diagnose/policy/files.h"

namespace fabscope::cli {

void PolicyOptions::add_to(std::vector<Option>& options) {
  options.push_back({"--ignore", "FILE", "Known faults, as lines of: ID EXPIRY REASON", &ignore_});
  options.push_back({"--thresholds", "FILE", "Limits, as lines of: NAME = NUMBER", &thresholds_});
}

Result<evidence::Policy> PolicyOptions::read() const {
  evidence::Policy policy{.now = std::chrono::system_clock::now()};
  if (thresholds_) {
    const auto thresholds = read_text_file(*thresholds_, diagnose::read_thresholds);
    if (!thresholds) return fail(thresholds.error());
    policy.thresholds = *thresholds;
  }
  if (ignore_) {
    auto acknowledged = read_text_file(*ignore_, diagnose::read_acknowledgements);
    if (!acknowledged) return fail(acknowledged.error());
    policy.acknowledged = std::move(*acknowledged);
  }
  return policy;
}

}  // namespace fabscope::cli
