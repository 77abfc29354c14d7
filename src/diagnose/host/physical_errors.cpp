// Symbol, CRC and FEC errors of a port's own link.
#include <algorithm>

#include "diagnose/host/increases.h"

namespace fabscope::diagnose {
namespace {

using model::Certainty;
using model::CounterInterval;
using model::Finding;
using model::Kind;
using model::Role;
using model::Severity;

LinkType link_type_of(const model::HostPort& port) {
  if (!port.is_ethernet()) return LinkType::of(port.rate);
  return LinkType::of_ethernet(port.is_bond() ? port.link_bits_per_second() : port.bits_per_second);
}

struct JudgedErrors {
  BitErrors judged;
  CounterInterval interval;
};

/// The intervals with errors, oldest first, since the link was last sound.
class ErrorRun {
 public:
  ErrorRun(const HostExamination& exam, const LocalPort& local)
      : local_(local), thresholds_(exam.policy.thresholds) {}

  void add(const CounterInterval& interval) {
    // A fault that has cleared is not brought back by one stray error.
    if (!intervals_.empty() && intervals_.back().age - interval.age > model::kHoldTime &&
        has_cleared_by(interval.age))
      intervals_.clear();
    intervals_.push_back(interval);
  }

  [[nodiscard]] const CounterInterval& first() const { return intervals_.front(); }

  /// Nothing if there were none of late.
  [[nodiscard]] std::optional<JudgedErrors> current() const {
    if (intervals_.empty()) return std::nullopt;
    JudgedErrors found = worst();
    const Duration held = found.judged.severity == Severity::info ? model::kHoldTime : hold();
    if (intervals_.back().age > held) return std::nullopt;
    return found;
  }

 private:
  [[nodiscard]] Duration hold() const {
    return hold_time(intervals_.size(), first().age - intervals_.back().age);
  }

  [[nodiscard]] bool has_cleared_by(Duration age) const {
    return intervals_.back().age - age > hold() && worst().judged.severity != Severity::info;
  }

  [[nodiscard]] JudgedErrors judge(const CounterInterval& interval) const {
    ErrorCounts counts;
    for (const auto& [name, increase] : interval.increases) {
      if (is_physical_error(model::role_of(name))) counts.add(model::without_member(name), increase);
    }
    return {BitErrors(counts, interval.span, link_type_of(*local_.port), thresholds_), interval};
  }

  /// Those within `window` of the last, as one.
  [[nodiscard]] CounterInterval sum_over(Duration window) const {
    auto next = std::ranges::find_if(
        intervals_, [&](const auto& one) { return one.age - intervals_.back().age < window; });
    CounterInterval sum = *next;
    while (++next != intervals_.end()) merge_into(sum, *next);
    return sum;
  }

  /// A burst shows in its own interval, and a trickle only in a sum.
  [[nodiscard]] JudgedErrors worst() const {
    JudgedErrors found = judge(sum_over(12min));
    const auto consider = [&](const CounterInterval& interval) {
      if (JudgedErrors other = judge(interval); other.judged.severity > found.judged.severity)
        found = std::move(other);
    };
    consider(sum_over(model::kErrorWindow));
    std::ranges::for_each(intervals_, consider);
    return found;
  }

  const LocalPort& local_;
  const model::Thresholds& thresholds_;
  std::vector<CounterInterval> intervals_;
};

/// Another namespace has the port's interface and addresses, and either nothing uses it, or nothing here
/// would show that its driver was reloaded.
bool is_seen_from_outside(const LocalPort& local) {
  const model::HostPort& port = *local.port;
  return port.is_ethernet() && port.interface.empty() && port.gids && port.gids->empty() &&
         (!local.is_in_use() || local.adapter->generation == 0);
}

void report_errors(HostExamination& exam, const LocalPort& local, const JudgedErrors& errors,
                   const std::optional<PastErrors>& past, const CounterInterval& first) {
  const BitErrors& judged = errors.judged;
  Increase increase(local, errors.interval,
                    {Role::physical_errors, Role::link_recoveries, Role::uncorrectable_blocks});
  if (increase.most == 0) return;
  // `judged` has the interval too.
  increase.values.pop_back();
  if (past) increase.values.insert(increase.values.end(), past->long_rates.begin(), past->long_rates.end());
  increase.values.insert(increase.values.end(), judged.values.begin(), judged.values.end());
  if (Finding* cause = exam.link_fault_of(local)) {
    cause->severity = std::max(cause->severity, judged.severity);
    if (cause->certainty == Certainty::one_of && judged.severity != Severity::info &&
        !exam.past.is_of_range())
      cause->certainty = Certainty::likely;
    return increase.support(*cause, exam);
  }
  Finding& finding = exam.add(Kind::link_errors, judged.severity, Certainty::confirmed, local, "",
                              increase.text, increase.values);
  finding.summary = fmt::format("{} receives errors: {}", local.link_name(), judged.text);
  finding.action = judged.severity == Severity::info
                       ? "Nothing, unless they grow."
                       : "Reseat and clean the cable at both ends, then replace it.";
  if (is_seen_from_outside(local)) {
    finding.certainty = Certainty::likely;
    finding.may_lie_elsewhere = true;
  }
  Increase(local, errors.interval, {Role::corrected_errors}).support(finding, exam);
  date_by_interval(finding, exam, first);
}

/// A link that goes down or comes up counts errors as it does, and may have a new cable afterwards. So only
/// those since then count, unless the link is known to be at fault.
void judge_errors(HostExamination& exam, const LocalPort& local, const std::optional<PastErrors>& past) {
  const std::vector<CounterInterval> intervals = link_intervals(exam, local);
  const Finding* cause = exam.link_fault_of(local);
  const bool is_flapping =
      cause != nullptr && cause->kind == Kind::link_flapping && cause->certainty == Certainty::confirmed;
  Duration since_change = Duration::max();
  for (const CounterInterval& interval : intervals) {
    if (!is_flapping && has_link_change(*local.port, interval)) since_change = interval.age;
  }
  ErrorRun run(exam, local);
  for (const CounterInterval& interval : intervals) {
    const bool is_after_change = interval.age + interval.span <= since_change &&
                                 (is_flapping || !has_link_change(*local.port, interval));
    if (is_after_change && interval.age <= model::kErrorWindow &&
        std::ranges::any_of(interval.increases,
                            [](const auto& each) { return is_physical_error(model::role_of(each.first)); }))
      run.add(interval);
  }
  if (const auto errors = run.current()) report_errors(exam, local, *errors, past, run.first());
}

JudgedErrors errors_of_range(const PastErrors& past) {
  constexpr std::string_view kSuffix = "_rise";
  JudgedErrors errors{past.judged, {.span = past.span}};
  for (const auto& [key, value] : past.deltas) {
    if (const auto* increase = std::get_if<std::uint64_t>(&value))
      errors.interval.increases[key.substr(0, key.size() - kSuffix.size())] = *increase;
  }
  return errors;
}

std::optional<PastErrors> errors_in(const Past& past, const HostExamination& exam, const LocalPort& link) {
  return past.errors(
      id_of(exam.host, *link.adapter, link.port->number),
      [&](std::string_view counter) {
        return link.owns(counter) && is_physical_error(model::role_of(counter));
      },
      link_type_of(*link.port), exam.policy.thresholds);
}

void judge_link(HostExamination& exam, const LocalPort& link) {
  if (exam.history() == nullptr) return judge_errors(exam, link, std::nullopt);
  if (!exam.past.is_of_range()) return judge_errors(exam, link, errors_in(exam.past, exam, link));
  const std::optional<model::History> own = history_of_link(exam, link);
  if (const auto past = errors_in(own ? Past({&*own, 1}) : exam.past, exam, link))
    report_errors(exam, link, errors_of_range(*past), past, {});
}

}  // namespace

void find_physical_errors(HostExamination& exam) {
  for (const LocalPort& local : exam.ports) {
    if (!local.port->is_active() && !local.is_in_use()) continue;
    for (const LocalPort& link : local.links()) judge_link(exam, link);
  }
}

}  // namespace fabscope::diagnose
