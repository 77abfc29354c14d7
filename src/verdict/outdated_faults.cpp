#include "verdict/outdated_faults.h"

#include <algorithm>

#include "base/text/units.h"

namespace fabscope::verdict {
namespace {

using Field = model::Subnet::Field;
using Part = model::PhysicalLayer::Part;

/// What the fabric shows of one port of a host, after the host's files were written.
class LaterView {
 public:
  LaterView(const model::Fabric& fabric, model::PortRef at, Time after)
      : fabric_(fabric), at_(at), subnet_(fabric.subnets.at(fabric[at].subnet)), after_(after) {}

  /// Nothing unless it contradicts the symptom. `earlier` is null for a port that the host had lost.
  [[nodiscard]] std::optional<model::Observation> refutes(const Symptom& symptom,
                                                          const model::HostPort* earlier) const {
    if (symptom.kind == Kind::port_down || symptom.fault == Fault::unconfigured_port) return is_up();
    if (symptom.kind == Kind::link_degraded && earlier != nullptr)
      return runs_at(symptom.expected_bits_per_second.value_or(earlier->bits_per_second.value_or(0) + 1));
    if (symptom.kind == Kind::module_alarm) return was_read_again(Part::module, "its module was read again");
    if (earlier == nullptr || (symptom.kind != Kind::link_errors && symptom.kind != Kind::link_flapping &&
                               symptom.kind != Kind::counter_saturated))
      return std::nullopt;
    if (symptom.fault != Fault::weak_signal) return were_cleared(*earlier);
    const auto rates = was_read_again(Part::rates, "its bit error rates were read again");
    return rates ? rates : has_restarted();
  }

 private:
  [[nodiscard]] std::optional<model::Observation> if_later(const model::Provenance& by,
                                                           std::string_view text) const {
    // Files that are collected together show one moment, and a flapping link may be up in one of them.
    constexpr Duration kTimeToCollectFiles = 15min;
    if (!by.seen_at || elapsed(after_, *by.seen_at) < kTimeToCollectFiles) return std::nullopt;
    return model::Observation{
        by.source,
        fmt::format("{}: {} at {}", named_port(fabric_, at_).text(), text, readable(*by.seen_at)),
        {{"read_at", rfc3339(*by.seen_at)}}};
  }

  [[nodiscard]] std::optional<model::Observation> is_up() const {
    const model::Port& port = fabric_[at_];
    const bool is_active = port.state == model::PortState::active ||
                           (port.state == model::PortState::unknown && fabric_.lid_of(at_));
    if (!port.peer || !is_active) return std::nullopt;
    return if_later(subnet_.source_of(Field::unseen_cables), "it was up");
  }

  [[nodiscard]] std::optional<model::Observation> runs_at(std::uint64_t due) const {
    if (!is_up() || fabric_.rate_of(at_).bits_per_second() < due) return std::nullopt;
    return if_later(subnet_.source_of(Field::rates), "it ran at " + fabric_.rate_of(at_).text());
  }

  /// The fabric's own rules then judge the new reading.
  [[nodiscard]] std::optional<model::Observation> was_read_again(Part part, std::string_view text) const {
    const auto found = fabric_.physical.find(at_);
    if (found == fabric_.physical.end()) return std::nullopt;
    const model::PhysicalLayer& read = found->second;
    if (part == Part::module ? read.module.empty() : read.rates.empty()) return std::nullopt;
    return if_later(read.source_of(part), text);
  }

  [[nodiscard]] std::optional<model::Observation> has_restarted() const {
    const model::Provenance by = subnet_.source_of(Field::counters);
    const std::optional<Duration> uptime = fabric_.nodes[at_.node].chip.uptime;
    if (!uptime || !by.seen_at || fabric_.latest.at(at_).empty() || *uptime >= elapsed(after_, *by.seen_at))
      return std::nullopt;
    return if_later(by, "it had restarted, and its new counters were read");
  }

  [[nodiscard]] std::optional<model::Observation> were_cleared(const model::HostPort& earlier) const {
    const bool has_fallen = std::ranges::any_of(earlier.counters, [&](const auto& counter) {
      const model::CounterInfo* info = model::find_counter(counter.first);
      return info != nullptr && shows_link_faults(info->role) &&
             fabric_.latest.at(at_).get(info->counter).value_or(UINT64_MAX) < counter.second;
    });
    return has_fallen
               ? if_later(subnet_.source_of(Field::counters), "its counters had been cleared, and were read")
               : has_restarted();
  }

  const model::Fabric& fabric_;
  model::PortRef at_;
  const model::Subnet& subnet_;
  Time after_;
};

const model::HostPort* port_of_host(const model::Host& host, const model::NamedPort& named) {
  for (const model::HostAdapter& adapter : host.adapters) {
    for (const model::HostPort& port : adapter.ports) {
      if (adapter.name == named.name && port.number == named.number) return &port;
    }
  }
  return nullptr;
}

std::vector<model::NamedPort> ports_of_fault(const Symptom& symptom) {
  std::vector<model::NamedPort> ports = symptom.ports.empty() ? symptom.subjects : symptom.ports;
  if (symptom.fault != Fault::unconfigured_port) return ports;
  for (const model::HostAdapter& adapter : symptom.host->adapters) {
    for (const model::HostPort& port : adapter.ports) {
      if (port.state == "INIT" || port.state == "ARMED")
        ports.push_back(named_port(*symptom.host, adapter, port.number));
    }
  }
  return ports;
}

/// One for each of the symptom's ports, or none.
std::vector<model::Observation> signs_of_end(const Symptom& symptom, Time read_before,
                                             const model::Fabric& fabric, model::Inventory& inventory) {
  std::vector<model::Observation> signs;
  for (const model::NamedPort& port : ports_of_fault(symptom)) {
    const model::PortIndex index = inventory.add_port(port);
    const std::optional<model::NodeIndex> node = inventory[index.device].node;
    if (!node || !fabric.has({*node, index.number})) return {};
    auto sign = LaterView(fabric, {*node, index.number}, read_before)
                    .refutes(symptom, port_of_host(*symptom.host, port));
    if (!sign) return {};
    signs.push_back(std::move(*sign));
  }
  return signs;
}

void make_note_of_end(Symptom& symptom, const std::vector<model::Observation>& signs) {
  // Whoever reset a counter has done what this asks for.
  if (symptom.fault == Fault::stuck_counter) symptom.use = Use::evidence;
  symptom.severity = Severity::info;
  symptom.fault = Fault::other;
  symptom.also = {};
  symptom.may_have_ended = true;
  symptom.hot_modules.clear();
  symptom.group.clear();
  symptom.finish = nullptr;
  symptom.summary = fmt::format("A later reading replaces this one: {}", symptom.summary);
  symptom.action = "Nothing. If the later reading shows a fault, that is a finding of its own.";
  symptom.evidence.insert(symptom.evidence.begin(), signs.begin(), signs.end());
}

}  // namespace

void end_outdated_faults(Symptoms& symptoms, const Context& context) {
  const std::optional<model::Fabric>& fabric = context.evidence.fabric;
  if (!fabric) return;
  for (Symptom& symptom : symptoms) {
    if (symptom.host == nullptr || symptom.severity == Severity::info) continue;
    const std::optional<Time> read_before = symptom.host->read_before;
    if (!read_before) continue;
    const std::vector<model::Observation> signs =
        signs_of_end(symptom, *read_before, *fabric, context.inventory);
    if (!signs.empty()) make_note_of_end(symptom, signs);
  }
}

}  // namespace fabscope::verdict
