// The rule on a link's totals, on each cable of a fabric.
#include "rules/link/totals.h"

#include "base/text/units.h"
#include "rules/fabric/rules.h"

namespace fabscope::rules {
namespace {

std::optional<std::uint64_t> link_downs_at(const model::Fabric& fabric, PortRef port) {
  const model::PortCounters& counters = fabric.latest.at(port);
  if (!counters.empty() && !counters.may_have_counted(Role::link_downs)) return 0;
  const auto* downs = counters.find(Role::link_downs);
  return downs == nullptr ? std::nullopt : std::optional(downs->value);
}

/// Finds what a port's link-downs would be if its cable were sound.
class UsualLinkDowns {
 public:
  explicit UsualLinkDowns(const model::Fabric& fabric) : fabric_(fabric) {}

  /// Nothing if the port's link-downs cannot be told from restarts of the device at the other end.
  std::optional<LinkDownTotal> at(PortRef port) {
    const std::optional<std::uint64_t> count = link_downs_at(fabric_, port);
    if (!count) return std::nullopt;
    // So few are no excess, whatever the other ports have.
    if (*count < kMinExcessLinkDowns) return LinkDownTotal{*count};
    const PortRef far = peer(port);
    if (!fabric_.nodes[port.node].is_switch()) {
      // An adapter's counters start again with its host, and a restart of its switch shows on its neighbours.
      if (const auto rails = other_rails(port); !rails.empty()) return beside_rails(*count, rails);
      return beside(*count, far_ends(ports_beside(far, false)), "the switch's other adapters")
          .value_or(LinkDownTotal{*count});
    }
    if (!fabric_.nodes[far.node].is_switch()) {
      // Nearly all rails are settled by this, without a closer look.
      if (*count - std::min(*count, rails_of(far).fewest_link_downs) < kMinExcessLinkDowns)
        return std::nullopt;
      return beside_rails(*count, counting_as_long(port, far_ends(other_rails(far))));
    }
    // Of two switches, the one that started last has seen no restart of the other.
    if (!uptime(port) || uptime(far) < uptime(port)) return std::nullopt;
    return beside(*count, ports_beside(port, true), "its other links to switches")
        .value_or(LinkDownTotal{*count});
  }

 private:
  using Ports = std::vector<PortRef>;

  struct Rails {
    Ports ports;
    /// At the switches' ends of their cables.
    std::uint64_t fewest_link_downs = UINT64_MAX;
  };

  [[nodiscard]] PortRef peer(PortRef port) const { return fabric_[port].peer.value_or(port); }
  [[nodiscard]] std::optional<Duration> uptime(PortRef port) const {
    return fabric_.nodes[port.node].chip.uptime;
  }

  [[nodiscard]] Ports far_ends(Ports ports) const {
    for (PortRef& port : ports) port = peer(port);
    return ports;
  }

  /// Of the host that has `port`.
  const Rails& rails_of(PortRef port) {
    constexpr std::size_t kMaxRails = 64;
    if (rails_by_node_.empty()) {
      rails_by_node_.resize(fabric_.nodes.size(), &rails_[""]);
      for (const PortRef each : fabric_.ports()) {
        const auto& host = fabric_.nodes[each.node].host;
        if (!host || !fabric_[each].peer) continue;
        Rails& rails = rails_[*host];
        rails_by_node_[each.node] = &rails;
        if (rails.ports.size() < kMaxRails) rails.ports.push_back(each);
        rails.fewest_link_downs =
            std::min(rails.fewest_link_downs, link_downs_at(fabric_, peer(each)).value_or(0));
      }
    }
    return *rails_by_node_[port.node];
  }

  Ports other_rails(PortRef port) {
    Ports others = rails_of(port).ports;
    std::erase(others, port);
    return others;
  }

  /// The other ports of a switch that lead to switches, or else to adapters.
  [[nodiscard]] Ports ports_beside(PortRef port, bool to_switches) const {
    Ports others;
    for (PortRef other{port.node, 1}; fabric_.has(other) && other.number <= model::Node::kMaxInfinibandPorts;
         ++other.number) {
      const model::NodeType type = fabric_.nodes[peer(other).node].type;
      if (other != port && fabric_[other].peer &&
          type == (to_switches ? model::NodeType::switch_node : model::NodeType::adapter))
        others.push_back(other);
    }
    return others;
  }

  /// A switch that has run for longer has seen more of a host's reboots. Gives those of `ports` that have
  /// counted for about as long as `port`, or else for longer. Without uptimes, the one that has counted most.
  [[nodiscard]] Ports counting_as_long(PortRef port, Ports ports) const {
    const std::optional<Duration> own = uptime(port);
    if (ports.empty()) return ports;
    if (!own)
      return {std::ranges::max(ports, {}, [&](PortRef each) { return link_downs_at(fabric_, each); })};
    std::erase_if(ports, [&](PortRef each) { return uptime(each) < *own / 5 * 4; });
    Ports alike = ports;
    std::erase_if(alike, [&](PortRef each) { return uptime(each) > *own / 4 * 5; });
    return alike.empty() ? ports : alike;
  }

  /// By their median, so that a second bad cable does not hide the first.
  [[nodiscard]] std::optional<LinkDownTotal> beside(std::uint64_t count, const Ports& others,
                                                    const char* what) const {
    std::vector<std::uint64_t> counts;
    for (const PortRef other : others) {
      if (const auto downs = link_downs_at(fabric_, other)) counts.push_back(*downs);
    }
    if (counts.empty()) return std::nullopt;
    const auto middle = counts.begin() + (std::ssize(counts) / 2);
    std::ranges::nth_element(counts, middle);
    return LinkDownTotal{count, *middle, what};
  }

  [[nodiscard]] std::optional<LinkDownTotal> beside_rails(std::uint64_t count, const Ports& rails) const {
    std::optional<LinkDownTotal> total = beside(count, rails, "the host's other rails");
    if (total) total->are_others_rails = true;
    return total;
  }

  const model::Fabric& fabric_;
  // Both are filled when they are first needed.
  std::unordered_map<std::string_view, Rails> rails_;  ///< by host
  std::vector<const Rails*> rails_by_node_;
};

std::vector<CounterTotal> physical_errors_at(const model::Fabric& fabric, PortRef port) {
  std::vector<CounterTotal> errors;
  if (!fabric.latest.at(port).may_have_physical_errors()) return errors;
  for (const auto& [counter, is_saturated, value] : fabric.latest.at(port).entries()) {
    if (value > 0 &&
        is_physical_error(role_of(info_of(counter), fabric.subnets[fabric[port].subnet].link_layer)) &&
        std::ranges::count(fabric[port].refused_counters, counter) == 0)
      errors.push_back({&info_of(counter), value, is_saturated});
  }
  return errors;
}

/// Two sweeps that show an increase do not say that the rest of the total is from before a repair.
Duration time_watched(const Examination& exam, PortRef port) {
  Duration watched = Duration::max();
  for (const PortRef end : exam.ends(port)) {
    const bool is_quiet =
        exam.delta(end, Role::physical_errors) == 0 && exam.delta(end, Role::link_downs) == 0;
    const Duration uptime = exam.fabric.nodes[end.node].chip.uptime.value_or(Duration::max());
    watched = std::min(watched, is_quiet && exam.span(end) <= uptime ? exam.span(end) : Duration::zero());
  }
  return watched;
}

/// A store knows when errors came, and whether a repair has ended them.
bool is_judged_by_store(const Examination& exam, PortRef port) {
  const model::History* history = exam.history_of(port);
  return history != nullptr &&
         (history->recorded_length >= 1h || std::ranges::any_of(exam.ends(port), [&](PortRef end) {
            return history->error_intervals.contains(exam.id(end));
          }));
}

LinkTotals totals_of(const Examination& exam, PortRef port, std::vector<EndTotals> ends) {
  const model::Fabric& fabric = exam.fabric;
  const std::vector<PortRef> ports = exam.ends(port);
  for (std::size_t index = 0; index < ends.size(); ++index) {
    const model::Chip& chip = fabric.nodes[ports[index].node].chip;
    ends[index].name = exam.name(ports[index]);
    ends[index].blank = exam.blank_observation(ports[index], true);
    ends[index].limits = BerLimits::of(fabric.rate_of(port), fabric[ports[index]].fec, model::Medium::unknown,
                                       chip.nanometers);
  }
  // Of a link that is not known, the fastest kind gives the least that its error rate can be.
  const model::LinkRate rate = fabric[port].is_assumed_up ? model::LinkRate{4, "XDR"} : fabric.rate_of(port);
  return {fabric[port].peer ? exam.cable_name(port) : exam.name(port), std::move(ends),
          rate.bits_per_second(), time_watched(exam, port), exam.blank_for_cable(port)};
}

/// On some hardware a link counts a flood of errors each time that it goes down. If most links whose hosts
/// have rebooted have errors, those are no sign of a bad cable.
bool do_errors_come_with_reboots(const model::Fabric& fabric) {
  constexpr std::size_t kMinPorts = 4;
  std::size_t went_down = 0;
  std::size_t with_errors = 0;
  for (const PortRef port : fabric.ports()) {
    if (link_downs_at(fabric, port).value_or(0) == 0) continue;
    ++went_down;
    with_errors += physical_errors_at(fabric, port).empty() ? 0U : 1U;
  }
  return with_errors >= kMinPorts && 2 * with_errors > went_down;
}

/// An adapter's counters start again with its host, so these are no reboots, even if all its rails share
/// them.
void note_restless_hosts(Examination& exam) {
  constexpr std::uint64_t kMinLinkDowns = 20;
  const model::Fabric& fabric = exam.fabric;
  std::map<std::string_view, std::vector<PortRef>> restless;
  for (NodeIndex index = 0; index < fabric.nodes.size(); ++index) {
    const model::Node& node = fabric.nodes[index];
    if (!node.host || !node.chip.uptime || !fabric.latest.at({index, 1}).may_have_counted(Role::link_downs))
      continue;
    const std::uint64_t count = link_downs_at(fabric, {index, 1}).value_or(0);
    if (count >= kMinLinkDowns && static_cast<double>(count) >= exam.thresholds.link_downs_a_day *
                                                                    in_seconds(*node.chip.uptime) /
                                                                    in_seconds(24h))
      restless[*node.host].push_back({index, 1});
  }
  for (const auto& [host, ports] : restless) {
    if (ports.size() < 2) continue;
    Symptom& note =
        exam.add(Kind::link_flapping, Fault::other, Severity::info, Certainty::one_of, "together");
    note.hosts = {std::string(host)};
    for (const PortRef port : ports)
      exam.observe_counters(note, port,
                            fmt::format("{} has counted {} in {}", exam.name(port),
                                        counted(link_downs_at(fabric, port).value_or(0), "link-down"),
                                        readable(fabric.nodes[port.node].chip.uptime.value_or(Duration()))));
    note.action =
        "Read the host's log. A script that reloads the driver does this, and so do faults of power or heat.";
    note.group = note.id;
    note.finish = [](Symptom& all, Symptom::Members /*members*/) {
      all.summary = "Several adapters have often gone down, without restarting, on " + listed(all.hosts);
    };
  }
}

}  // namespace

void judge_lifetime_totals(Examination& exam) {
  const model::Fabric& fabric = exam.fabric;
  // Totals say nothing of one range of time.
  if (fabric.latest.empty() || exam.is_of_range()) return;
  note_restless_hosts(exam);
  UsualLinkDowns usual(fabric);
  const bool errors_come_with_reboots = do_errors_come_with_reboots(fabric);
  for (const PortRef port : exam.link_ends) {
    if (!fabric[port].has_link()) continue;
    const auto stands_out = [&](PortRef end) {
      return fabric.latest.at(end).may_have_physical_errors() || has_excess(usual.at(end));
    };
    if (!stands_out(port) && !stands_out(fabric[port].peer.value_or(port))) continue;
    std::vector<EndTotals> ends;
    for (const PortRef end : exam.ends(port)) {
      EndTotals& totals = ends.emplace_back(
          EndTotals{.link_downs = usual.at(end), .uptime = fabric.nodes[end.node].chip.uptime});
      const bool may_be_of_reboots = errors_come_with_reboots && link_downs_at(fabric, end) > 0U;
      if (!may_be_of_reboots || has_excess(totals.link_downs))
        totals.errors = physical_errors_at(fabric, end);
    }
    if (is_judged_by_store(exam, port)) continue;
    std::optional<Symptom> symptom = judge_totals(totals_of(exam, port, std::move(ends)), exam.thresholds);
    if (!symptom) continue;
    if (symptom->severity != Severity::info)
      symptom->finish = [&exam, port](Symptom& finding, Symptom::Members /*members*/) {
        exam.count_pairs(finding, {&port, 1});
        if (!finding.may_have_ended) finding.action += advice_until_repair(exam, port);
      };
    exam.symptoms.push_back(std::move(*symptom));
  }
}

}  // namespace fabscope::rules
