// Cables that are not where the baseline has them.
#include <algorithm>
#include <set>

#include "rules/fabric/rules.h"

namespace fabscope::rules {
namespace {

/// Ports that are tied together by cables that should be there and cables that should not. Two crossed cables
/// make a ring of four ports.
struct Miswiring {
  std::vector<PortRef> ports;
  std::set<PortRef> wanted;  ///< first ends, in the baseline
  std::set<PortRef> actual;  ///< first ends
};

class CablingComparison {
 public:
  CablingComparison(Examination& exam, const Examination::Baseline& baseline)
      : exam_(exam), fabric_(exam.fabric), baseline_(baseline) {}

  void run() {
    std::vector<PortRef> added;
    for (const PortRef link_end : exam_.link_ends) {
      if (seen_.contains(link_end) || has_lost_its_node(link_end) || !differs(link_end)) continue;
      const Miswiring miswiring = miswiring_from(link_end);
      if (miswiring.wanted.empty()) {
        if (std::ranges::none_of(miswiring.ports,
                                 [&](PortRef port) { return baseline_.matching.is_new(port.node); }))
          added.push_back(link_end);
      } else if (miswiring.actual.empty()) {
        report_missing(miswiring);
      } else {
        report_moved(miswiring);
      }
    }
    report_added(added);
  }

 private:
  /// The baseline's far end of `port`, as a port of the baseline.
  [[nodiscard]] std::optional<PortRef> planned_peer(PortRef port) const {
    const auto was = baseline_.matching.was(port);
    return was ? baseline_.fabric[*was].peer : std::nullopt;
  }

  /// That is a fault of the node, and not of the cabling.
  [[nodiscard]] bool has_lost_its_node(PortRef port) const {
    const auto planned = planned_peer(port);
    return has_stranger(fabric_, port) ||
           (!fabric_[port].peer && planned && baseline_.matching.is_gone(planned->node));
  }

  [[nodiscard]] bool differs(PortRef port) const {
    const auto planned = planned_peer(port);
    if (!planned) return fabric_[port].peer.has_value();
    return !fabric_[port].peer || fabric_[port].peer != baseline_.matching.now(*planned);
  }

  Miswiring miswiring_from(PortRef start) {
    Miswiring miswiring{{start}};
    seen_.insert(start);
    const auto reach = [&](std::optional<PortRef> port) {
      if (port && fabric_.has(*port) && seen_.insert(*port).second) miswiring.ports.push_back(*port);
    };
    // NOLINTNEXTLINE(modernize-loop-convert): it grows
    for (std::size_t next = 0; next < miswiring.ports.size(); ++next) {
      const PortRef port = miswiring.ports[next];
      if (fabric_[port].peer) miswiring.actual.insert(fabric_.first_end(port));
      reach(fabric_[port].peer);
      if (const auto planned = planned_peer(port)) {
        miswiring.wanted.insert(baseline_.fabric.first_end(*planned));
        reach(baseline_.matching.now(*planned));
      }
    }
    return miswiring;
  }

  void report_missing(const Miswiring& miswiring) {
    const PortRef was = *miswiring.wanted.begin();
    const model::Cable cable = cable_at(baseline_.fabric, was);
    const bool silent =
        std::ranges::any_of(miswiring.ports, [&](PortRef port) { return leads_to_silence(fabric_, port); });
    Symptom& symptom = exam_.add(silent ? Kind::no_response : Kind::link_missing, Fault::link_lost,
                                 Severity::warning, Certainty::confirmed, key_of(cable));
    exam_.blame_former_cable(symptom, was);
    exam_.count_pairs(symptom, {&was, 1}, true);
    exam_.set_places(symptom, miswiring.ports);
    bool disabled = false;
    for (const PortRef port : miswiring.ports) {
      const bool is_disabled = fabric_[port].state == model::PortState::disabled;
      const char* state = is_disabled ? "is disabled" : "has no link";
      exam_.observe(symptom, port,
                    fmt::format("{} {}", exam_.name(port),
                                fabric_[port].has_link() ? "has a link and gets no answer" : state));
      disabled = disabled || is_disabled;
    }
    symptom.summary =
        fmt::format("The cable {} {}", cable.text(), silent ? "is up and passes nothing" : "is down");
    symptom.action = disabled
                         ? "Someone disabled the port. If the cable is sound, enable it with ibportstate."
                         : "Reseat the cable at both ends. If the link does not come back, replace it.";
  }

  void report_moved(const Miswiring& miswiring) {
    const bool ring = miswiring.actual.size() == miswiring.wanted.size() &&
                      miswiring.ports.size() == 2 * miswiring.actual.size() && miswiring.actual.size() > 1;
    Symptom& symptom = exam_.add(ring ? Kind::cables_swapped : Kind::link_miswired, Fault::miswired,
                                 Severity::warning, Certainty::confirmed, exam_.key(miswiring.ports.front()));
    const std::vector<PortRef> actual(miswiring.actual.begin(), miswiring.actual.end());
    std::vector<std::string> now;
    std::vector<std::string> wanted;
    wanted.reserve(miswiring.wanted.size());
    for (const PortRef port : actual) {
      exam_.blame_cable(symptom, port);
      now.push_back(exam_.cable_name(port));
    }
    for (const PortRef was : miswiring.wanted) wanted.push_back(cable_at(baseline_.fabric, was).text());
    std::ranges::sort(now);
    std::ranges::sort(wanted);
    std::vector<PortRef> unplugged;
    for (const PortRef port : miswiring.ports) {
      const auto& peer = fabric_[port].peer;
      const auto planned = planned_peer(port);
      if (!peer) unplugged.push_back(port);
      if (!planned || (ring && fabric_.first_end(port) != port)) continue;
      const model::NamedPort should = named_port(baseline_.fabric, *planned);
      exam_.observe(symptom, port,
                    fmt::format("{} leads to {}, and should lead to {}", exam_.name(port),
                                peer ? exam_.name(*peer) : "nothing", should.text()),
                    {{"expected_node", should.name}, {"expected_port", std::uint64_t{planned->number}}});
    }
    exam_.set_places(symptom, unplugged);
    exam_.count_pairs(symptom, actual);
    symptom.summary = ring ? fmt::format("{} are crossed: {}", counted(now.size(), "cable"), listed(now))
                           : fmt::format("{} not where the baseline has {}: {}",
                                         now.size() == 1 ? "A cable is" : "Cables are",
                                         now.size() == 1 ? "it" : "them", listed(now));
    symptom.action = fmt::format("Connect {}. If the change was meant, update the baseline.", listed(wanted));
  }

  void report_added(const std::vector<PortRef>& added) {
    if (added.empty()) return;
    Symptom& symptom =
        exam_.add(Kind::link_miswired, Fault::other, Severity::info, Certainty::confirmed, "added");
    std::vector<std::string> names;
    for (const PortRef port : added) {
      exam_.blame_cable(symptom, port);
      names.push_back(exam_.cable_name(port));
      exam_.observe(symptom, port, names.back() + " joins two ports that the baseline leaves free");
    }
    symptom.summary = fmt::format("The baseline lacks {}: {}", counted(added.size(), "cable"), listed(names));
    symptom.action = "If they are meant to be there, add them to the baseline.";
  }

  Examination& exam_;
  const model::Fabric& fabric_;
  const Examination::Baseline& baseline_;
  std::set<PortRef> seen_;
};

/// A node that is known only by its socket would match just as well if it had changed places with another.
void note_unverified_cables(Examination& exam, const Examination::Baseline& baseline) {
  const topology::Matching& matching = baseline.matching;
  std::vector<std::string> names;
  for (const PortRef was : baseline.fabric.cables()) {
    const PortRef far = baseline.fabric[was].peer.value_or(was);
    if (!matching.is_known_only_by_place(was.node) && !matching.is_known_only_by_place(far.node)) continue;
    const auto now = matching.now(was);
    if (now && exam.fabric.has(*now) && exam.fabric[*now].peer == matching.now(far))
      names.push_back(cable_at(baseline.fabric, was).text());
  }
  if (names.empty()) return;
  std::ranges::sort(names);
  exam.coverage.skipped.push_back(
      {"cabling",
       fmt::format("{} matched only by position, identity not verified: {}. No node has the name or "
                   "GUID that the baseline gives; --node-name-map can name them",
                   counted(names.size(), "cable"), listed(names))});
}

}  // namespace

void find_changed_cables(Examination& exam) {
  if (!exam.baseline) return;
  CablingComparison(exam, *exam.baseline).run();
  note_unverified_cables(exam, *exam.baseline);
}

}  // namespace fabscope::rules
