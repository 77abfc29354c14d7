// Cables that are not where the baseline has them.
#include <algorithm>
#include <set>

#include "diagnose/fabric/rules.h"

namespace fabscope::diagnose {
namespace {

/// Ports that are tied together by cables that should be there and cables that should not. Two crossed cables
/// make a ring of four ports.
struct Tangle {
  std::vector<PortRef> ports;
  std::set<PortRef> wanted;  ///< first ends, in the baseline
  std::set<PortRef> actual;  ///< first ends
};

class Untangler {
 public:
  Untangler(Examination& exam, const Examination::Baseline& baseline)
      : exam_(exam), fabric_(exam.fabric), baseline_(baseline) {}

  void run() {
    std::vector<PortRef> added;
    for (const PortRef socket : exam_.link_ends) {
      if (seen_.contains(socket) || exam_.cause_at(socket) != nullptr || !differs(socket)) continue;
      const Tangle tangle = tangle_from(socket);
      if (tangle.wanted.empty()) {
        if (std::ranges::none_of(tangle.ports,
                                 [&](PortRef port) { return baseline_.matching.is_new(port.node); }))
          added.push_back(socket);
      } else if (tangle.actual.empty()) {
        report_missing(tangle);
      } else {
        report_moved(tangle);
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

  [[nodiscard]] bool differs(PortRef port) const {
    const auto planned = planned_peer(port);
    if (!planned) return fabric_[port].peer.has_value();
    return !fabric_[port].peer || fabric_[port].peer != baseline_.matching.now(*planned);
  }

  Tangle tangle_from(PortRef start) {
    Tangle tangle{{start}};
    seen_.insert(start);
    const auto reach = [&](std::optional<PortRef> port) {
      if (port && fabric_.has(*port) && seen_.insert(*port).second) tangle.ports.push_back(*port);
    };
    // NOLINTNEXTLINE(modernize-loop-convert): it grows
    for (std::size_t next = 0; next < tangle.ports.size(); ++next) {
      const PortRef port = tangle.ports[next];
      if (fabric_[port].peer) tangle.actual.insert(fabric_.first_end(port));
      reach(fabric_[port].peer);
      if (const auto planned = planned_peer(port)) {
        tangle.wanted.insert(baseline_.fabric.first_end(*planned));
        reach(baseline_.matching.now(*planned));
      }
    }
    return tangle;
  }

  void report_missing(const Tangle& tangle) {
    const PortRef was = *tangle.wanted.begin();
    const model::Cable cable = cable_at(baseline_.fabric, was);
    const bool silent =
        std::ranges::any_of(tangle.ports, [&](PortRef port) { return leads_to_silence(fabric_, port); });
    Finding& finding = exam_.add(silent ? Kind::no_response : Kind::link_missing, Severity::warning,
                                 Certainty::confirmed, key_of(cable));
    exam_.blame_former_cable(finding, was);
    exam_.count_pairs(finding, {&was, 1}, true);
    bool disabled = false;
    for (const PortRef port : tangle.ports) {
      exam_.explain(finding, port);
      const bool is_disabled = fabric_[port].state == model::PortState::disabled;
      const char* state = is_disabled ? "is disabled" : "has no link";
      exam_.observe(finding, port,
                    fmt::format("{} {}", exam_.name(port),
                                fabric_[port].has_link() ? "has a link and gets no answer" : state));
      disabled = disabled || is_disabled;
    }
    finding.summary =
        fmt::format("The cable {} {}", cable.text(), silent ? "is up and passes nothing" : "is down");
    finding.action = disabled
                         ? "Someone disabled the port. If the cable is sound, enable it with ibportstate."
                         : "Reseat the cable at both ends. If the link does not come back, replace it.";
  }

  void report_moved(const Tangle& tangle) {
    const bool ring = tangle.actual.size() == tangle.wanted.size() &&
                      tangle.ports.size() == 2 * tangle.actual.size() && tangle.actual.size() > 1;
    Finding& finding = exam_.add(ring ? Kind::cables_swapped : Kind::link_miswired, Severity::warning,
                                 Certainty::confirmed, exam_.key(tangle.ports.front()));
    const std::vector<PortRef> actual(tangle.actual.begin(), tangle.actual.end());
    std::vector<std::string> now;
    std::vector<std::string> wanted;
    wanted.reserve(tangle.wanted.size());
    for (const PortRef port : actual) {
      exam_.blame_cable(finding, port);
      now.push_back(exam_.cable_name(port));
    }
    for (const PortRef was : tangle.wanted) wanted.push_back(cable_at(baseline_.fabric, was).text());
    std::ranges::sort(now);
    std::ranges::sort(wanted);
    for (const PortRef port : tangle.ports) {
      const auto& peer = fabric_[port].peer;
      const auto planned = planned_peer(port);
      if (!peer) exam_.explain(finding, port);
      if (!planned || (ring && fabric_.first_end(port) != port)) continue;
      const model::NamedPort should = named_port(baseline_.fabric, *planned);
      exam_.observe(finding, port,
                    fmt::format("{} leads to {}, and should lead to {}", exam_.name(port),
                                peer ? exam_.name(*peer) : "nothing", should.text()),
                    {{"expected_node", should.name}, {"expected_port", std::uint64_t{planned->number}}});
    }
    exam_.count_pairs(finding, actual);
    finding.summary = ring ? fmt::format("{} are crossed: {}", counted(now.size(), "cable"), listed(now))
                           : fmt::format("{} not where the baseline has {}: {}",
                                         now.size() == 1 ? "A cable is" : "Cables are",
                                         now.size() == 1 ? "it" : "them", listed(now));
    finding.action = fmt::format("Connect {}. If the change was meant, update the baseline.", listed(wanted));
  }

  void report_added(const std::vector<PortRef>& added) {
    if (added.empty()) return;
    Finding& finding = exam_.add(Kind::link_miswired, Severity::info, Certainty::confirmed, "added");
    std::vector<std::string> names;
    for (const PortRef port : added) {
      exam_.blame_cable(finding, port);
      names.push_back(exam_.cable_name(port));
      exam_.observe(finding, port, names.back() + " joins two ports that the baseline leaves free");
    }
    finding.summary = fmt::format("The baseline lacks {}: {}", counted(added.size(), "cable"), listed(names));
    finding.action = "If they are meant to be there, add them to the baseline.";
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
  Untangler(exam, *exam.baseline).run();
  note_unverified_cables(exam, *exam.baseline);
}

}  // namespace fabscope::diagnose
