#include "rules/host/pcie.h"

#include <algorithm>
#include <set>

#include "rules/host/rules.h"

namespace fabscope::rules {
namespace {

using model::HostAdapter;
using model::PcieLink;

double pcie_bits_per_second(unsigned lanes, double gigatransfers) {
  return lanes * gigatransfers * (gigatransfers < 8 ? 0.8 : 128.0 / 130) * 1e9;
}

bool is_real_link(const PcieLink& link) {
  // A hypervisor's made-up bridges claim the slowest link that there is, or 32 lanes, and limit nothing.
  return link.lanes > 0 && link.max_lanes < 32 && link.gigatransfers > 0 &&
         (link.max_lanes > 1 || link.max_gigatransfers >= 5);
}

/// A Socket Direct card sits in two slots, each with a part of the port's traffic.
std::size_t slots_of_card(const model::Host& host, const HostAdapter& card) {
  std::set<std::string> slots;
  for (const HostAdapter& adapter : host.adapters) {
    if (adapter.is_physical() && card.system_guid && adapter.system_guid == card.system_guid)
      slots.insert(model::pci_slot(adapter.pci_address));
  }
  return std::max<std::size_t>(slots.size(), 1);
}

bool has_like_card_on_wider_path(const HostExamination& exam, const LocalPort& local, const PcieHop& hop) {
  return std::ranges::any_of(exam.ports, [&](const LocalPort& other) {
    const auto wider = other.is_like(local) ? narrowest_hop(*other.adapter) : std::nullopt;
    return wider && wider->carried() > hop.carried();
  });
}

std::string name_of_hop(const PcieHop& hop, const HostAdapter& adapter) {
  return hop.is_of_card
             ? "The PCIe link of " + adapter.name
             : fmt::format("The PCIe link above {}, at the bridge {},", adapter.name, hop.link.address);
}

std::string text_of_hop(const PcieHop& hop, const PcieLink& card) {
  const PcieLink& link = hop.link;
  return fmt::format(
      "the link is x{} at {:g} GT/s; {}the card can do x{} at {:g} GT/s", link.lanes, link.gigatransfers,
      hop.has_both_ends
          ? fmt::format("its two ends can do x{} at {:g} GT/s, and ", link.max_lanes, link.max_gigatransfers)
          : "",
      card.max_lanes, card.max_gigatransfers);
}

void report_hop(HostExamination& exam, const LocalPort& local, const PcieHop& hop, std::uint64_t needed) {
  const PcieLink& link = hop.link;
  const PcieLink card = local.adapter->pcie.value_or(link);
  // The other half of a card does not make up for a link that has failed to train.
  const std::size_t slots =
      hop.has_both_ends && hop.is_below_best() ? 1 : slots_of_card(exam.host, *local.adapter);
  const double carried = hop.carried() * static_cast<double>(slots);
  const bool limits = carried < static_cast<double>(needed);
  const bool is_odd = !exam.is_further(local) && !exam.is_usual(local, Property::pcie) &&
                      has_like_card_on_wider_path(exam, local, hop);
  // A link at its best is the machine's design, unless the site or a card beside it says otherwise.
  const bool is_fault = limits && (hop.is_below_best() || is_odd || local.expected_bits_per_second);
  const bool is_certain = !is_fault || (hop.is_below_best() && (hop.has_both_ends || is_odd));
  const std::string place = name_of_hop(hop, *local.adapter);
  Symptom& symptom =
      exam.add(Kind::host_config, Fault::narrow_pcie, is_fault ? Severity::warning : Severity::info,
               is_certain ? Certainty::confirmed : Certainty::likely, local, "pcie", text_of_hop(hop, card),
               {{"pcie_lanes", std::uint64_t{link.lanes}},
                {"pcie_bits_per_second", carried},
                {"bits_per_second", needed}});
  symptom.summary = limits ? fmt::format("{} carries {:.0f} Gb/s, less than the port's {}", place,
                                         carried / 1e9, gigabits(needed))
                           : place + " is below the card's best, and still enough for its port";
  symptom.action = limits
                       ? "Move the card to a slot of its full width and generation, if the machine has one."
                       : "Nothing.";
  if (limits && hop.is_below_best()) symptom.action = kRetrainAdvice;
  symptom.may_lie_elsewhere = !hop.is_below_best() && !is_odd;
}

/// For a card of whose ports no rate is known, as from lspci alone.
void report_card(HostExamination& exam, const HostAdapter& adapter, const PcieHop& hop) {
  const PcieLink& link = hop.link;
  const PcieLink card = adapter.pcie.value_or(link);
  const bool is_odd = std::ranges::any_of(exam.host.adapters, [&](const HostAdapter& other) {
    const auto wider =
        !adapter.model.empty() && other.model == adapter.model ? narrowest_hop(other) : std::nullopt;
    return wider && wider->carried() > hop.carried();
  });
  Symptom& symptom = exam.add(
      Kind::host_config, Fault::narrow_pcie, hop.is_below_best() ? Severity::warning : Severity::info,
      Certainty::likely, adapter.name + "/pcie",
      text_of_hop(hop, card) + (is_odd ? "; an identical card has a faster link" : ""),
      {{"device", adapter.name},
       {"pcie_lanes", std::uint64_t{link.lanes}},
       {"pcie_bits_per_second", hop.carried()}});
  symptom.adapter = &adapter;
  symptom.summary = fmt::format(
      "{} runs at x{} and {:g} GT/s, which carries {:.0f} Gb/s, and the card can do x{} at {:g} GT/s",
      name_of_hop(hop, adapter), link.lanes, link.gigatransfers, hop.carried() / 1e9, card.max_lanes,
      card.max_gigatransfers);
  symptom.action = hop.is_below_best() ? kRetrainAdvice
                                       : "Nothing, if that is enough for its ports: the slot can do no more.";
  symptom.may_lie_elsewhere = !is_odd && !(hop.has_both_ends && hop.is_below_best());
}

/// The functions of a card, and the cards behind a switch, share a link and so a finding.
class NarrowLinks {
 public:
  /// Nothing if the path carries all that the card can, or its narrowest link has been given before.
  std::optional<PcieHop> take(const HostAdapter& adapter) {
    const auto hop = narrowest_hop(adapter);
    if (!hop || !adapter.pcie ||
        hop->carried() >= pcie_bits_per_second(adapter.pcie->max_lanes, adapter.pcie->max_gigatransfers))
      return std::nullopt;
    return taken_.insert(hop->link.address.empty() ? adapter.name : model::pci_slot(hop->link.address)).second
               ? hop
               : std::nullopt;
  }

 private:
  std::set<std::string> taken_;
};

}  // namespace

double PcieHop::carried() const { return pcie_bits_per_second(link.lanes, link.gigatransfers); }

/// The card and its slot are the two ends of one link, and so is each further pair of bridges.
std::optional<PcieHop> narrowest_hop(const HostAdapter& adapter) {
  if (!adapter.pcie) return std::nullopt;
  std::vector<PcieLink> ends{*adapter.pcie};
  ends.insert(ends.end(), adapter.bridges.begin(), adapter.bridges.end());
  std::optional<PcieHop> narrowest;
  for (std::size_t index = 0; index < ends.size(); index += 2) {
    PcieHop hop{ends[index], index == 0};
    if (!is_real_link(hop.link)) continue;
    if (index + 1 < ends.size() && is_real_link(ends[index + 1])) {
      const PcieLink& upper = ends[index + 1];
      hop.link.lanes = std::min(hop.link.lanes, upper.lanes);
      hop.link.max_lanes = std::min(hop.link.max_lanes, upper.max_lanes);
      hop.link.gigatransfers = std::min(hop.link.gigatransfers, upper.gigatransfers);
      hop.link.max_gigatransfers = std::min(hop.link.max_gigatransfers, upper.max_gigatransfers);
      hop.has_both_ends = true;
    }
    if (!narrowest || hop.carried() < narrowest->carried()) narrowest = hop;
  }
  return narrowest;
}

void find_narrow_buses(HostExamination& exam) {
  std::vector<const LocalPort*> fastest_first;
  for (const LocalPort& local : exam.ports) {
    if (local.port->is_active() && (local.port->bits_per_second || !exam.host.is_from_tools))
      fastest_first.push_back(&local);
  }
  std::ranges::stable_sort(fastest_first, std::greater(),
                           [](const LocalPort* local) { return local->port->link_bits_per_second(); });
  NarrowLinks links;
  for (const LocalPort* local : fastest_first) {
    if (const auto hop = links.take(*local->adapter))
      report_hop(exam, *local, *hop, local->port->link_bits_per_second().value_or(0));
  }
  if (!exam.host.is_from_tools) return;
  for (const HostAdapter& adapter : exam.host.adapters) {
    const bool is_unused =
        !adapter.ports.empty() &&
        std::ranges::all_of(adapter.ports, [](const model::HostPort& port) { return port.state == "DOWN"; });
    if (const auto hop = is_unused ? std::nullopt : links.take(adapter)) report_card(exam, adapter, *hop);
  }
}

}  // namespace fabscope::rules
