// What the ports of a host have counted in all, where tools' output or a snapshot is all that there is to go
// by.
#include "rules/link/totals.h"

#include <algorithm>

#include "rules/host/increases.h"

namespace fabscope::rules {
namespace {

/// One event may raise several counters, so the largest stands for them all.
template <typename Counts>
std::optional<std::uint64_t> largest_total(const model::HostPort& port, Counts counts) {
  std::optional<std::uint64_t> most;
  for (const auto& [name, total] : port.counters) {
    if (counts(name)) most = std::max(most.value_or(0), total);
  }
  return most;
}

std::optional<std::uint64_t> total_of(const model::HostPort& port, Role role) {
  return largest_total(port, [&](const model::CounterName& name) { return name.role() == role; });
}

/// A switch's restart takes down all of a host's rails, so only what one has beyond the others is its own.
std::optional<LinkDownTotal> link_downs_of(const HostExamination& exam, const LocalPort& local) {
  const auto own = total_of(*local.port, Role::link_downs);
  if (!own) return std::nullopt;
  std::vector<std::uint64_t> others;
  for (const LocalPort& other : exam.ports) {
    const auto total = total_of(*other.port, Role::link_downs);
    if (exam.host.is_remote && other.adapter != local.adapter) continue;
    if (total && other.port != local.port && other.port->state != "DOWN" &&
        other.port->link_layer == local.port->link_layer && !local.is_other_half_of(other))
      others.push_back(*total);
  }
  if (others.empty()) return LinkDownTotal{*own};
  std::ranges::sort(others);
  return LinkDownTotal{*own, others[(others.size() - 1) / 2],
                       exam.host.is_remote ? "the device's other ports" : "the host's other rails",
                       !exam.host.is_remote};
}

/// mlxlink says when its own counters were cleared, which need not hold for errors that another tool read.
std::optional<Duration> time_counted(const model::Host& host, const model::HostPort& port) {
  const std::optional<Duration> since_clear = port.physical ? port.physical->rates.since_clear : std::nullopt;
  if (!since_clear) return host.uptime;
  if (total_of(port, Role::physical_errors).value_or(0) == 0) return since_clear;
  return host.uptime ? std::max(host.uptime, since_clear) : std::nullopt;
}

/// For how long, up to the last reading, it has counted no more than a restart of the far end brings. Only
/// that can acquit its totals.
Duration quiet_time(const LocalPort& local) {
  constexpr std::uint64_t kCountOfRestart = 2;
  if (local.earlier == nullptr) return {};
  Duration watched{};
  Duration since_increase = Duration::max();
  for (const model::CounterInterval& interval : local.earlier->intervals) {
    watched = std::max(watched, interval.age + interval.span);
    for (const auto& [name, increase] : interval.increases) {
      if (increase > kCountOfRestart && shows_link_faults(model::role_of(name)))
        since_increase = std::min(since_increase, interval.age);
    }
  }
  return std::min(watched, since_increase);
}

LinkTotals totals_of(const HostExamination& exam, const LocalPort& local) {
  const model::HostPort& port = *local.port;
  // An Ethernet port's tools may give it the name of an InfiniBand speed.
  const model::LinkRate rate = port.is_ethernet() ? model::LinkRate{} : port.rate;
  EndTotals end{
      .name = local.name(),
      .blank = exam.blank_observation(local),
      .link_downs = link_downs_of(exam, local),
      .uptime = time_counted(exam.host, port),
      .limits = BerLimits::of(rate, port.fec, port.cable ? port.cable->medium : model::Medium::unknown, 0)};
  for (const auto& [name, total] : port.counters) {
    const model::CounterInfo* info =
        name.role() == Role::physical_errors ? model::find_counter(name) : nullptr;
    if (info != nullptr && role_of(*info, port.link_layer) == Role::physical_errors)
      end.errors.push_back({info, total, is_at_maximum(*info, total, port.link_layer)});
  }
  return {
      local.name(), {std::move(end)}, port.link_bits_per_second(), quiet_time(local), exam.blank_for(local)};
}

/// Damaged frames among those received need neither the link's rate nor the time.
bool judge_damaged_frames(HostExamination& exam, const LocalPort& local) {
  constexpr double kBitsOfLargestFrame = 8 * 9216;
  constexpr std::uint64_t kMinDamaged = 100;
  // Symbols are also damaged on an idle link.
  const std::uint64_t damaged =
      largest_total(*local.port, [](const std::string& name) {
        return model::role_of(name) == Role::physical_errors && name.find("symbol") == std::string::npos;
      }).value_or(0);
  const std::uint64_t frames = std::max(damaged, total_of(*local.port, Role::received_frames).value_or(0));
  const double rate = share(damaged, frames) / kBitsOfLargestFrame;
  const model::Thresholds& limits = exam.policy.thresholds;
  if (damaged < kMinDamaged || !has_counter(*local.port, Role::received_frames) ||
      rate <= limits.bit_error_rate)
    return false;
  Symptom& symptom =
      exam.add(Kind::link_errors, Fault::lifetime_errors,
               rate > limits.critical_bit_error_rate ? Severity::critical : Severity::warning,
               Certainty::likely, local, "",
               fmt::format("{} of {} frames came damaged: a bit error rate of at least {:.1e}",
                           grouped(damaged), grouped(frames), rate),
               {{"damaged_frames", damaged}, {"received_frames", frames}, {"bit_error_rate", rate}});
  symptom.summary = fmt::format("{} is past its error limit: 1 frame in {} that it received was damaged",
                                local.name(), grouped(frames / damaged));
  symptom.action =
      "Unless it has been repaired since, reseat and clean the cable at both ends, then replace it.";
  symptom.may_have_ended = true;
  return true;
}

bool judge_recoveries(HostExamination& exam, const LocalPort& local, std::optional<Duration> time) {
  const std::uint64_t count = total_of(*local.port, Role::link_recoveries).value_or(0);
  const double days = in_seconds(std::max<Duration>(time.value_or(kAssumedUptime), 24h)) / in_seconds(24h);
  if (local.port->link_layer == model::LinkLayer::omni_path ||
      static_cast<double>(count) < days * exam.policy.thresholds.link_downs_a_day)
    return false;
  const std::string text = fmt::format("{} has had to retrain its link {}{}", local.name(), times(count),
                                       time ? " in " + readable(*time) : "");
  Symptom& symptom = exam.add(Kind::link_errors, Fault::lifetime_errors, Severity::warning, Certainty::likely,
                              local, "", text, {{"link_error_recovery", count}});
  symptom.summary = text;
  symptom.action =
      "Reseat and clean the cable at both ends, then replace it. Reset its counters after the repair.";
  return true;
}

/// "link_down_events 2, rx_errors 1", or empty.
std::string totals_text(const model::HostPort& port) {
  std::vector<std::string> parts;
  for (const auto& [name, total] : port.counters) {
    if (total > 0 && (shows_link_faults(model::role_of(name)) || name == "rx_errors"))
      parts.push_back(fmt::format("{} {}", name, grouped(total)));
  }
  return listed(parts, parts.size());
}

/// True if it has become a symptom.
bool judge_port_totals(HostExamination& exam, const LocalPort& local) {
  const LinkTotals link = totals_of(exam, local);
  std::optional<Symptom> symptom = judge_totals(link, exam.policy.thresholds);
  const bool is_fault = symptom && symptom->severity != Severity::info;
  const bool has_other_fault =
      link.watched < 1h && (!symptom || symptom->kind != Kind::link_errors) &&
      (judge_damaged_frames(exam, local) || judge_recoveries(exam, local, link.ends.front().uptime));
  if (symptom && (is_fault || !has_other_fault)) exam.symptoms.push_back(std::move(*symptom));
  return symptom || has_other_fault;
}

/// What mlx5 counts of its module and its PCIe link. The totals do not say when it was.
void note_adapter_events(HostExamination& exam, const LocalPort& local) {
  struct Event {
    std::string_view counter;
    /// A sound PCIe link retrains a few times at each boot.
    std::uint64_t least;
    Kind kind;
    std::string_view words, action;
  };
  constexpr std::string_view kReseatCard = "If it increases, reseat the card and its riser.";
  constexpr auto kEvents = std::to_array<Event>({
      {"module_high_temp", 1, Kind::module_alarm, "its module was too hot",
       "Check the airflow. 'ethtool -m' shows how hot it is now."},
      {"module_bad_shorted", 1, Kind::module_alarm, "its cable had a short circuit",
       "If it increases, replace the cable."},
      {"rx_pci_signal_integrity", 1000, Kind::host_config, "its PCIe link had errors", kReseatCard},
      {"tx_pci_signal_integrity", 1000, Kind::host_config, "its PCIe link had to retrain", kReseatCard},
  });
  for (const Event& event : kEvents) {
    const auto total = local.port->counters.find(event.counter);
    if (total == local.port->counters.end() || total->second < event.least) continue;
    const auto& [name, count] = *total;
    Symptom& symptom =
        exam.add(event.kind, Fault::other, Severity::info, Certainty::likely, local, name,
                 fmt::format("{}: {} {}", local.name(), name, grouped(count)), {{name, count}});
    symptom.summary = fmt::format("{} has counted {} that {}", local.name(), times(count), event.words);
    symptom.action = event.action;
  }
}

std::string summary_of_harmless_totals(const std::vector<std::string>& names, Severity /*worst*/) {
  return fmt::format("{} {} counted errors or link-downs, but nothing that shows a fault", listed(names),
                     names.size() == 1 ? "has" : "have");
}

}  // namespace

void judge_host_totals(HostExamination& exam) {
  if (!exam.host.is_from_tools && !exam.host.is_collected) return;
  for (const LocalPort& local : exam.ports) {
    note_adapter_events(exam, local);
    const std::string text = totals_text(*local.port);
    // Most hosts of a cluster have counted something.
    if (text.empty() || judge_port_totals(exam, local) || exam.host.is_collected) continue;
    if (local.earlier != nullptr &&
        std::ranges::any_of(local.earlier->intervals, [](const model::CounterInterval& interval) {
          return std::ranges::any_of(interval.increases, [](const auto& counter) {
            return shows_link_faults(model::role_of(counter.first));
          });
        }))
      continue;
    Symptom& symptom =
        exam.add_to_list(Kind::link_errors, Fault::old_errors, Severity::info, Certainty::one_of, local,
                         "totals", fmt::format("{}: {}", local.name(), text), summary_of_harmless_totals);
    symptom.action = "Nothing, unless they increase. Two dated readings show whether they do.";
  }
}

}  // namespace fabscope::rules
