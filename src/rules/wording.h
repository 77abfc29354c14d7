// Lists in sentences.
#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <vector>

#include "base/hash.h"
#include "base/text/host_list.h"
#include "base/text/units.h"

namespace fabscope::rules {

/// A finding lists all its culprits, and spells out the worst.
inline constexpr std::size_t kMaxObservations = 20;

/// For the id of a finding with several culprits, so that acknowledging it does not cover the next one to
/// join them.
inline std::string fingerprint(std::vector<std::string> culprits) {
  std::ranges::sort(culprits);
  std::uint64_t hash = 0;
  for (const std::string& culprit : culprits) {
    for (const char letter : culprit + '\n') hash = mix(hash, static_cast<unsigned char>(letter));
  }
  return fmt::format("{:08x}", hash >> 32);
}

/// "once", "3 times"
inline std::string times(std::uint64_t count) { return count == 1 ? "once" : counted(count, "time"); }

/// "a", "a and b", "a, b and c", or "a, b, c and 7 more".
inline std::string listed(const std::vector<std::string>& items, std::size_t most = 3) {
  const std::size_t shown = items.size() <= most + 1 ? items.size() : most;
  std::string text;
  for (std::size_t index = 0; index < shown; ++index) {
    if (index > 0) text += index + 1 == items.size() ? " and " : ", ";
    text += items[index];
  }
  return shown == items.size() ? text : fmt::format("{} and {} more", text, grouped(items.size() - shown));
}

/// A few as `listed` does, and more as a host list: "gpu[001-032,040]". A list of many lines is cut short.
inline std::string some_hosts(const std::vector<std::string>& hosts) {
  constexpr std::size_t kLongest = 300;
  const std::string all = hosts.size() <= 2 ? "" : host_list(hosts);
  return all.empty() || all.size() > kLongest ? listed(hosts) : all;
}

}  // namespace fabscope::rules
