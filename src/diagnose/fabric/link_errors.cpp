// Cables that damage what they carry. Only a rise counts: a total says nothing of when.
#include <algorithm>

#include "diagnose/bit_errors.h"
#include "diagnose/fabric/rules.h"

namespace fabscope::diagnose {
namespace {

bool harms_packets(const Examination& exam, PortRef port, Counter counter) {
  return is_physical_error(
      role_of(info_of(counter), exam.fabric.subnets[exam.fabric[port].subnet].link_layer));
}

struct ErrorsAtPort {
  PortRef port;
  BitErrors errors;
  std::string text;
  /// Set if they had stopped by the last sweep.
  std::optional<Time> until;
  /// A store has them in its newest sweep alone, as it has those of a link that is about to go down.
  bool are_new = false;
};

std::optional<ErrorsAtPort> errors_between_sweeps(const Examination& exam, PortRef port) {
  ErrorCounts counts;
  std::vector<std::string> parts;
  model::Values deltas;
  const auto note = [&](Counter counter) {
    const std::uint64_t delta = exam.delta(port, counter);
    if (delta == 0) return delta;
    parts.push_back(fmt::format("{} by {}", info_of(counter).title, grouped(delta)));
    deltas.emplace_back(fmt::format("{}_rise", info_of(counter).key), delta);
    return delta;
  };
  for (const auto& [counter, is_saturated, total] : exam.fabric.latest.at(port).entries()) {
    if (harms_packets(exam, port, counter)) counts.add(info_of(counter).key, note(counter));
  }
  if (counts.largest() == 0) return std::nullopt;
  if (const auto* corrected = exam.fabric.latest.at(port).find(Role::corrected_errors))
    note(corrected->counter);
  BitErrors errors(counts, exam.span(port), LinkType::of(exam.fabric.rate_of(port)), exam.thresholds);
  errors.values.insert(errors.values.begin(), deltas.begin(), deltas.end());
  std::string text = fmt::format("in {}, {} raised {}: {}", readable(exam.span(port)), exam.name(port),
                                 listed(parts, parts.size()), errors.text);
  return ErrorsAtPort{port, std::move(errors), std::move(text)};
}

/// A link counts errors as it goes down, while it is down and as it trains.
bool came_with_outage(const Examination& exam, PortRef port) {
  return exam.outages.touches(port, exam.span(port), {});
}

/// They are evidence for whatever took the link down, and say how bad a link is that flaps.
void observe_errors_of_outage(const Examination& exam, PortRef socket, Finding& cause) {
  for (const PortRef end : exam.ends(socket)) {
    const auto at = came_with_outage(exam, end) ? errors_between_sweeps(exam, end) : std::nullopt;
    if (!at) continue;
    // One link-down brings some errors with it, but no flood.
    if (cause.kind == Kind::link_flapping && at->errors.severity == Severity::critical) {
      cause.severity = Severity::critical;
      if (std::exchange(cause.may_be_restart, false)) cause.certainty = Certainty::likely;
    }
    exam.observe(cause, end, at->text, at->errors.values);
  }
}

/// Between the two sweeps, unless a store shows them to be worse over a longer time.
std::optional<ErrorsAtPort> errors_at(const Examination& exam, PortRef port) {
  std::optional<ErrorsAtPort> now =
      came_with_outage(exam, port) ? std::nullopt : errors_between_sweeps(exam, port);
  const auto is_physical = [&](std::string_view key) {
    const model::CounterInfo* info = model::find_counter(key);
    return info != nullptr && harms_packets(exam, port, info->counter);
  };
  std::optional<PastErrors> past =
      exam.past.empty()
          ? std::nullopt
          : exam.past.errors(exam.id(port), is_physical, LinkType::of(exam.fabric.rate_of(port)),
                             exam.thresholds, exam.id(exam.fabric[port].peer.value_or(port)));
  if (!past) return now;
  if (now && now->errors.severity >= past->judged.severity) {
    std::ranges::move(past->long_rates, std::back_inserter(now->errors.values));
    now->are_new = !exam.past.is_of_range() && past->are_of_last_sweep;
    return now;
  }
  ErrorsAtPort found{port, past->judged,
                     fmt::format("in {}, {} raised {}: {}", readable(past->span), exam.name(port),
                                 listed(past->parts, past->parts.size()), past->judged.text)};
  for (const model::Values* more : {&past->deltas, &past->long_rates})
    found.errors.values.insert(found.errors.values.end(), more->begin(), more->end());
  if (!now && past->last.last_age >= 1min) found.until = past->last.last;
  return found;
}

std::uint64_t old_errors_at(const Examination& exam, PortRef port) {
  const model::PortCounters& counters = exam.fabric.latest.at(port);
  std::uint64_t most = 0;
  for (const auto& [counter, is_saturated, total] : counters.entries()) {
    if (!counters.is_saturated(counter) && harms_packets(exam, port, counter))
      most = std::max(most, counters.get(counter).value_or(0));
  }
  return most;
}

struct SickCable {
  PortRef socket;
  /// The worst first.
  std::vector<ErrorsAtPort> seen;
};

/// Half of a switch's cables, or of those to its hosts, do not go bad by chance.
void report_sick_switches(Examination& exam, const std::vector<SickCable>& sick) {
  constexpr std::size_t kMaxByChance = 4;
  const model::Fabric& fabric = exam.fabric;
  std::map<NodeIndex, std::vector<PortRef>> by_switch;
  for (const SickCable& cable : sick) {
    for (const PortRef end : exam.ends(cable.socket)) {
      if (fabric.nodes[end.node].is_switch() && fabric[end].peer) by_switch[end.node].push_back(end);
    }
  }
  for (auto& [node, ports] : by_switch) {
    std::erase_if(ports, [&](PortRef port) { return exam.cause_at(port) != nullptr; });
    std::size_t cables = 0;
    std::size_t to_hosts = 0;
    for (const model::Port& port : fabric.nodes[node].ports) {
      cables += port.peer ? 1U : 0U;
      to_hosts += port.peer && !fabric.nodes[port.peer->node].is_switch() ? 1U : 0U;
    }
    if (ports.size() <= kMaxByChance || 2 * ports.size() < (to_hosts > 0 ? to_hosts : cables)) continue;
    Finding& finding = exam.add(Kind::link_errors, Severity::warning, Certainty::likely, exam.key({node, 0}));
    finding.may_lie_elsewhere = true;
    finding.summary =
        fmt::format("Errors rose on {} of the {} of {}: the fault is in the switch, or in a batch of cables",
                    ports.size(), counted(cables, "cable"), exam.name({node, 0}));
    finding.action =
        "Check the switch's temperature, fans and firmware. Then change one of the cables, and see whether "
        "its errors stop.";
    exam.blame_port(finding, {node, 0});
    for (const PortRef port : ports) {
      exam.blame_cable(finding, port);
      exam.explain(finding, port);
    }
    exam.count_pairs(finding, ports);
  }
}

void report_sick_cable(Examination& exam, const SickCable& cable) {
  const auto& [socket, seen] = cable;
  const ErrorsAtPort& worst = seen.front();
  const bool counts = exam.fabric[socket].has_link() && worst.errors.severity != Severity::info;
  Finding* const cause = exam.cause_at(socket);
  Finding* finding = cause;
  // One link-down is the lesser news, or is the repair.
  const bool is_new =
      cause == nullptr || (counts && cause->kind == Kind::link_flapping && cause->may_be_restart);
  if (is_new) {
    finding = &exam.add_for_cable(Kind::link_errors, worst.errors.severity, Certainty::confirmed, socket);
    finding->summary =
        worst.until
            ? fmt::format("Errors rose on the cable {} until {}: {}", exam.cable_name(socket),
                          readable(*worst.until), worst.errors.text)
            : fmt::format("Errors {} on the cable {}: {}", exam.past.is_of_range() ? "rose" : "are rising",
                          exam.cable_name(socket), worst.errors.text);
    finding->action = fmt::format(
        "Reseat and clean the cable at both ends, then replace it. If the errors stay with {}, it is the "
        "port.{}",
        exam.name(worst.port), advice_until_repair(exam, socket));
    finding->may_be_restart = std::ranges::all_of(seen, &ErrorsAtPort::are_new);
    if (finding->may_be_restart) finding->certainty = Certainty::likely;
  }
  if (counts) finding->severity = std::max(finding->severity, worst.errors.severity);
  for (const ErrorsAtPort& at : seen) exam.observe(*finding, at.port, at.text, at.errors.values);
  if (is_new && cause != nullptr) exam.supersede(*cause);
}

}  // namespace

void find_link_errors(Examination& exam) {
  std::vector<ErrorsAtPort> few;
  std::vector<SickCable> sick;
  for (const PortRef socket : exam.link_ends) {
    std::vector<ErrorsAtPort> seen;
    for (const PortRef end : exam.ends(socket)) {
      if (auto errors = errors_at(exam, end)) seen.push_back(std::move(*errors));
    }
    Finding* cause = exam.cause_at(socket);
    if (seen.empty() && cause != nullptr) observe_errors_of_outage(exam, socket, *cause);
    // A port with no link sees noise.
    if (seen.empty() || (cause == nullptr && !exam.fabric[socket].has_link())) continue;
    std::ranges::sort(seen, std::greater(), [](const ErrorsAtPort& at) {
      return std::pair(at.errors.severity, at.errors.per_second);
    });
    if (cause == nullptr && seen.front().errors.severity == Severity::info) {
      few.push_back(seen.front());
    } else {
      sick.push_back({socket, std::move(seen)});
    }
  }
  report_sick_switches(exam, sick);
  for (const SickCable& cable : sick) report_sick_cable(exam, cable);
  if (few.empty()) return;

  Finding& note = exam.add(Kind::link_errors, Severity::info, Certainty::confirmed, "few");
  note.summary = fmt::format("{} had errors, at a rate within the thresholds", counted(few.size(), "cable"));
  note.action = "A longer --interval can tell a slow trickle from chance.";
  for (const ErrorsAtPort& at : few) {
    exam.blame_cable(note, at.port);
    exam.observe(note, at.port, at.text, at.errors.values);
  }
}

void find_old_errors(Examination& exam) {
  std::vector<PortRef> scarred;
  for (const PortRef socket : exam.link_ends) {
    const std::vector<PortRef> ends = exam.ends(socket);
    const PortRef worst = std::ranges::max(ends, {}, [&](PortRef end) { return old_errors_at(exam, end); });
    const bool rising =
        std::ranges::any_of(ends, [&](PortRef end) { return errors_at(exam, end).has_value(); });
    if (old_errors_at(exam, worst) > 0 && exam.fabric[socket].peer && !rising &&
        exam.cause_at(socket) == nullptr)
      scarred.push_back(worst);
  }
  if (scarred.empty()) return;
  std::ranges::stable_sort(scarred, std::greater(), [&](PortRef port) { return old_errors_at(exam, port); });

  Finding& note = exam.add(Kind::link_errors, Severity::info, Certainty::confirmed, "old");
  const bool watched = !exam.fabric.earlier.empty();
  note.summary = fmt::format("Errors were once counted on {}{}", counted(scarred.size(), "cable"),
                             watched ? ", and are not rising" : "; one sweep cannot say when");
  note.action = watched ? "Nothing, unless they rise." : "Check again with an --interval.";
  for (const PortRef port : scarred) {
    exam.blame_cable(note, port);
    std::vector<std::string> parts;
    model::Values values;
    for (const auto& [counter, is_saturated, total] : exam.fabric.latest.at(port).entries()) {
      if (total == 0 || !is_physical_error(info_of(counter).role)) continue;
      parts.push_back(fmt::format("{} {}", info_of(counter).title, grouped(total)));
      values.emplace_back(info_of(counter).key, total);
    }
    exam.observe(note, port, fmt::format("{} has {}", exam.name(port), listed(parts, parts.size())),
                 std::move(values));
  }
}

}  // namespace fabscope::diagnose
