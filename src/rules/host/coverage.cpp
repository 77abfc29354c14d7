#include "rules/host/coverage.h"

#include <algorithm>

#include "rules/host/increases.h"

namespace fabscope::rules {
namespace {

/// An Ethernet adapter need not have InfiniBand's counters, and the kernel lists them all the same.
bool is_expected(const model::HostPort& port, const std::string& counter) {
  const model::CounterInfo* info = model::find_counter(counter);
  const bool is_of_infiniband = counter.starts_with("port_") || counter.ends_with("_packets") ||
                                (info != nullptr && !info->title.empty());
  return port.link_layer != model::LinkLayer::ethernet || port.counters.empty() || !is_of_infiniband;
}

void note_unreadable_counters(const HostExamination& exam) {
  std::uint64_t read = 0;
  std::uint64_t missed = 0;
  std::uint64_t harmless = 0;
  std::vector<std::string> names;
  for (const LocalPort& local : exam.ports) {
    const model::HostPort& port = *local.port;
    const auto wanted =
        static_cast<std::uint64_t>(std::ranges::count_if(port.unreadable_counters, [&](const auto& name) {
          return port.is_active() && is_expected(port, name);
        }));
    harmless += port.unreadable_counters.size() - wanted;
    if (!port.is_active()) continue;
    read += port.counters.size();
    missed += wanted;
    if (wanted > 0 || (port.counters.empty() && exam.host.earlier)) names.push_back(local.name());
  }
  model::Coverage& coverage = exam.coverage;
  if (harmless > 0)
    exam.skip("counters",
              counted(harmless, "counter") + " cannot be read, on ports that are down or do not keep them");
  if (names.empty()) return;
  const double seen = missed > 0 ? share(read, read + missed) : 1 - share(names.size(), exam.ports.size());
  exam.doubt(fmt::format("{} cannot be read on {}, so {} of the counters were seen",
                         missed > 0 ? counted(missed, "counter") : "the counters", listed(names),
                         percent(seen)));
  coverage.partial.push_back({exam.host.source, "counters", seen});
}

/// Of the ports that are up, those for which `holds`.
template <typename Holds>
void skip_for_ports(const HostExamination& exam, const char* check, std::string_view reason, Holds holds) {
  std::vector<std::string> names;
  for (const LocalPort& local : exam.ports) {
    if (local.port->is_active() && holds(local)) names.push_back(local.name());
  }
  if (!names.empty()) exam.skip(check, fmt::format("{}: {}", listed(names), reason));
}

void note_unjudged_counters(const HostExamination& exam) {
  if (!exam.host.earlier && exam.host.is_collected)
    return exam.skip("counters",
                     "only totals were judged; an increase shows between two snapshots of a host");
  if (!exam.host.earlier)
    return exam.skip(
        "counters",
        exam.history != nullptr
            ? "the store has only one sweep of it, and an increase shows only between two"
            : "an increase shows only against the sample that an earlier run left in --state FILE");
  skip_for_ports(exam, "counters", "new or reset since the last run, so an increase shows only from the next",
                 [](const LocalPort& local) {
                   return !local.port->counters.empty() &&
                          (local.earlier == nullptr || !local.earlier->is_compared);
                 });
  skip_for_ports(exam, "driver-counters",
                 "the driver has no counters of packets and retransmissions that fabscope understands, so a "
                 "loss would not show",
                 [](const LocalPort& local) {
                   const model::HostPort& port = *local.port;
                   const bool is_iwarp = !port.gids || std::ranges::all_of(*port.gids, &std::string::empty,
                                                                           &model::GidEntry::type);
                   const bool counts_losses = has_counter(port, Role::timeouts) ||
                                              has_counter(port, Role::retransmissions) ||
                                              has_counter(port, Role::discards) ||
                                              (is_iwarp && has_counter(port, Role::routine_retransmissions));
                   return !counts_losses || !has_counter(port, Role::rdma_packets);
                 });
  const auto passed_over = std::ranges::count_if(exam.host.adapters, [](const model::HostAdapter& adapter) {
    return adapter.role == model::AdapterRole::virtual_function && adapter.ports.empty();
  });
  if (passed_over > 0)
    exam.skip(
        "virtual-functions",
        fmt::format("the counters of {} were not read; --device names one, and 'fabscope record' reads all",
                    counted(static_cast<std::uint64_t>(passed_over), "virtual function")));
}

/// A launcher that reaches every host also reaches some that are not on the fabric.
void note_no_device(const HostExamination& exam) {
  const model::Host& host = exam.host;
  const model::Evidence& evidence = exam.context.evidence;
  if (!host.is_collected) return exam.coverage.doubts.push_back(host.source + " holds no RDMA device");
  if (!host.chosen.empty()) return exam.doubt("there is no RDMA device " + host.chosen.front().text());
  // The comparison reports what it lacks.
  if (exam.norm != nullptr && !exam.norm->positions.empty()) return;
  const bool is_needed = evidence.hosts.size() == 1 || !host.pci.gpus().empty() || !evidence.job.empty();
  exam.skip(is_needed ? "" : "hosts", "there is no RDMA device");
}

constexpr std::string_view kLspciNeedsRoot =
    "lspci shows a link's width and speed only with -vv, and only to root";

bool has_lspci_listing(const model::Host& host) {
  return std::ranges::any_of(host.adapters, [](const model::HostAdapter& adapter) {
    return !adapter.pci_address.empty() && adapter.has_unknown_ports;
  });
}

/// Each tool shows a part of a host. This names the parts that none has shown, and what would.
void note_what_tools_lack(const HostExamination& exam) {
  const model::Host& host = exam.host;
  const auto any_port = [&](auto holds) {
    return std::ranges::any_of(exam.ports, [&](const LocalPort& local) { return holds(*local.port); });
  };
  if (!any_port([](const model::HostPort& port) { return !port.state.empty(); })) {
    exam.skip("ports", "nothing shows whether they are up; ibstat does");
  } else if (!host.lists_all_adapters && !host.is_remote) {
    exam.skip("ports", "nothing lists all of the host's adapters; a whole ibstat does");
  }
  if (any_port([](const model::HostPort& port) { return port.is_active() && !port.bits_per_second; }))
    exam.skip("rates", "ibv_devinfo shows them only with -v");
  const bool is_compared = std::ranges::any_of(exam.ports, [](const LocalPort& local) {
    return local.earlier != nullptr && local.earlier->is_compared;
  });
  if (!any_port([](const model::HostPort& port) {
        return !port.counters.empty() || (port.physical && !port.physical->rates.empty());
      })) {
    exam.skip("counters", "none were given; mlxlink -c, ethtool -S and perfquery show them");
  } else if (!is_compared) {
    exam.skip("counters",
              "only totals of link errors and link-downs were judged; an increase takes two dated readings");
  }
  if (host.is_remote || std::ranges::any_of(host.adapters, [](const model::HostAdapter& adapter) {
        return adapter.pcie.has_value();
      }))
    return;
  exam.skip("pcie", has_lspci_listing(host)
                        ? std::string(kLspciNeedsRoot)
                        : "no link's width and speed was given; lspci -vv shows them to root");
}

/// Something of it can be judged. That is not so of what lspci shows to other users than root, nor of a cable
/// that measures nothing.
bool shows_anything(const model::HostAdapter& adapter) {
  return adapter.pcie || !adapter.failure.empty() ||
         std::ranges::any_of(adapter.ports, [](const model::HostPort& port) {
           return !port.state.empty() || !port.counters.empty() ||
                  (port.physical && !port.physical->module.empty());
         });
}

void note_what_sysfs_lacks(const HostExamination& exam) {
  note_unjudged_counters(exam);
  note_unreadable_counters(exam);
  for (const model::Unread& unread : exam.host.unread)
    exam.skip(unread.part == "adapters" ? "" : unread.part, unread.reason);
  if (!exam.host.locked_memory) exam.skip("locked-memory", "only a running machine shows the limit");
  if (std::ranges::none_of(exam.host.adapters,
                           [](const model::HostAdapter& adapter) { return adapter.pcie.has_value(); }))
    exam.skip("pcie", "no adapter shows a PCIe link");
}

}  // namespace

bool has_nothing_to_judge(const HostExamination& exam) {
  const auto& adapters = exam.host.adapters;
  if (!exam.host.is_from_tools || adapters.empty() || std::ranges::any_of(adapters, shows_anything))
    return false;
  if (has_lspci_listing(exam.host)) exam.doubt(std::string(kLspciNeedsRoot));
  if (!exam.policy.expected_ports.empty())
    exam.coverage.doubts.push_back(exam.host.source + " shows no port to compare with --expect");
  note_what_tools_lack(exam);
  return true;
}

void note_what_is_unchecked(const HostExamination& exam) {
  if (exam.host.adapters.empty()) note_no_device(exam);
  (exam.host.is_from_tools ? note_what_tools_lack : note_what_sysfs_lacks)(exam);
}

void note_hosts_without_snapshot(const Context& context) {
  std::set<std::string> lacking;
  for (const std::string& name : context.evidence.job) {
    if (context.inventory.find_host(name) < context.inventory.examined_hosts)
      lacking.insert(plain_host_name(name));
  }
  for (const model::Host& host : context.evidence.hosts)
    lacking.erase(plain_host_name(host.name.value_or("")));
  if (!lacking.empty())
    context.coverage.skipped.push_back(
        {"hosts", "there is no snapshot of " + some_hosts({lacking.begin(), lacking.end()})});
}

}  // namespace fabscope::rules
