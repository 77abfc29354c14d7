#include "cli/check/policy_options.h"

#include "verdict/policy/files.h"

namespace fabscope::cli {

void PolicyOptions::add_to(std::vector<Option>& options) {
  options.push_back({"--ignore", "FILE",
                     "Known faults, as lines of an id, kind or host, an expiry and a reason", &ignore_});
  options.push_back({"--thresholds", "FILE", "Limits, as lines of: NAME = NUMBER", &thresholds_});
  options.push_back(
      {"--expect", "COUNTxRATE", "The ports that a host must have up, such as 8x400G or 8x400G,2x100G",
       ValueParser([this](const std::string& text) { return add_expected_ports(text, expected_ports_); })});
}

Result<model::Policy> PolicyOptions::read() const {
  model::Policy policy{.expected_ports = expected_ports_, .now = std::chrono::system_clock::now()};
  if (thresholds_) {
    const auto thresholds = read_text_file(*thresholds_, verdict::read_thresholds);
    if (!thresholds) return fail(thresholds.error());
    policy.thresholds = *thresholds;
  }
  if (ignore_) {
    auto acknowledged = read_text_file(*ignore_, verdict::read_acknowledgements);
    if (!acknowledged) return fail(acknowledged.error());
    policy.acknowledged = std::move(*acknowledged);
  }
  return policy;
}

}  // namespace fabscope::cli
