#include "cli/live_options.h"

namespace fabscope::cli {
namespace {

/// As `into`, for an option that has a second target.
template <typename Target, typename Parse>
ValueParser into_both(Target& one, Target& other, Parse parse) {
  return [&one, &other, parse](const std::string& text) {
    Result<> parsed = into(one, parse)(text);
    other = one;
    return parsed;
  };
}

}  // namespace

void LiveOptions::add_to(std::vector<Option>& options) {
  const ValueParser add_device = [this](const std::string& text) {
    return into(devices.emplace_back(), parse_device)(text);
  };
  const auto timeout = [](std::string_view text) -> Result<Duration> {
    Result<Duration> time = parse_duration(text);
    if (time && (*time < 1ms || *time > 60s)) return fail("'{}' is not from 1ms to 60s", text);
    return time;
  };
  options.push_back(
      {"--device", "NAME[:PORT]",
       "Ask through this port; repeat it for more subnets (default: every subnet that this host is on)",
       add_device});
  m_key.add_to(options);
  options.push_back({"--smp-window", "N", "Subnet management packets in flight (default 4)",
                     into(limits.smp_window, count_from(1U, 256U))});
  options.push_back({"--window", "N", "Counter queries in flight (default 128; on Omni-Path 16)",
                     into_both(limits.window, administrators.window, count_from(1U, 4096U))});
  options.push_back({"--node-window", "N", "Counter queries in flight to one node (default 2)",
                     into(limits.node_window, count_from(1U, 256U))});
  options.push_back(
      {"--timeout", "SECONDS",
       "How long to wait for a reply; retries double it, up to 2.2 (default 0.2; on Omni-Path 5)",
       into_both(limits.timeout, administrators.timeout, timeout)});
  options.push_back({"--retries", "N", "How often to ask again (default 3; on Omni-Path 1)",
                     into_both(limits.retries, administrators.retries, count_from(0U, 100U))});
  executive.add_to(options);
}

}  // namespace fabscope::cli
