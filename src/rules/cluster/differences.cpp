// Where a host is not like the similar hosts, or like its baseline.
#include <algorithm>
#include <bitset>

#include "rules/cluster/rules.h"

namespace fabscope::rules {
namespace {

using Harm = PropertyInfo::Harm;
using PropertySet = std::bitset<kProperties>;

std::size_t index_of(Property property) { return static_cast<std::size_t>(property); }

/// Where the hosts are nearly evenly split, nothing says which part is right.
Certainty certainty_of(const Norm& norm, std::size_t usual, std::size_t odd) {
  if (norm.is_baseline()) return Certainty::confirmed;
  return usual >= 2 * odd ? Certainty::likely : Certainty::one_of;
}

std::string source_of_usual(const Norm& norm, std::size_t usual, std::size_t all) {
  if (!norm.is_baseline()) return fmt::format("{} of {}", grouped(usual), counted(all, "similar host"));
  const model::Host& first = *norm.group.baseline.front();
  return fmt::format("the baseline, {}", all == 1 ? first.name.value_or(first.source) : first.source);
}

class Comparison {
 public:
  explicit Comparison(HostExamination& exam) : exam_(exam), norm_(*exam.norm) {}

  void run() {
    compare(norm_.of_host, {&exam_.host}, nullptr, of_host_);
    std::vector<const Position*> missing;
    const std::vector<Compared> placed = norm_.place(exam_.host);
    for (std::size_t index = 0; index < placed.size(); ++index) {
      if (placed[index].port == nullptr && is_missing(norm_.positions[index], placed[index]))
        missing.push_back(&norm_.positions[index]);
    }
    report_missing(missing);
    const auto has_no_place = [](const LocalPort& local) { return local.position == nullptr; };
    has_shifted_names_ = std::ranges::count(placed, nullptr, &Compared::port) > 0 ||
                         std::ranges::any_of(exam_.ports, has_no_place);
    for (const LocalPort& local : exam_.ports) {
      PropertySet differing = of_host_;
      if (local.position != nullptr) {
        compare(*local.position, {&exam_.host, local.adapter, local.port}, &local, differing);
      } else if (missing.empty() && !local.adapter->may_be_duplicate) {
        note_extra(local);
      }
    }
  }

 private:
  void compare(const Tallies& tallies, const Compared& own, const LocalPort* local, PropertySet& differing) {
    for (const PropertyInfo& info : all_properties()) {
      if (is_of_host(info.property) != (local == nullptr)) continue;
      if (local != nullptr && info.property > Property::link_layer &&
          (!local->port->is_active() || differing[index_of(Property::link_layer)]))
        return;
      const Tally& tally = tallies[info.property];
      const std::optional<Setting> setting = tally.usual() == nullptr ? std::nullopt : info.read(own);
      if (!setting || *setting == *tally.usual()) continue;
      differing.set(index_of(info.property));
      const bool is_explained = (info.follows && differing[index_of(*info.follows)]) ||
                                (info.property == Property::name && has_shifted_names_);
      if (!is_explained) report(info, *setting, tally, local);
    }
  }

  [[nodiscard]] bool is_harmful(const PropertyInfo& info, const Setting& own, const Setting& usual,
                                const LocalPort* local) const {
    if (info.harm == Harm::none || (info.harm == Harm::if_less && own.amount >= usual.amount)) return false;
    if (local == nullptr) return true;
    if (info.property == Property::pcie && own.amount >= local->port->link_bits_per_second()) return false;
    // What the site states comes before what other hosts do.
    if (exam_.meets_expectation && (info.property == Property::state || info.property == Property::rate) &&
        !norm_.is_baseline())
      return false;
    return local->position->is_in_use;
  }

  void report(const PropertyInfo& info, const Setting& own, const Tally& tally, const LocalPort* local) {
    const Setting& usual = *tally.usual();
    const bool is_fault = is_harmful(info, own, usual, local);
    if (info.property == Property::state && !is_fault) return;
    const std::string part = local == nullptr ? "" : local->name();
    const std::string subject =
        part.empty() ? std::string(info.noun) : fmt::format("{} of {}", info.noun, part);
    const std::string text =
        fmt::format("{} is {}, but {} {}", subject, own.text, usual.text, norm_.on_others());
    const Certainty certainty = certainty_of(norm_, tally.count_of(usual), tally.count_of(own));
    Severity severity = is_fault ? Severity::warning : Severity::info;
    if (info.property == Property::state && certainty != Certainty::one_of) severity = Severity::critical;
    const std::string seen = fmt::format("{} is {} on {}", subject, usual.text,
                                         source_of_usual(norm_, tally.count_of(usual), tally.total()));
    const model::Values values{{"value", own.text}, {"expected", usual.text}};
    Symptom& added =
        local == nullptr
            ? exam_.add(info.kind, info.fault, severity, certainty, std::string(info.topic), seen, values)
            : exam_.add(info.kind, info.fault, severity, certainty, *local, info.topic, seen, values);
    added.action = is_fault || info.harm == Harm::none ? info.action : "Nothing, if it is meant to differ.";
    // A GID index harms no job that looks it up.
    added.may_lie_elsewhere = certainty == Certainty::one_of || info.property == Property::gid_index;
    added.corroborates = info.property == Property::state;
    if (info.property == Property::rate) added.expected_bits_per_second = usual.amount;
    exam_.complete_or_keep_last({.topic = std::string(info.topic.empty() ? "ports" : info.topic),
                                 .part = part,
                                 .text = text,
                                 .takes_comparison = !info.topic.empty()});
  }

  /// Otherwise it has a finding of its own, or is put to another use.
  [[nodiscard]] bool is_missing(const Position& position, const Compared& own) const {
    const model::Host& host = exam_.host;
    const std::string& address = position.adapter->pci_address;
    const auto is_bond_of_card = [&](const LocalPort& local) {
      return local.port->is_bond() && !address.empty() &&
             model::pci_slot(local.adapter->pci_address) == model::pci_slot(address);
    };
    return (own.adapter == nullptr || !own.adapter->ports.empty()) &&
           host.is_chosen(position.adapter->name, position.port->number) &&
           std::ranges::count(host.lent_functions, address) == 0 &&
           std::ranges::none_of(exam_.ports, is_bond_of_card);
  }

  void report_missing(const std::vector<const Position*>& missing) {
    const bool is_reported = std::ranges::any_of(exam_.symptoms, [](const Symptom& symptom) {
      return symptom.kind == Kind::port_down && symptom.adapter == nullptr &&
             symptom.severity == Severity::critical;
    });
    if (missing.empty() || is_reported) return;
    std::vector<std::string> places;
    std::size_t fewest = SIZE_MAX;
    for (const Position* position : missing) {
      const std::string name = DeviceChoice{position->adapter->name, position->port->number}.text();
      const std::string& address = position->adapter->pci_address;
      places.push_back(address.empty() ? name : fmt::format("{} ({} on the others)", address, name));
      fewest = std::min(fewest, (*position)[Property::link_layer].total());
    }
    const std::size_t all = norm_.models().size();
    const Certainty certainty = certainty_of(norm_, fewest, all - fewest);
    Severity severity = certainty == Certainty::one_of ? Severity::warning : Severity::critical;
    if (std::ranges::none_of(missing, &Position::is_in_use) ||
        (exam_.meets_expectation && !norm_.is_baseline()))
      severity = Severity::info;
    Symptom& symptom =
        exam_.add(Kind::port_down, Fault::port_down, severity, certainty, "missing/" + fingerprint(places),
                  fmt::format("{} there on {}", places.size() == 1 ? "it is" : "they are",
                              source_of_usual(norm_, fewest, all)),
                  {{"ports", std::uint64_t{exam_.ports.size()}},
                   {"expected_ports", std::uint64_t{norm_.positions.size()}}});
    symptom.action =
        "Read dmesg and lspci: the driver is not loaded, or the card has fallen off the PCIe bus. "
        "Power-cycle the "
        "host, and then reseat the card.";
    symptom.corroborates = true;
    symptom.may_lie_elsewhere = certainty == Certainty::one_of;
    exam_.complete_or_keep_last(
        {.topic = "missing",
         .text = fmt::format("the number of RDMA ports is {}, but {} {}; missing: {}", exam_.ports.size(),
                             norm_.positions.size(), norm_.on_others(), listed(places)),
         .takes_comparison = true});
  }

  void note_extra(const LocalPort& local) {
    Symptom& symptom =
        exam_.add(Kind::host_config, Fault::other, Severity::info, Certainty::confirmed, local, "extra",
                  fmt::format("there are {} {}", counted(norm_.positions.size(), "port"), norm_.on_others()));
    symptom.action =
        "Nothing, if jobs name their adapters. Others may pick this one, which their peers lack.";
    exam_.complete_or_keep_last(
        {.topic = "extra",
         .part = local.name(),
         .text = fmt::format("there is {}, and no such port {}", local.name(), norm_.on_others())});
  }

  HostExamination& exam_;
  const Norm& norm_;
  PropertySet of_host_;
  /// The kernel numbers adapters as it finds them.
  bool has_shifted_names_ = false;
};

}  // namespace

void find_differences(HostExamination& exam) {
  if (exam.norm != nullptr) Comparison(exam).run();
}

}  // namespace fabscope::rules
