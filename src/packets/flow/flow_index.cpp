#include "packets/flow/flow_index.h"

#include <ranges>

namespace fabscope::packets {
namespace {

constexpr int kMaxVisited = 64;
/// These are searched only after a time-out, or for replies that have stopped fitting.
constexpr std::ptrdiff_t kMaxGuessesVisited = 256;

}  // namespace

FlowIndex::Entry FlowIndex::add(Channel& channel) {
  const bool paired = channel.peer != nullptr;
  Entry entry{by_port_.emplace((2U * channel.src_port) + (paired ? 1 : 0), &channel)};
  if (!channel.held.empty()) {
    entry.unpaired = unpaired_.emplace(channel.held.front().psn.value(), &channel);
  } else if (!paired) {
    entry.unpaired = unpaired_.emplace(channel.flow->first_psn().value(), &channel);
  }
  if (paired && channel.basis == Channel::Basis::guess)
    entry.guessed = guessed_.insert(guessed_.begin(), &channel);
  return entry;
}

void FlowIndex::remove(const Entry& entry) {
  by_port_.erase(entry.by_port);
  if (entry.unpaired) unpaired_.erase(*entry.unpaired);
  if (entry.guessed) guessed_.erase(*entry.guessed);
}

unsigned FlowIndex::flows_with_port(std::uint16_t port, unsigned most) const {
  unsigned count = 0;
  for (auto at = by_port_.lower_bound(2U * port);
       count < most && at != by_port_.end() && at->first / 2 == port; ++at)
    ++count;
  return count;
}

void FlowIndex::visit_by_port(std::uint16_t port, const Visit& visit) const {
  auto at = by_port_.lower_bound(2U * port);
  for (int left = kMaxVisited; left > 0 && at != by_port_.end() && at->first / 2 == port; --left, ++at) {
    if (!visit(*at->second)) return;
  }
}

std::vector<Channel*> FlowIndex::visit_unpaired(Psn psn, Time now, const Visit& visit) const {
  std::vector<Channel*> idle;
  const bool visits_all = std::ssize(unpaired_) <= kMaxVisited;
  auto left = std::min<std::ptrdiff_t>(std::ssize(unpaired_), kMaxVisited);
  for (auto group_end = unpaired_.upper_bound(psn.value()); left > 0;) {
    // PSNs wrap.
    if (group_end == unpaired_.begin()) group_end = unpaired_.end();
    const auto group = unpaired_.lower_bound(std::prev(group_end)->first);
    for (auto at = group; at != group_end && left > 0; ++at, --left) {
      if (!visit(*at->second)) return idle;
      if (!visits_all && at->second->flow->idle(now) >= Sequence::kLongestDelay) idle.push_back(at->second);
    }
    group_end = group;
  }
  return idle;
}

void FlowIndex::visit_guessed(const Visit& visit) const {
  for (Channel* channel : guessed_ | std::views::take(kMaxGuessesVisited)) {
    if (!visit(*channel)) return;
  }
}

}  // namespace fabscope::packets
