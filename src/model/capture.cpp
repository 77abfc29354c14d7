#include "model/capture.h"

#include <algorithm>
#include <functional>

#include "base/text/units.h"

namespace fabscope::model {

std::string Capture::name() const {
  if (files.empty()) return {};
  return files.size() == 1 ? files.front()
                           : files.front() + " and " + counted(files.size() - 1, "later part");
}

std::pair<std::string, std::uint64_t> Capture::locate(std::uint64_t frame) const {
  const auto last = std::ranges::lower_bound(last_frames, frame);
  if (last == last_frames.end()) return {name(), frame};
  const auto part = static_cast<std::size_t>(last - last_frames.begin());
  return {files.at(part), frame - (part > 0 ? last_frames[part - 1] : 0)};
}

std::string Capture::other_traffic() const {
  std::vector<std::pair<std::string, std::uint64_t>> kinds(stats.other.begin(), stats.other.end());
  std::ranges::stable_sort(kinds, std::greater(), [](const auto& kind) { return kind.second; });
  std::string text;
  for (const auto& [protocol, count] : kinds)
    text += (text.empty() ? "" : ", ") + grouped(count) + ' ' + protocol;
  return text;
}

}  // namespace fabscope::model
