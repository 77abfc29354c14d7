// Where a host is not like the similar hosts, or like its baseline.
#include <algorithm>
#include <bitset>

#include "rules/cluster/qos_differences.h"
#include "rules/cluster/rules.h"

namespace fabscope::rules {
namespace {

using Harm = PropertyInfo::Harm;
using PropertySet = std::bitset<kProperties>;

std::size_t index_of(Property property) { return static_cast<std::size_t>(property); }

std::string source_of_usual(const Norm& norm, std::size_t usual, std::size_t all) {
  if (!norm.is_baseline()) return fmt::format("{} of {}", grouped(usual), counted(all, "similar host"));
  const model::Host& first = *norm.group.baseline.front();
  return fmt::format("the baseline, {}", all == 1 ? first.name.value_or(first.source) : first.source);
}

class Comparison {
 public:
  explicit Comparison(HostExamination& exam)
      : exam_(exam), norm_(*exam.norm), own_baseline_(norm_.baseline_of(exam.host)) {
    if (own_baseline_ != nullptr) in_own_baseline_ = norm_.place(*own_baseline_);
  }

  void run(std::span<const Compared> placed) {
    PropertySet of_host;
    compare(norm_.of_host, nullptr, of_host);
    std::vector<const Position*> missing;
    for (std::size_t index = 0; index < placed.size(); ++index) {
      const bool was_there = own_baseline_ == nullptr || in_own_baseline_[index].port != nullptr;
      if (placed[index].port == nullptr && was_there && is_missing(norm_.positions[index], placed[index]))
        missing.push_back(&norm_.positions[index]);
    }
    report_missing(missing);
    bool has_extra = false;
    for (const LocalPort& local : exam_.ports) {
      PropertySet differing = of_host;
      has_extra = has_extra || local.position == nullptr;
      if (local.position != nullptr) {
        compare(*local.position, &local, differing);
      } else if (missing.empty() && !local.adapter->may_be_duplicate && own_baseline_ == nullptr) {
        note_extra(local);
      }
    }
    // The kernel numbers adapters as it finds them.
    if (!has_extra && std::ranges::count(placed, nullptr, &Compared::port) == 0) note_other_names();
  }

 private:
  /// `local` is null for a property of the host.
  [[nodiscard]] Compared compared(const LocalPort* local) const {
    return local == nullptr ? Compared{&exam_.host} : Compared{&exam_.host, local->adapter, local->port};
  }

  /// What the site has stated of this very host comes before what is usual.
  [[nodiscard]] bool is_as_in_own_baseline(const PropertyInfo& info, const Setting& own,
                                           const LocalPort* local) const {
    if (own_baseline_ == nullptr) return false;
    if (local == nullptr) return info.read({own_baseline_}) == own;
    const Compared& then = in_own_baseline_[norm_.index_of(*local->position)];
    return then.port != nullptr && info.read(then) == own;
  }

  /// Where the hosts are nearly evenly split, nothing says which part is right. And all the hosts of one
  /// name, such as a pod's, may differ on purpose.
  [[nodiscard]] Certainty certainty_of(std::size_t usual, std::size_t odd) const {
    if (norm_.is_baseline()) return Certainty::confirmed;
    const std::size_t namesakes = norm_.namesakes_of(exam_.host);
    return usual >= 2 * odd && (namesakes < 2 || odd < namesakes) ? Certainty::likely : Certainty::one_of;
  }

  void compare(const Tallies& tallies, const LocalPort* local, PropertySet& differing) {
    for (const PropertyInfo& info : all_properties()) {
      if (is_of_host(info.property) != (local == nullptr)) continue;
      if (local != nullptr &&
          (differing[index_of(Property::link_layer)] || !is_shown_by(info.property, *local->port)))
        return;
      const Tally& tally = tallies[info.property];
      const std::optional<Setting> setting =
          tally.usual() == nullptr ? std::nullopt : info.read(compared(local));
      if (!setting || *setting == *tally.usual() || is_as_in_own_baseline(info, *setting, local)) continue;
      differing.set(index_of(info.property));
      if (info.property == Property::name) {
        if (2 * tally.count_of(*tally.usual()) > tally.total()) renamed_.push_back(local);
      } else if (!info.follows || !differing[index_of(*info.follows)]) {
        report(info, *setting, tally, local);
      }
    }
  }

  /// Whether another port of the host has what is usual here, and this port what is usual there. With
  /// `Harm::if_alone`, it is enough that the same port of an identical card is as usual.
  [[nodiscard]] bool is_out_of_step(const PropertyInfo& info, const Setting& own, const Setting& usual,
                                    const LocalPort& local) const {
    return std::ranges::any_of(exam_.ports, [&](const LocalPort& other) {
      const Setting* due = other.position == nullptr ? nullptr : (*other.position)[info.property].usual();
      if (due == nullptr || !other.port->is_active()) return false;
      const std::optional<Setting> has = info.read(compared(&other));
      return (own == *due && has == usual) ||
             (info.harm == Harm::if_alone && has == *due && other.is_peer_of(local));
    });
  }

  [[nodiscard]] bool is_harmful(const PropertyInfo& info, const Setting& own, const Setting& usual,
                                const LocalPort* local) const {
    if (info.harm == Harm::none || (info.harm == Harm::if_less && own.amount >= usual.amount)) return false;
    if (local == nullptr) return true;
    if (info.harm >= Harm::if_alone && !is_out_of_step(info, own, usual, *local)) return false;
    if (info.property == Property::pcie && own.amount >= local->port->link_bits_per_second()) return false;
    // What the site states comes before what other hosts do.
    if (exam_.meets_expectation && (info.property == Property::state || info.property == Property::rate) &&
        !norm_.is_baseline())
      return false;
    return local->position->is_in_use;
  }

  void report(const PropertyInfo& info, const Setting& own, const Tally& tally, const LocalPort* local) {
    const Setting& usual = *tally.usual();
    const bool is_fault = is_harmful(info, own, usual, local) &&
                          !is_beside_rdma(info.property, compared(local), tally.usual_example());
    if (!is_fault && (info.property == Property::state || info.harm >= Harm::if_alone)) return;
    const std::string part = local == nullptr ? "" : local->name();
    const std::string subject =
        part.empty() ? std::string(info.noun) : fmt::format("{} of {}", info.noun, part);
    // After a rolling restart, the few hosts that still have the site's settings are the right ones.
    const bool others_may_have_lost_it =
        info.harm == Harm::always && own.amount > usual.amount && !norm_.is_baseline();
    const Certainty certainty = others_may_have_lost_it
                                    ? Certainty::one_of
                                    : certainty_of(tally.count_of(usual), tally.count_of(own));
    const bool is_down = local != nullptr && local->port->state == "DOWN";
    Severity severity = is_fault ? Severity::warning : Severity::info;
    if (is_fault && is_down && certainty != Certainty::one_of) severity = Severity::critical;
    // Its cable is not why it is down.
    if (is_fault && info.property == Property::link_layer)
      std::erase_if(exam_.symptoms, [&](const Symptom& symptom) {
        return symptom.id == "port-down/" + exam_.blank_for(*local).id;
      });
    std::string text = fmt::format("{} is {}, but {} {}", subject, own.text, usual.text, norm_.on_others());
    std::string seen = fmt::format("{} is {} on {}", subject, usual.text,
                                   source_of_usual(norm_, tally.count_of(usual), tally.total()));
    // Two ports that are swapped are one finding.
    if (info.harm >= Harm::if_alone) {
      text = fmt::format("{} is not that of the same rail {}", subject, norm_.on_others());
      seen += ", and here " + own.text;
    }
    const model::Values values{{"value", own.text}, {"expected", usual.text}};
    Symptom& added =
        local == nullptr
            ? exam_.add(info.kind, info.fault, severity, certainty, std::string(info.topic), seen, values)
            : exam_.add(info.kind, info.fault, severity, certainty, *local, info.topic, seen, values);
    added.action = is_fault || info.harm == Harm::none ? info.action : "Nothing, if it is meant to differ.";
    // A GID index harms no job that looks it up.
    added.may_lie_elsewhere = certainty == Certainty::one_of || info.property == Property::gid_index;
    added.corroborates = info.property == Property::state;
    if (is_fault && others_may_have_lost_it)
      added.action =
          "First find out which is meant: the other hosts may have lost the setting, as in a restart. " +
          added.action;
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
      const std::string& address = position->adapter->pci_address;
      places.push_back(address.empty() ? position->name()
                                       : fmt::format("{} (usually {})", address, position->name()));
      fewest = std::min(fewest, (*position)[Property::link_layer].total());
    }
    const std::size_t all = norm_.models().size();
    // Several hosts with just half of the cards may have been bought so, and so may one whose role nothing
    // tells.
    const bool is_role_known = norm_.group.has_telling_names || !exam_.host.pci.gpus().empty();
    const bool may_be_design =
        !norm_.is_baseline() && missing.size() == exam_.ports.size() && (all - fewest > 1 || !is_role_known);
    const Certainty certainty = may_be_design ? Certainty::one_of : certainty_of(fewest, all - fewest);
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

  /// One shift renames many adapters.
  void note_other_names() {
    if (renamed_.empty()) return;
    std::vector<std::string> names;
    names.reserve(renamed_.size());
    for (const LocalPort* local : renamed_)
      names.push_back(
          fmt::format("{} for {}", local->adapter->name, (*local->position)[Property::name].usual()->text));
    const PropertyInfo& info = all_properties()[index_of(Property::name)];
    exam_
        .add(info.kind, info.fault, Severity::info, Certainty::confirmed, std::string(info.topic),
             listed(names, kMaxObservations))
        .action = info.action;
    exam_.complete_or_keep_last(
        {.topic = std::string(info.topic),
         .text = fmt::format("the adapters have other names than {}: {}", norm_.on_others(), listed(names))});
  }

  HostExamination& exam_;
  const Norm& norm_;
  /// Null unless the baseline has a snapshot of this very host.
  const model::Host* own_baseline_;
  std::vector<Compared> in_own_baseline_;
  std::vector<const LocalPort*> renamed_;
};

}  // namespace

void find_differences(HostExamination& exam, std::span<const Compared> placed) {
  if (exam.norm != nullptr) Comparison(exam).run(placed);
}

}  // namespace fabscope::rules
