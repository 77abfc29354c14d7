// Where each leaf switch serves one rail of many hosts: cables that go to the leaf of another rail.
#include <algorithm>

#include "rules/cluster/rules.h"

namespace fabscope::rules {
namespace {

/// By LLDP, or by a topology. A bond has one for each of its cables.
std::vector<model::Neighbour> leaves_of(const HostExamination& exam, const LocalPort& local) {
  if (!local.port->neighbours.empty()) return local.port->neighbours;
  const Context& context = exam.context;
  // A baseline or a plan says exactly where each cable belongs.
  if (!context.evidence.fabric || context.evidence.baseline) return {};
  const model::PortIndex port =
      context.inventory.add_port(named_port(exam.host, *local.adapter, local.port->number));
  const model::Inventory& inventory = context.inventory;
  const std::optional<model::PortIndex> peer = inventory[port].peer.value;
  if (!peer) return {};
  const model::Inventory::Device& leaf = inventory[peer->device];
  // Unmanaged switches all have one name.
  return {{.system = leaf.guid ? fmt::format("{} ({})", leaf.name, leaf.guid.text()) : leaf.name}};
}

class Cabling {
 public:
  Cabling(const Norm& norm, std::span<HostExamination* const> exams) : norm_(norm) {
    for (HostExamination* exam : exams) {
      std::vector<LeafList>& of_host = leaves_of_hosts_.emplace_back(norm.positions.size());
      for (const LocalPort& local : exam->ports) {
        if (local.position == nullptr || !local.port->is_active()) continue;
        for (model::Neighbour& leaf : leaves_of(*exam, local)) {
          const auto entry = leaves_.try_emplace(leaf.system, norm.positions.size()).first;
          LeafList& of_rail = of_host[rail_of(local)];
          if (leaf.system.empty() || std::ranges::count(of_rail, &*entry) > 0) continue;
          ++entry->second[rail_of(local)];
          of_rail.push_back(&*entry);
          cables_.push_back({exam, &local, &*entry, std::move(leaf.port)});
        }
      }
    }
  }

  void report() {
    const auto in_place = static_cast<std::size_t>(
        std::ranges::count_if(cables_, [this](const Cable& cable) { return is_in_place(cable); }));
    // Otherwise the site does not cable by rails.
    if (4 * in_place < 3 * cables_.size()) return;
    for (const Cable& cable : cables_) {
      const std::vector<std::size_t>& counts = cable.leaf->second;
      const auto rail = static_cast<std::size_t>(std::ranges::max_element(counts) - counts.begin());
      if (!is_in_place(cable) && are_kept_apart(rail, rail_of(*cable.local))) report(cable, rail);
    }
  }

 private:
  /// For each leaf, the number of hosts that reach it from each rail.
  using Leaves = std::map<std::string, std::vector<std::size_t>>;
  using LeafList = std::vector<const Leaves::value_type*>;

  struct Cable {
    HostExamination* exam = nullptr;
    const LocalPort* local = nullptr;
    const Leaves::value_type* leaf = nullptr;
    /// Empty if it is not known.
    std::string leaf_port;
  };

  [[nodiscard]] std::size_t rail_of(const LocalPort& local) const { return norm_.index_of(*local.position); }

  /// Its leaf has nearly as many of that rail as of any other.
  [[nodiscard]] bool is_in_place(const Cable& cable) const {
    const std::vector<std::size_t>& counts = cable.leaf->second;
    return 3 * counts[rail_of(*cable.local)] > 2 * std::ranges::max(counts);
  }

  /// On most hosts, the two go to different leaves. That is not so under a top-of-rack switch.
  bool are_kept_apart(std::size_t one, std::size_t other) {
    const auto [known, is_new] = apart_.try_emplace({one, other});
    if (!is_new) return known->second;
    std::ptrdiff_t balance = 0;
    for (const auto& leaves : leaves_of_hosts_) {
      if (!leaves[one].empty() && !leaves[other].empty())
        balance += std::ranges::find_first_of(leaves[one], leaves[other]) == leaves[one].end() ? 1 : -1;
    }
    return known->second = balance > 0;
  }

  void report(const Cable& cable, std::size_t rail) const {
    const auto& [leaf, counts] = *cable.leaf;
    const LocalPort& local = *cable.local;
    const std::size_t strays = counts[rail_of(local)];
    const std::string port = cable.leaf_port.empty() ? "" : '[' + cable.leaf_port + ']';
    Symptom& symptom = cable.exam->add(
        Kind::link_miswired, Fault::other, local.position->is_in_use ? Severity::warning : Severity::info,
        3 * strays <= counts[rail] ? Certainty::likely : Certainty::one_of, local, "rail",
        fmt::format("{} goes to {}{}, as {} does on {}", local.name(), leaf, port,
                    norm_.positions[rail].name(), counted(counts[rail], "host")),
        {{"leaf", leaf}});
    symptom.action =
        "Move the cable to the leaf of its own rail. Until then its traffic crosses the spines, or does not "
        "arrive.";
    cable.exam->complete_or_keep_last(
        {.topic = "rail",
         .part = local.name(),
         .text = fmt::format("the cabling of {} leads to another rail's switch", local.name())});
  }

  const Norm& norm_;
  Leaves leaves_;
  std::vector<Cable> cables_;
  /// For each host and rail.
  std::vector<std::vector<LeafList>> leaves_of_hosts_;
  std::map<std::pair<std::size_t, std::size_t>, bool> apart_;
};

}  // namespace

void find_crossed_rails(const Norm& norm, std::span<HostExamination* const> exams) {
  Cabling(norm, exams).report();
}

}  // namespace fabscope::rules
