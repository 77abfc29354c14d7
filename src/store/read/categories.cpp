#include "store/read/categories.h"

#include <algorithm>

#include "base/text/text.h"
#include "model/host_counters.h"

namespace fabscope::store {

Category category_of(std::string_view counter) {
  const std::string name = lower_case(model::without_member(counter));
  const auto has_any = [&](std::initializer_list<std::string_view> parts) {
    return std::ranges::any_of(parts, [&](std::string_view part) { return name.find(part) != name.npos; });
  };
  if (name == kSentBytes || name == kReceivedBytes) return Category::traffic;
  // Every job that ends flushes its queues.
  if (has_any({"cqe", "deferred"})) return Category::other;
  if (has_any({"discard", "drop", "constraint", "relay", "out_of_buffer"})) return Category::discards;
  if (has_any({"err", "down", "uncorrect", "retrans", "exceeded", "out_of_seq", "storm", "icrc", "seqnak",
               "timeout", "num_oos"}))
    return Category::errors;
  if (name == "port_xmit_wait" || has_any({"cnp", "ecn"}) || name.ends_with("pause") ||
      name.ends_with("pause_ctrl_phy"))
    return Category::congestion;
  return Category::other;
}

}  // namespace fabscope::store
