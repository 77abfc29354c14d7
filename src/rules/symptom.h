// What a rule reports: one sign of trouble, worded as the finding that it becomes unless another explains it.
// Rules never look at each other's symptoms. The correlator alone decides which have one cause.
#pragma once

#include <deque>
#include <functional>
#include <span>

#include "model/finding.h"
#include "rules/fault.h"
#include "rules/wording.h"

namespace fabscope::rules {

using model::Certainty;
using model::Kind;
using model::Role;
using model::Severity;

struct Period {
  void include(Time start, Time end) {
    first = std::min(first, start);
    last = std::max(last, end);
  }

  Time first = Time::max();
  Time last = Time::min();
};

inline Period period_of(const model::Mesh& mesh) {
  if (mesh.results.empty()) return {mesh.started, mesh.started};
  return {mesh.results.front().at, mesh.results.back().at + mesh.results.back().elapsed};
}

/// How well a symptom says where its fault is.
enum class Placing : std::uint8_t {
  exact,    ///< at all of its places
  one_of,   ///< at one of its places
  on_path,  ///< somewhere on the way of its flows, or between its addresses
  unknown,  ///< anywhere that its host's traffic goes
};

/// What becomes of a symptom.
enum class Use : std::uint8_t {
  finding_or_evidence,
  /// It is dropped if another explains it.
  finding,
  /// It is dropped unless another explains it, and then makes that one no worse.
  evidence,
};

/// Two addresses, the lower first.
using AddressPair = std::pair<Address, Address>;

/// A module that is past its alarm for heat.
struct HotModule {
  auto operator<=>(const HotModule&) const = default;

  /// The switch or the host whose fans cool it.
  std::string chassis;
  std::string name;
};

struct Symptom : model::Finding {
  using Members = std::span<const Symptom* const>;

  Fault fault = Fault::other;
  FaultSet also;
  Use use = Use::finding_or_evidence;

  // Where.
  Placing placing = Placing::exact;
  /// The ports at which it explains other symptoms, if those are not its `cables` and `ports`.
  std::optional<std::vector<model::NamedPort>> places;
  /// The ports at which its own cause is looked for, if those are not its places.
  std::vector<model::NamedPort> subjects;
  /// The ports whose packets wait behind it.
  std::vector<model::NamedPort> held_up;

  /// Empty unless their heat is all that is wrong.
  std::vector<HotModule> hot_modules;

  // When.
  /// The time that its source watched. Nothing for what was read of a port's state or counters.
  std::optional<Period> period;
  /// When a log shows it. Empty if none gives times.
  std::vector<Period> spells;
  /// The store that can tell when it began.
  const model::History* history = nullptr;
  /// The keys of the counters whose increase it reports.
  std::set<std::string, std::less<>> counters;
  /// The errors or the lost packets that its counters show. Zero if it is not about those.
  double per_second = 0;
  /// Its rule has found the stretch of the range in which it was worst.
  bool is_dated = false;
  /// It has been through the correlator once, as a finding about an earlier state.
  bool is_complete = false;
  /// Of link-downs: when the link last came up.
  Time last_seen;
  /// Links have only just gone down or come up, so it may pass by itself.
  bool is_unsettled = false;

  // What it means for the symptom that explains it.
  /// That one is then no restart, and no choice of design.
  bool corroborates = false;
  /// A note explains nothing, unless it has this, and then only what its own source shows.
  bool explains_as_note = false;

  // How it becomes a finding.
  /// Symptoms of one group that nothing explains become one finding, with the id of the first.
  std::string group;
  /// Completes the finding. `members` are those of its group, or itself alone.
  std::function<void(Symptom& finding, Members members)> finish;
  /// For `finish`: the port of the fabric that it is about, and a number of the rule's own.
  model::PortRef port;
  std::uint64_t amount = 0;
  /// Of `Placing::on_path`: what is left of it without the traffic between those addresses. Two flows of one
  /// host are no longer that host's fault once a cable explains one of them.
  std::function<std::vector<Symptom>(const std::set<AddressPair>&)> without;
};

/// References stay valid as more are added.
using Symptoms = std::deque<Symptom>;

/// `blank` has the source, and the values that say which port it is about.
inline void add_observation(Symptom& symptom, model::Observation blank, std::string text,
                            const model::Values& values) {
  if (symptom.evidence.size() >= kMaxObservations) return;
  blank.text = std::move(text);
  blank.values.insert(blank.values.end(), values.begin(), values.end());
  symptom.evidence.push_back(std::move(blank));
}

/// Of what a mesh or a capture shows of traffic.
constexpr Fault fault_in_traffic(Kind kind) {
  switch (kind) {
    case Kind::peer_silent: return Fault::peer_silent;
    case Kind::mtu_mismatch: return Fault::mtu_mismatch;
    case Kind::slow_link: return Fault::slow_path;
    case Kind::slow_host: return Fault::slow_host;
    case Kind::port_down: return Fault::port_down;
    case Kind::pause_storm: return Fault::pausing_host;
    case Kind::corruption: return Fault::corruption;
    case Kind::packet_loss: return Fault::packet_loss;
    case Kind::receiver_not_ready: return Fault::no_receive_buffers;
    case Kind::congestion: return Fault::congestion;
    default: return Fault::other;
  }
}

/// `blank` has what the symptoms of one place have in common, and in `id` what follows the kind.
inline Symptom symptom_of(Kind kind, Fault fault, Severity severity, Certainty certainty, Symptom blank) {
  blank.id.insert(0, std::string(name_of(kind)) + '/');
  std::tie(blank.kind, blank.fault, blank.severity, blank.certainty) =
      std::tie(kind, fault, severity, certainty);
  return blank;
}

}  // namespace fabscope::rules
