// What a job's processes say of their own adapters: ports that go down, and verbs that fail.
#include <csignal>

#include "rules/logs/link_history.h"
#include "rules/logs/rules.h"

namespace fabscope::rules::logs {
namespace {

/// Every process of a host repeats each event, so the one that saw most stands for all.
LinkHistory history_of(const SeenList& events) {
  const Seen* busiest = nullptr;
  for (const Seen* seen : events) {
    if (seen->entry->sign == Sign::port_down &&
        (busiest == nullptr || seen->entry->count > busiest->entry->count))
      busiest = seen;
  }
  std::vector<LinkEvent> own;
  for (const Seen* seen : events) {
    if (busiest != nullptr && seen->entry->pid == busiest->entry->pid)
      add_link_events(own, *seen, seen->entry->sign == Sign::port_down);
  }
  return {std::move(own), {}};
}

Symptom port_event(const Job& job, const SeenList& events, bool is_fatal, bool has_failed_over) {
  const Seen& first = *events.front();
  const LinkHistory history = history_of(events);
  const model::NamedPort port = port_of(first.host, job.adapter_of(first));
  Symptom symptom = link_symptom(history, port);
  if (is_fatal) symptom.severity = Severity::critical;
  if (has_failed_over) {
    symptom.severity = std::max(symptom.severity, Severity::warning);
    if (!is_fatal) symptom.summary += ". The job goes on through its other adapters, more slowly";
  }
  return symptom;
}

Symptom adapter_failure(const Job& job, const SeenList& events) {
  const Seen& first = *events.front();
  const std::string adapter = job.adapter_of(first);
  Symptom symptom = log_symptom(
      Kind::no_response, Fault::logged_link_down, Severity::critical, Certainty::confirmed,
      fmt::format("{}/{}", subject_of(hosts_of(events)), adapter.empty() ? "adapter" : adapter), events);
  symptom.also = {Fault::port_down};
  symptom.hosts = hosts_of(events);
  if (!adapter.empty()) symptom.ports = {port_of(first.host, adapter)};
  symptom.summary =
      fmt::format("{} of {} failed with a catastrophic error",
                  adapter.empty() ? "An adapter" : "The adapter " + adapter, hosts_text(symptom.hosts));
  symptom.action =
      "Read dmesg there for heat, firmware and PCIe errors, and reset the adapter or restart the host.";
  return symptom;
}

struct VerbsError {
  Kind kind{};
  std::string_view topic, text, action;
  /// The fault lies with those that report it.
  bool is_local = true;
};

std::optional<VerbsError> error_of_completion(std::int64_t status) {
  switch (status) {
    case 1:   // local length
    case 9:   // remote invalid request
    case 10:  // remote access
    case 11:  // remote operation
      return VerbsError{Kind::remote_error, "access", "had a transfer refused for its address, key or length",
                        "Look for memory that was freed or deregistered while in use, and for differing "
                        "library versions. No cable causes this.",
                        false};
    case 4:  // local protection
    case 8:  // local access
      return VerbsError{Kind::host_config, "memory-access",
                        "has an adapter that was denied access to its own memory",
                        "Turn ACS off on the PCIe switches, set the IOMMU to pass-through, and check "
                        "nvidia-peermem. NCCL_NET_GDR_LEVEL=0 shows whether GPUDirect is the cause."};
    case 13:
      return VerbsError{Kind::receiver_not_ready, "retries",
                        "gave up on a peer that had no receive buffer ready",
                        "Find out why the peer's process stalls. No cable causes this.", false};
    default: return std::nullopt;
  }
}

std::optional<VerbsError> error_of(const Seen& seen) {
  const auto says = [&](std::string_view text) { return contains(seen->quote, text); };
  switch (seen->sign) {
    case Sign::completion: return error_of_completion(seen->code.value_or(0));
    case Sign::registration_failed:
      if (says("Bad address") || says("Invalid argument") || says("not implemented"))
        return VerbsError{Kind::host_config, "registration", "could not register memory for RDMA",
                          "If it is GPU memory, load nvidia-peermem or use a driver with dma-buf, and check "
                          "that the job's container has the GPU's libraries."};
      return VerbsError{Kind::host_config, "locked-memory", "could not register memory for RDMA",
                        "Set the limit on locked memory (ulimit -l) to unlimited for jobs there: in slurmd's "
                        "unit, or the container's. No cable causes this."};
    case Sign::connect_failed:
      return VerbsError{Kind::host_config, "connect", "could not set up a queue pair to a peer",
                        "On RoCE, check the GID index, and that the chosen adapters can reach each other by "
                        "IP. Use adapters of one link layer only.",
                        false};
    case Sign::adapter_unusable:
      return VerbsError{Kind::host_config, "adapter", seen->words,
                        "Run 'fabscope check --local' there, as the job's user and in its container."};
    default: return std::nullopt;
  }
}

}  // namespace

std::vector<Symptom> find_adapter_events(const Job& job, const Ending& ending, const Context& context) {
  std::map<std::pair<std::string, std::string>, SeenList> by_port;
  for (const Seen* seen : job.with({Sign::port_down, Sign::port_up, Sign::adapter_failed})) {
    // Open MPI has one message for all events.
    constexpr std::int64_t kPortError = 10;
    if (seen->entry->code.value_or(kPortError) == kPortError)
      by_port[{seen->host, port_of(seen->host, seen->entry->device).name}].push_back(seen);
  }
  SeenList aborts = ending.with({Sign::crash, Sign::exited});
  std::erase_if(aborts, [](const Seen* seen) { return signal_of(*seen->entry) != SIGABRT; });
  const std::vector<std::string> aborted = hosts_of(aborts);
  std::set<std::string> involved;
  for (const Seen* seen : ending.with({Sign::completion})) {
    const std::set<std::string> peers = job.peers_of(*seen);
    // An accusation that names no host may be of any.
    involved.insert(peers.empty() || Address::parse(*peers.begin()) ? "" : seen->host);
    involved.insert(peers.begin(), peers.end());
  }
  const bool has_hung = !ending
                             .with({Sign::completion, Sign::watchdog, Sign::communication_error,
                                    Sign::time_limit, Sign::unreachable, Sign::node_failure})
                             .empty();
  std::vector<Symptom> symptoms;
  SeenList downs;
  const bool has_failed_over = !job.with({Sign::failover}).empty();
  for (auto& [port, events] : by_port) {
    std::ranges::stable_partition(events,
                                  [](const Seen* seen) { return seen->entry->sign != Sign::port_up; });
    std::ranges::stable_partition(events,
                                  [](const Seen* seen) { return seen->entry->sign == Sign::adapter_failed; });
    const Sign worst = events.front()->entry->sign;
    if (worst == Sign::adapter_failed) symptoms.push_back(adapter_failure(job, events));
    if (worst != Sign::port_down) continue;
    const bool is_involved =
        involved.empty() ? history_of(events).is_down
                         : involved.contains(port.first) || involved.contains("") || port.first.empty();
    symptoms.push_back(
        port_event(job, events, is_involved && (has_hung || std::ranges::binary_search(aborted, port.first)),
                   has_failed_over));
    downs.push_back(events.front());
  }
  std::ranges::stable_sort(symptoms, std::greater(), &Symptom::severity);
  if (hosts_of(downs).size() > kMaxOutagesByChance && downs.size() == symptoms.size())
    return {common_outage(symptoms, context.inventory)};
  return symptoms;
}

std::optional<Symptom> find_verbs_error(const Job& job, const Ending& ending) {
  SeenList errors = ending.errors;
  std::erase_if(errors, [](const Seen* seen) { return !error_of(*seen) && !is_timeout(*seen); });
  // A host's own error outranks any complaint about that host, and else the earlier one counts.
  SeenList local = errors;
  std::erase_if(local, [](const Seen* seen) {
    return !error_of(*seen).value_or(VerbsError{.is_local = false}).is_local;
  });
  const Seen* first = earliest(local.empty() ? errors : local);
  const std::optional<VerbsError> error = first == nullptr ? std::nullopt : error_of(*first);
  if (!error) return std::nullopt;
  std::erase_if(
      errors, [&](const Seen* seen) { return error_of(*seen).value_or(VerbsError{}).topic != error->topic; });
  const std::vector<std::string> reporters = hosts_of(errors);
  Symptom symptom = log_symptom(error->kind, Fault::other, Severity::critical,
                                error->is_local ? Certainty::likely : Certainty::one_of,
                                fmt::format("{}/{}", subject_of(reporters), error->topic), errors);
  if (error->is_local) symptom.hosts = reporters;
  // The job's own settings or its container may be the cause, unless its other hosts got past this.
  symptom.may_lie_elsewhere = reporters.size() != 1 || job.hosts.size() == 1;
  const std::set<std::string> peers = error->is_local ? std::set<std::string>() : job.peers_of(*first);
  symptom.summary = fmt::format(
      "{}{} {}{}", reporters.size() > 1 ? "Each of " : "", hosts_text(reporters, "A process"), error->text,
      peers.size() == 1 && reporters.size() <= 1 ? fmt::format(" ({})", *peers.begin()) : "");
  symptom.action = error->action;
  return symptom;
}

}  // namespace fabscope::rules::logs
