// Adapters that cannot be read, or that programs cannot open.
#include <algorithm>

#include "rules/host/rules.h"

namespace fabscope::rules {
namespace {

using model::HostAdapter;
using model::VerbsAccess;

void report_unreadable(HostExamination& exam, const HostAdapter& adapter, bool is_the_only_fault) {
  std::string seen = adapter.ports.empty() ? "it lists no port" : "the state of its port cannot be read";
  if (adapter.has_timed_out) seen = "its driver did not answer";
  if (adapter.lacks_driver()) seen = "it is on the PCI bus, and no driver has taken it";
  if (!adapter.failure.empty()) seen = adapter.failure;
  // A driver also waits while another program holds the kernel's network lock, and then all of them do.
  Symptom& symptom = exam.add(
      Kind::no_response, Fault::port_down, adapter.has_timed_out ? Severity::warning : Severity::critical,
      Certainty::likely, adapter.name, fmt::format("{}: {}", adapter.name, seen), {{"device", adapter.name}});
  symptom.adapter = &adapter;
  std::map<std::uint64_t, std::vector<std::string>> active;
  for (const LocalPort& local : exam.ports) {
    if (const auto rate = local.port->link_bits_per_second(); rate && exam.host.is_from_tools)
      active[*rate].push_back(local.name());
  }
  for (const auto& [rate, names] : active)
    symptom.evidence.push_back(
        {exam.host.source, fmt::format("active at {}: {}", gigabits(rate), listed(names, kMaxObservations))});
  symptom.summary = fmt::format("The adapter {} cannot be read: {}", adapter.name, seen);
  symptom.action =
      "Read dmesg: its firmware has failed or is in recovery. Reload the driver, or power-cycle the host.";
  symptom.may_lie_elsewhere = adapter.has_timed_out && !is_the_only_fault;
}

void find_unreadable_adapters(HostExamination& exam) {
  const auto& adapters = exam.host.adapters;
  const bool any_answers =
      std::ranges::any_of(exam.ports, [](const LocalPort& local) { return !local.port->state.empty(); });
  for (const HostAdapter& adapter : adapters) {
    if (!adapter.is_physical() || adapter.has_unknown_ports) continue;
    // With no state at all, it is more likely a saved tree that lacks those files.
    const bool lacks_state = any_answers && !exam.host.is_from_tools &&
                             std::ranges::all_of(adapter.ports, &std::string::empty, &model::HostPort::state);
    if (adapter.ports.empty() || lacks_state)
      report_unreadable(exam, adapter, any_answers || adapters.size() == 1);
  }
}

/// The kernel gives each device the lowest free number, so a gap is one that was there. Bonds, virtual
/// functions, containers and renaming leave gaps too, so this looks only at a host of nothing but rails.
void find_gap_in_names(HostExamination& exam) {
  constexpr std::size_t kMinAdapters = 5;
  const auto& adapters = exam.host.adapters;
  if (adapters.size() < kMinAdapters || exam.has_fewer_ports_than_usual() || !exam.host.lists_all_adapters ||
      exam.ports.size() != adapters.size() || !exam.host.chosen.empty() ||
      !exam.host.lent_functions.empty() || !exam.policy.expected_ports.empty() ||
      !exam.vanished_ports().empty() ||
      exam.active_peers_of(exam.ports.front()).size() + 1 != adapters.size())
    return;
  const std::string& first = adapters.front().name;
  const std::string stem = first.substr(0, first.find_last_not_of("0123456789") + 1);
  std::vector<std::string> missing;
  for (std::size_t number = 0; number <= adapters.size(); ++number) {
    const std::string name = stem + std::to_string(number);
    if (std::ranges::count(adapters, name, &HostAdapter::name) == 0) missing.push_back(name);
  }
  // The first may have been renamed, and the one after the last is no gap.
  if (missing.size() != 1 || missing.front() == stem + '0' ||
      missing.front() == stem + std::to_string(adapters.size()))
    return;
  Symptom& symptom = exam.add(
      Kind::port_down, Fault::port_down, Severity::warning, Certainty::one_of, "gap/" + missing.front(),
      fmt::format("{} are numbered from {} to {}", counted(adapters.size(), "identical adapter"), first,
                  adapters.back().name));
  symptom.summary = fmt::format("There is no {}: a card has dropped out, or was taken away", missing.front());
  symptom.action = "Read dmesg and lspci. If the host is complete, state its ports with --expect.";
  symptom.may_lie_elsewhere = true;
}

void find_closed_adapters(HostExamination& exam) {
  const bool any_opens =
      std::ranges::count(exam.host.adapters, VerbsAccess::present, &HostAdapter::verbs) > 0;
  std::vector<std::string> closed;
  for (const LocalPort& local : exam.ports) {
    const HostAdapter& adapter = *local.adapter;
    if (!local.port->is_active() || !local.is_in_use() || adapter.verbs <= VerbsAccess::present ||
        std::ranges::count(closed, adapter.name) > 0)
      continue;
    closed.push_back(adapter.name);
    if (adapter.verbs != VerbsAccess::not_registered || !any_opens) continue;
    Symptom& symptom = exam.add(Kind::host_config, Fault::other, Severity::warning, Certainty::likely, local,
                                "verbs", "no entry of /sys/class/infiniband_verbs names " + adapter.name);
    symptom.summary = fmt::format("Programs cannot open {}: it has no uverbs device", adapter.name);
    symptom.action = "Read dmesg, and reload the adapter's driver.";
  }
  // A container is often given the device files of only some adapters.
  if (any_opens || closed.empty()) return;
  Symptom& symptom = exam.add(Kind::host_config, Fault::other, Severity::warning, Certainty::likely, "verbs",
                              "no uverbs device can be opened for " + listed(closed, closed.size()));
  symptom.summary = "Programs cannot open any adapter";
  symptom.action =
      "Run 'modprobe ib_uverbs', and check the permissions of /dev/infiniband/uverbs*. A container must be "
      "given those files.";
  symptom.may_lie_elsewhere = true;
}

}  // namespace

void find_unusable_adapters(HostExamination& exam) {
  find_unreadable_adapters(exam);
  find_gap_in_names(exam);
  find_closed_adapters(exam);
}

}  // namespace fabscope::rules
