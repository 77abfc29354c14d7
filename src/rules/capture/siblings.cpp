#include "rules/capture/siblings.h"

#include <algorithm>
#include <map>
#include <span>

namespace fabscope::rules {
namespace {

using model::Flow;
using model::Stall;

/// Stalls that begin within this of each other have one cause.
constexpr Duration kOneOutage = 1s;
/// Longer than the packets of one moment take to pass a tap, however it delays them.
constexpr Duration kWellAfter = 30ms;

/// Whether the flow's last request arrived. A sender that does not try again has had its answer, whether or
/// not the tap saw that.
bool got_through(const Flow& flow) {
  const model::SequenceStats& stats = flow.sequence;
  if (stats.stall || !stats.last_request || !flow.is_reliable() || flow.remote_error) return false;
  if (stats.last_answered >= stats.last_request) return true;
  return !stats.timeouts && flow.tap_miss_share < model::kMostlyBlind;
}

/// The flows from one host to another that got through. All times are those of requests, since a mirror may
/// delay the replies or miss them.
class GoodFlows {
 public:
  /// In the order in which they began.
  void add(const Flow& flow) {
    const Time end = flow.sequence.last_request.value_or(Time());
    ends_.push_back({end, &flow});
    lasting_.add(flow, end);
    if (flow.largest_sent > kUsuallyFits) lasting_large_.add(flow, end);
  }
  void sort() { std::ranges::sort(ends_, {}, &End::time); }

  /// Those whose last request lies in [from, to].
  [[nodiscard]] std::vector<const Flow*> ending(Time from, Time to, std::size_t most) const {
    std::vector<const Flow*> flows;
    for (auto end = std::ranges::lower_bound(ends_, from, {}, &End::time);
         end != ends_.end() && end->time <= to && flows.size() < most; ++end)
      flows.push_back(end->flow);
    return flows;
  }

  /// One that had begun by `begun_by` and still sent after `after`; one of large packets if there is any.
  [[nodiscard]] const Flow* lasting(Time begun_by, Time after) const {
    const Flow* large = lasting_large_.find(begun_by, after);
    return large != nullptr ? large : lasting_.find(begun_by, after);
  }

 private:
  struct End {
    Time time;
    const Flow* flow = nullptr;
  };

  /// By when a flow began: of those that had begun by then, the one that ended last.
  struct Longest {
    void add(const Flow& flow, Time end) {
      if (ends.empty() || end > ends.rbegin()->second.time) ends[flow.first_seen] = {end, &flow};
    }
    [[nodiscard]] const Flow* find(Time begun_by, Time after) const {
      const auto too_late = ends.upper_bound(begun_by);
      if (too_late == ends.begin() || std::prev(too_late)->second.time <= after) return nullptr;
      return std::prev(too_late)->second.flow;
    }

    std::map<Time, End> ends;
  };

  std::vector<End> ends_;
  Longest lasting_;
  Longest lasting_large_;
};

struct Stalled {
  const Flow* flow = nullptr;
  Stall stall;
};

/// A collective stops soon after one of its queue pairs does, so the others end at about the same time. A
/// dead peer would have stalled them too, unless it died between their last packets and these.
const Flow* finished_alongside(std::span<const Stalled> stalls, const GoodFlows& good) {
  // A stalled flow whose answers pass the tap has no overdue request to go by.
  constexpr Duration kOneStep = 100us;
  const Time asked = stalls.back().stall.asked;
  Time began = Time::min();
  for (const auto& [flow, stall] : stalls) {
    const Duration margin = stall.cause == Stall::Cause::answer_ignored ? kOneStep : Duration();
    began = std::max(began, std::min(stall.asked, stall.waiting_since) - margin);
  }
  const auto later = good.ending(asked + 1ns, asked + kWellAfter, stalls.size());
  if (later.size() == stalls.size()) return later.back();
  const auto concurrent = good.ending(began, asked + kWellAfter, stalls.size() + 1);
  return concurrent.size() > stalls.size() ? concurrent.back() : nullptr;
}

/// The silent host is alive if most of its own flows sent more after it should have answered.
const Flow* sent_meanwhile(std::span<const Stalled> stalls, const GoodFlows& other_way) {
  const auto& [flow, stall] = stalls.front();
  if (!flow->ack_latency) return nullptr;
  const auto later = other_way.ending(stall.asked + (2 * flow->ack_latency->mean), stall.asked + kWellAfter,
                                      stalls.size() + 1);
  return later.size() > stalls.size() ? later.back() : nullptr;
}

using Way = std::pair<Address, Address>;
using Result = std::unordered_map<const Flow*, Siblings>;

/// `outage` has the stalls between two hosts, either way, the earliest first.
void judge_outage(std::span<const Stalled> outage, const std::map<Way, GoodFlows>& good, Result& result) {
  std::map<Way, std::vector<Stalled>> by_way;
  for (const Stalled& stalled : outage) by_way[{stalled.flow->src, stalled.flow->dst}].push_back(stalled);
  const Flow* alongside = nullptr;
  for (const auto& [way, stalls] : by_way) {
    if (alongside == nullptr) alongside = finished_alongside(stalls, good.at(way));
    if (alongside == nullptr) alongside = sent_meanwhile(stalls, good.at({way.second, way.first}));
  }
  for (const auto& [way, stalls] : by_way) {
    const Time asked = stalls.front().stall.asked;
    const Time all_asked = stalls.back().stall.asked + kWellAfter;
    // A flow that began after the last try may be of a new job, on a host that has come back.
    const Time last_try = stalls.front().stall.last_try;
    const Flow* same_way = good.at(way).lasting(last_try, all_asked);
    const Flow* other_way = good.at({way.second, way.first}).lasting(last_try, all_asked);

    Siblings siblings{.witness = alongside != nullptr ? alongside : same_way,
                      .stalled = stalls.size(),
                      .others_were_idle = !good.at(way).ending(asked - kOneOutage, asked, 1).empty()};
    for (const Flow* through : {alongside, same_way}) {
      if (through != nullptr && through->src == way.first)
        siblings.largest_through = std::max(siblings.largest_through.value_or(0), through->largest_sent);
    }
    // The host at the far end is alive if it still sends, and hears the answers.
    if (siblings.witness == nullptr && other_way != nullptr && other_way->sequence.last_answered > all_asked)
      siblings.witness = other_way;
    for (const Stalled& stalled : stalls) result[stalled.flow] = siblings;
  }
}

}  // namespace

std::unordered_map<const Flow*, Siblings> siblings_of_stalls(const model::Capture& capture) {
  std::map<Way, std::vector<Stalled>> stalls_by_pair;
  std::map<Way, GoodFlows> good;
  for (const Flow& flow : capture.flows) {
    const std::optional<Stall>& stall = flow.sequence.stall;
    if (!stall || stall->cause == Stall::Cause::not_ready) continue;
    stalls_by_pair[std::minmax(flow.src, flow.dst)].push_back({&flow, *stall});
    good.try_emplace({flow.src, flow.dst});
    good.try_emplace({flow.dst, flow.src});
  }
  if (good.empty()) return {};
  for (const Flow& flow : capture.flows) {
    const auto way = good.find({flow.src, flow.dst});
    if (way != good.end() && got_through(flow)) way->second.add(flow);
  }
  for (auto& [way, flows] : good) flows.sort();

  Result result;
  for (auto& [pair, stalls] : stalls_by_pair) {
    std::ranges::stable_sort(stalls, {}, [](const Stalled& stalled) { return stalled.stall.asked; });
    for (auto first = stalls.begin(); first != stalls.end();) {
      const auto end = std::find_if(first, stalls.end(), [&](const Stalled& stalled) {
        return elapsed(first->stall.asked, stalled.stall.asked) > kOneOutage;
      });
      judge_outage({first, end}, good, result);
      first = end;
    }
  }
  return result;
}

}  // namespace fabscope::rules
