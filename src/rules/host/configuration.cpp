// How the machine is set up around its adapters.
#include <algorithm>

#include "rules/host/rules.h"

namespace fabscope::rules {
namespace {

/// Where virtual functions have the addresses, their card's own port has none by design.
bool hands_out_functions(const model::Host& host, const model::HostAdapter& card) {
  return std::ranges::any_of(host.adapters, [&](const model::HostAdapter& other) {
    // A card with many functions spills over into the next slots of its bus.
    const auto bus = [](const std::string& address) { return address.substr(0, address.rfind(':')); };
    return other.role == model::AdapterRole::virtual_function &&
           bus(other.pci_address) == bus(card.pci_address);
  });
}

void check_address(HostExamination& exam, const LocalPort& local) {
  constexpr Duration kTimeToSetUpNetwork = 5min;
  const model::HostPort& port = *local.port;
  // The standby member of a bond gets none of the bond's addresses.
  if (!shows_its_gids(port) || port.has_address() || !port.master.empty()) return;
  const std::vector<const LocalPort*> peers = exam.active_peers_of(local);
  const auto with = static_cast<std::size_t>(
      std::ranges::count_if(peers, [](const LocalPort* peer) { return peer->port->has_address(); }));
  const bool has_lost_it = local.earlier != nullptr && local.earlier->had_address;
  if (!has_lost_it && !local.expected_bits_per_second && with > 0 && exam.is_usual(local, Property::address))
    return;
  const bool is_odd = 2 * with > peers.size();
  if (!has_lost_it && !is_odd && hands_out_functions(exam.host, *local.adapter)) return;
  const bool are_rails = peers.size() + 1 >= kMinRails;
  const bool is_own_fault =
      has_lost_it || is_odd || local.expected_bits_per_second || (are_rails && with > 0);
  const bool is_only_port = exam.host.adapters.size() == 1 && exam.ports.size() == 1;
  // Traffic without an address is that of pods, whose addresses do not show here.
  const bool seems_unusable =
      (are_rails || is_only_port) && !port.has_carried_rdma() && !exam.host.is_from_tools;
  if (!is_own_fault && !seems_unusable) return;
  const bool is_note = exam.is_further(local) && !has_lost_it;
  Symptom& symptom = exam.add(Kind::host_config, Fault::other, is_note ? Severity::info : Severity::warning,
                              Certainty::likely, local, "gid",
                              fmt::format("{} has {}{}", local.name(),
                                          port.gids && port.gids->empty() ? "no GID" : "only link-local GIDs",
                                          has_lost_it ? ", and an earlier run saw it with an address" : ""));
  symptom.summary = fmt::format(
      "{} has no IP address, so RoCE cannot reach it across a router or through rdma_cm", local.name());
  symptom.action =
      fmt::format("Give {} an address{}.", port.interface.empty() ? "its network interface" : port.interface,
                  is_note ? ", if it is meant for RDMA" : "");
  symptom.may_lie_elsewhere = !is_own_fault;
  symptom.may_be_restart =
      exam.host.earlier && exam.host.earlier->since_reboot.value_or(Duration::max()) < kTimeToSetUpNetwork;
}

/// Of the entry that jobs choose: RoCE v2, with an IPv4 address, on the host's own interface. A container's
/// entries come after those of all the others, wherever that is.
std::optional<unsigned> roce_v2_index(const model::HostPort& port) {
  if (!port.gids) return std::nullopt;
  const auto found = std::ranges::find_if(*port.gids, [&](const model::GidEntry& gid) {
    return gid.type == "RoCE v2" && gid.address.is_ipv4() && gid.is_routable() &&
           gid.interface == port.physical_interface;
  });
  return found == port.gids->end() ? std::nullopt : std::optional(found->index);
}

void check_gid_index(HostExamination& exam, const LocalPort& local) {
  if (exam.is_usual(local, Property::gid_index)) return;
  const auto own = roce_v2_index(*local.port);
  const std::vector<const LocalPort*> peers = exam.active_peers_of(local);
  std::map<unsigned, std::size_t> uses;
  for (const LocalPort* peer : peers) {
    if (const auto index = roce_v2_index(*peer->port)) ++uses[*index];
  }
  for (const auto& [usual, count] : uses) {
    if (!own || *own == usual || count < 2 || 2 * count <= peers.size() + 1) continue;
    Symptom& symptom =
        exam.add(Kind::host_config, Fault::other, exam.is_further(local) ? Severity::info : Severity::warning,
                 Certainty::likely, local, "gid-index",
                 fmt::format("{} have it at index {}", counted(count, "identical adapter"), usual),
                 {{"gid_index", std::uint64_t{*own}}, {"expected_gid_index", std::uint64_t{usual}}});
    symptom.summary = fmt::format(
        "{} has its RoCE v2 address at GID index {} and not {}, so a job that sets one index for all ports "
        "fails",
        local.name(), *own, usual);
    symptom.action =
        fmt::format("With no job running, take {} down and up again. Or leave NCCL_IB_GID_INDEX unset.",
                    local.port->physical_interface);
    // It harms no job that looks the index up.
    symptom.may_lie_elsewhere = true;
  }
}

/// The members of a bond share its addresses, and so do ports under one interface and the planes of one card.
void check_address_is_unique(HostExamination& exam, const LocalPort& local) {
  if (!local.port->gids || !local.port->master.empty()) return;
  for (const model::GidEntry& gid : *local.port->gids) {
    const auto has_it_too = [&](const LocalPort& other) {
      const bool is_other_plane = other.adapter == local.adapter && local.adapter->ports.size() > 2;
      return !is_other_plane && other.port->is_active() && other.port->gids &&
             std::ranges::any_of(*other.port->gids, [&](const auto& entry) {
               return entry.address == gid.address && entry.interface != gid.interface;
             });
    };
    const std::span<const LocalPort> before(exam.ports.data(), &local);
    const auto first = gid.is_routable() ? std::ranges::find_if(before, has_it_too) : before.end();
    if (first == before.end()) continue;
    Symptom& symptom = exam.add(Kind::host_config, Fault::other, Severity::warning, Certainty::one_of, local,
                                "address", fmt::format("{} has {}", gid.interface, gid.address.text()));
    symptom.summary = fmt::format("{} has the same address as {}, so replies may reach the wrong port",
                                  local.name(), first->name());
    symptom.action = "Give each port an address of its own, unless they are in separate VRFs.";
    return;
  }
}

void check_mtu(HostExamination& exam, const LocalPort& local) {
  constexpr unsigned kMinUseful = 1024;
  if (!local.port->interface_mtu || !local.is_in_use()) return;
  const unsigned interface_mtu = *local.port->interface_mtu;
  unsigned due = kMinUseful;
  std::size_t larger = 0;
  std::size_t as_small = 1;
  for (const LocalPort* peer : exam.active_peers_of(local)) {
    if (!peer->port->interface_mtu ||
        peer->port->link_bits_per_second() != local.port->link_bits_per_second())
      continue;
    const unsigned mtu = rdma_mtu(peer->port->interface_mtu.value_or(0));
    due = std::max(due, mtu);
    ++(mtu > rdma_mtu(interface_mtu) ? larger : as_small);
  }
  const unsigned best =
      rdma_mtu(local.earlier == nullptr ? 0 : local.earlier->best_interface_mtu.value_or(0));
  if (rdma_mtu(interface_mtu) >= due) return;
  const bool is_note = (exam.is_further(local) || exam.is_usual(local, Property::mtu)) &&
                       rdma_mtu(interface_mtu) >= std::max(best, kMinUseful);
  Symptom& symptom = exam.add(
      Kind::host_config, Fault::small_mtu, is_note ? Severity::info : Severity::warning, Certainty::likely,
      local, "mtu", fmt::format("{} has an MTU of {}", local.port->interface, interface_mtu),
      {{"mtu_bytes", std::uint64_t{rdma_mtu(interface_mtu)}}, {"expected_mtu_bytes", std::uint64_t{due}}});
  symptom.summary =
      fmt::format("{} has an RDMA MTU of {}, where {} {}", local.name(), rdma_mtu(interface_mtu),
                  due > kMinUseful ? "identical adapters have" : "plain Ethernet gives", due);
  symptom.action = fmt::format(
      "Raise the MTU of {} to match its peers' and the switch's. Two ends that differ look like a hang.",
      local.port->interface);
  if (is_note) symptom.action = "Nothing, if it is on another network than those ports.";
  symptom.may_lie_elsewhere = larger <= as_small;
}

/// Without the interface and its traffic, nothing says whether the port is on the same network as its peers.
void note_smaller_mtu(HostExamination& exam, const LocalPort& local) {
  const unsigned own = local.port->rdma_mtu.value_or(0);
  unsigned largest = 0;
  for (const LocalPort& peer : exam.ports) {
    if (peer.is_peer_of(local) && peer.port->is_active() == local.port->is_active())
      largest = std::max(largest, peer.port->rdma_mtu.value_or(0));
  }
  if (own == 0 || own >= largest || local.port->interface_mtu) return;
  Symptom& symptom =
      exam.add(Kind::host_config, Fault::small_mtu, Severity::info, Certainty::one_of, local, "mtu",
               fmt::format("{} has an active MTU of {}", local.name(), own),
               {{"mtu_bytes", std::uint64_t{own}}, {"expected_mtu_bytes", std::uint64_t{largest}}});
  symptom.summary =
      fmt::format("{} has an RDMA MTU of {}, where identical adapters have {}", local.name(), own, largest);
  symptom.action = "If it is on the same network as they are, raise the MTU of its interface.";
}

}  // namespace

bool shows_its_gids(const model::HostPort& port) {
  if (!port.gids) return false;
  if (port.gids->empty()) return !port.interface.empty();
  return !std::ranges::all_of(*port.gids, &std::string::empty, &model::GidEntry::type);
}

void find_roce_faults(HostExamination& exam) {
  const bool is_any_up =
      std::ranges::any_of(exam.ports, [](const LocalPort& local) { return local.port->is_active(); });
  for (const LocalPort& local : exam.ports) {
    if (!local.port->is_ethernet()) continue;
    // Beside ports that are up, one that is down may be spare, and never set up.
    if (!is_any_up) note_smaller_mtu(exam, local);
    if (!local.port->is_active()) continue;
    check_address(exam, local);
    check_address_is_unique(exam, local);
    check_gid_index(exam, local);
    check_mtu(exam, local);
    note_smaller_mtu(exam, local);
  }
}

void find_memory_limit(HostExamination& exam) {
  constexpr std::uint64_t kMinUseful = 1ULL << 30;
  const auto& memory = exam.host.locked_memory;
  if (!memory || exam.ports.empty()) return;
  const std::uint64_t limit = memory->limit_bytes.value_or(kMinUseful);
  if (limit >= kMinUseful) return;
  const bool binds = memory->is_under_slurm || !memory->is_of_root;
  Symptom& symptom =
      exam.add(Kind::host_config, Fault::other, binds ? Severity::warning : Severity::info,
               memory->is_under_slurm ? Certainty::confirmed : Certainty::likely, "locked-memory",
               fmt::format("ulimit -l is {}", limit / 1024), {{"locked_memory_limit_bytes", limit}});
  symptom.summary = fmt::format("Only {} of memory can be locked, too little to register a job's buffers{}",
                                readable_bytes(static_cast<double>(limit)),
                                binds ? "" : "; root is exempt, and users who inherit the limit are not");
  symptom.action =
      "Set memlock to unlimited in /etc/security/limits.conf, and LimitMEMLOCK=infinity in the unit that "
      "starts jobs.";
  // Outside Slurm it is the caller's own limit, which jobs need not share.
  symptom.may_lie_elsewhere = !memory->is_under_slurm;
}

}  // namespace fabscope::rules
