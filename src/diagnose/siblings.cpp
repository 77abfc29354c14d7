#include "diagnose/siblings.h"

namespace fabscope::diagnose {

Siblings::Siblings(const evidence::Capture& capture) {
  for (const evidence::Flow& flow : capture.flows) {
    if (flow.sequence.stall) ++pairs_[std::minmax(flow.src, flow.dst)].stalled;
  }
  if (pairs_.empty()) return;
  for (const evidence::Flow& flow : capture.flows) {
    const auto pair = pairs_.find(std::minmax(flow.src, flow.dst));
    const evidence::SequenceStats& stats = flow.sequence;
    if (pair == pairs_.end() || stats.stall || !stats.last_answered) continue;
    if (!stats.unanswered_since) ++pair->second.finished;
    auto& answered_last = pair->second.answered_last;
    if (answered_last.empty() || stats.last_answered > answered_last.rbegin()->second->sequence.last_answered)
      answered_last[flow.first_seen] = &flow;
  }
}

const evidence::Flow* Siblings::answered_during(const evidence::Flow& stalled,
                                                const evidence::Stall& stall) const {
  const Pair& pair = pairs_.at(std::minmax(stalled.src, stalled.dst));
  // A flow that began after the last try may be of a new job, on a host that has come back.
  const auto too_late = pair.answered_last.upper_bound(stall.last_try);
  if (too_late == pair.answered_last.begin()) return nullptr;
  const evidence::Flow* witness = std::prev(too_late)->second;
  const Time answered = witness->sequence.last_answered.value_or(Time());
  if (answered >= stall.since.time) return witness;

  // A collective stops soon after one of its queue pairs does. Then it takes more of them, and an answer to a
  // request that left later than the stalled one.
  if (!witness->ack_latency || pair.finished <= pair.stalled) return nullptr;
  const Duration margin = 2 * witness->ack_latency->mean;
  // Where the answers are lost after the tap, it is enough that others passed it with them and were heard.
  const bool answers_lost = stall.cause == evidence::Stall::Cause::answer_ignored;
  return answered > stall.waiting_since + (answers_lost ? -margin : margin) ? witness : nullptr;
}

}  // namespace fabscope::diagnose
