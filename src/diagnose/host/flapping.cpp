// Links that go down again and again, told from a switch's reboot and from a change of settings.
#include <algorithm>

#include "diagnose/host/increases.h"

namespace fabscope::diagnose {
namespace {

using model::Certainty;
using model::CounterInterval;
using model::Finding;
using model::Kind;
using model::Severity;

/// A switch's reboot or a new cable takes a link down once or twice.
constexpr double kLinkDownsOfRestart = 2;

/// What one counter has shown since the link was last stable.
class LinkDowns {
 public:
  LinkDowns(std::string counter, const model::Thresholds& thresholds)
      : counter_(std::move(counter)), thresholds_(&thresholds) {}

  void add(const CounterInterval& interval, std::uint64_t count) {
    const Duration quiet = sightings_ == 0 ? Duration::zero() : all_.age - interval.age;
    if (is_flapping() && quiet > hold()) *this = LinkDowns(counter_, *thresholds_);
    const CounterInterval seen{interval.until, interval.age, interval.span, false, {{counter_, count}}};
    if (sightings_++ == 0) {
      first_ = all_ = seen;
    } else {
      merge_into(all_, seen);
    }
    if (sightings_ == 1 || quiet > model::kHoldTime) {
      in_burst_ = 0;
      ++bursts_a_day_;
    }
    if (interval.span <= 1h + model::kHoldTime) {
      in_burst_ += static_cast<double>(count);
    } else {
      // Nothing says that they came close together.
      bursts_a_day_ +=
          (static_cast<double>(count) * std::min(1.0, in_seconds(24h) / in_seconds(interval.span))) - 1;
    }
  }

  [[nodiscard]] bool is_recent() const {
    return sightings_ > 0 && all_.age <= (is_flapping() ? hold() : model::kHoldTime);
  }
  [[nodiscard]] bool has_burst_of(double count) const {
    return in_burst_ >= std::max(count, thresholds_->link_downs);
  }
  [[nodiscard]] bool is_flapping() const {
    return has_burst_of(kLinkDownsOfRestart + 1) ||
           (sightings_ > 0 && bursts_a_day_ >= thresholds_->link_downs_a_day);
  }
  [[nodiscard]] bool is_physical() const { return model::role_of(counter_) == model::Role::link_downs; }
  /// A script that tunes an interface drops its carrier a few times, all at once.
  [[nodiscard]] bool is_more_than_tuning() const { return is_physical() || sightings_ > 3 || count() >= 10; }
  [[nodiscard]] std::uint64_t count() const { return sightings_ == 0 ? 0 : all_.increases.begin()->second; }
  [[nodiscard]] auto gravity() const {
    return std::tuple(is_recent(), is_flapping(), in_burst_, is_physical());
  }
  [[nodiscard]] const CounterInterval& first() const { return first_; }
  [[nodiscard]] const CounterInterval& all() const { return all_; }

 private:
  [[nodiscard]] Duration hold() const { return hold_time(count(), first_.age - all_.age); }

  std::string counter_;
  const model::Thresholds* thresholds_;
  CounterInterval first_;
  CounterInterval all_;
  unsigned sightings_ = 0;
  /// Those since the last quiet time.
  double in_burst_ = 0;
  double bursts_a_day_ = 0;
};

/// Of the link's worst counter.
LinkDowns link_downs_of(const HostExamination& exam, const LocalPort& local) {
  std::map<std::string, LinkDowns> by_counter;
  for (const CounterInterval& interval : link_intervals(exam, local)) {
    for (const auto& [name, count] : interval.increases) {
      if (local.owns(name) && shows_link_downs(*local.port, name))
        by_counter.try_emplace(name, name, exam.policy.thresholds).first->second.add(interval, count);
    }
  }
  LinkDowns worst("", exam.policy.thresholds);
  for (const auto& [name, downs] : by_counter) {
    if (worst.count() == 0 || downs.gravity() > worst.gravity()) worst = downs;
  }
  return worst;
}

/// The halves of a Socket Direct card are two adapters, in two slots, on one cable.
bool is_other_half(const LocalPort& one, const LocalPort& other) {
  return one.adapter->system_guid && one.adapter->system_guid == other.adapter->system_guid &&
         one.is_peer_of(other);
}

struct FallenLink {
  LocalPort link;
  LinkDowns downs;
};

/// Whether half of the host's other such ports went down about as often, which one cable cannot explain.
bool is_common_to_ports(const HostExamination& exam, const std::vector<FallenLink>& all,
                        const FallenLink& one) {
  std::size_t others = 0;
  std::size_t alike = 0;
  for (const LocalPort& other : exam.ports) {
    if (other.port == one.link.port || is_other_half(other, one.link) || !other.port->is_active() ||
        other.port->link_layer != one.link.port->link_layer)
      continue;
    const auto is_alike = [&](const FallenLink& each) {
      return each.link.port == other.port && each.downs.is_recent() &&
             2 * each.downs.count() >= one.downs.count();
    };
    ++others;
    alike += std::ranges::any_of(all, is_alike) ? 1U : 0U;
  }
  return alike > 0 && 2 * alike >= others;
}

Finding& report_link_downs(HostExamination& exam, const LocalPort& local, Severity severity,
                           Certainty certainty, const model::Observation& seen, std::uint64_t count,
                           Duration span) {
  Finding& finding = exam.add(Kind::link_flapping, severity, certainty, local, "", seen.text, seen.values);
  finding.summary = fmt::format("{} went down {} in {}", local.link_name(), times(count),
                                readable(std::max<Duration>(span, 1ms)));
  finding.action = severity == Severity::info ? "Nothing, unless it happens again."
                                              : "Unless its switch was restarted or its settings were "
                                                "changed, reseat the cable at both ends, then replace it.";
  return finding;
}

void judge_link_downs(HostExamination& exam, const LocalPort& local, const LinkDowns& downs, bool is_common) {
  const bool is_worth_telling = downs.is_recent() || exam.history() != nullptr;
  if (!is_worth_telling ||
      static_cast<double>(downs.count()) < std::max(exam.policy.thresholds.link_downs, 1.0))
    return;
  Increase increase(local, downs.all(), {model::Role::link_downs, model::Role::carrier_losses});
  increase.text += ", last at " + readable(downs.all().until);
  increase.values.insert(increase.values.end(),
                         {{"link_downs", downs.count()}, {"last_down", rfc3339(downs.all().until)}});
  if (Finding* cause = exam.link_fault_of(local)) return increase.support(*cause, exam);

  const bool is_flapping = downs.is_recent() && downs.is_flapping() && (downs.is_physical() || !is_common);
  const bool may_be_restart =
      downs.is_recent() && downs.has_burst_of(kLinkDownsOfRestart) && downs.is_physical() && !is_common;
  Certainty certainty = Certainty::one_of;
  if (is_flapping && downs.is_more_than_tuning())
    certainty = downs.is_physical() && !is_common ? Certainty::confirmed : Certainty::likely;
  Finding& finding =
      report_link_downs(exam, local, is_flapping || may_be_restart ? Severity::warning : Severity::info,
                        certainty, {"", increase.text, increase.values}, downs.count(), downs.all().span);
  if (is_common) finding.summary += ", as did the host's other ports";
  if (!downs.is_recent()) {
    finding.summary += ", and has been stable since " + readable(downs.all().until);
    finding.until = downs.all().until;
  }
  finding.may_lie_elsewhere = is_common;
  date_by_interval(finding, exam, downs.first());
}

/// In a range that the user chose, even one link-down may have ended a job. False if there was none.
bool judge_link_downs_in_range(HostExamination& exam, const LocalPort& local) {
  const model::PortId id = id_of(exam.host, *local.adapter, local.port->number);
  const auto falls = exam.past.falls(
      {&id, 1},
      [&](std::string_view counter) {
        return local.owns(counter) && (counter == model::kSeenDown || shows_link_downs(*local.port, counter));
      },
      local.link_name(), exam.policy.thresholds);
  if (!falls) return false;
  if (Finding* cause = exam.link_fault_of(local)) {
    cause->evidence.push_back(falls->seen);
    return true;
  }
  Certainty certainty = shows_link_downs(*local.port, "carrier_down_count") && local.port->is_ethernet()
                            ? Certainty::likely
                            : Certainty::confirmed;
  if (static_cast<double>(falls->count) <= kLinkDownsOfRestart) certainty = Certainty::one_of;
  report_link_downs(exam, local, falls->is_flapping ? Severity::warning : Severity::info, certainty,
                    falls->seen, falls->count, falls->span);
  return true;
}

}  // namespace

void find_flapping_ports(HostExamination& exam) {
  const bool is_of_range = exam.history() != nullptr && exam.past.is_of_range();
  std::vector<FallenLink> all;
  for (const LocalPort& local : exam.ports) {
    bool has_fallen = false;
    for (const LocalPort& link : local.links()) {
      // A bond goes down only when its members do, and they say which cable it was.
      if (link.member == nullptr && has_fallen) continue;
      if (is_of_range) {
        has_fallen = judge_link_downs_in_range(exam, link) || has_fallen;
      } else if (local.port->is_active() || local.is_in_use()) {
        all.push_back({link, link_downs_of(exam, link)});
        has_fallen = all.back().downs.is_recent() || has_fallen;
      }
    }
  }
  for (const FallenLink& one : all)
    judge_link_downs(exam, one.link, one.downs, is_common_to_ports(exam, all, one));
}

}  // namespace fabscope::diagnose
