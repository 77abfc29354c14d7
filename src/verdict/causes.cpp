#include "verdict/causes.h"

namespace fabscope::verdict {
namespace {

/// A namespace of its own, so that the names of the faults need no prefix.
namespace table {

using enum Fault;

/// Nothing gets through.
constexpr FaultSet kDeadLink{duplicate_id, quarantined,      flapping_and_down, switch_down, link_lost,
                             miswired,     silent_neighbour, port_down,         missing_rail};
/// Packets are lost now and then.
constexpr FaultSet kSickLink{flapping_and_down, bouncing_device, flapping,        sick_switch,    link_errors,
                             few_link_downs,    weak_signal,     integrity_score, lifetime_errors};
constexpr FaultSet kWentDown{flapping, few_link_downs, restart};
constexpr FaultSet kSlowLink{slow_port, lanes_down, slow_cable};
constexpr FaultSet kBadLink =
    kDeadLink | kSickLink | kSlowLink | FaultSet{ended_link_fault, lifetime_link_downs, logged_link_down};
constexpr FaultSet kNotSetUp{no_manager, unconfigured_port};
constexpr FaultSet kNoRoute = kNotSetUp | FaultSet{unrouted_port, dead_end, broken_routes};
constexpr FaultSet kSlowHost{narrow_pcie, pausing_host, adapter_drops};
constexpr FaultSet kSlowInMesh{slow_path, slow_host, delayed_host};
constexpr FaultSet kQueueAtHost{incast, queue_at_host};
constexpr FaultSet kBottleneck{full_trunk, stalled_trunk, full_host_link, slow_receiver};
/// Neither a trickle of errors nor a slow cable makes its own port wait.
constexpr FaultSet kStallsPort =
    kDeadLink | kNoRoute | FaultSet{flapping, few_link_downs, error_flood, ended_link_fault};
constexpr FaultSet kLosesPackets =
    kSickLink | kWentDown | kSlowInMesh |
    FaultSet{adapter_drops, discarding, port_discards, corruption, packet_loss};
constexpr FaultSet kSilences =
    kDeadLink | kWentDown | kNoRoute | FaultSet{unanswered_query, small_mtu, mtu_mismatch, peer_silent};
constexpr FaultSet kCongests =
    kSlowLink | kSlowHost | kBottleneck | kSlowInMesh | kQueueAtHost | FaultSet{congestion};

constexpr FaultSet causes_of(Fault effect) {
  switch (effect) {
    case switch_down:
    case link_lost:
    case silent_neighbour:
    case port_down:
    case missing_rail: return kDeadLink;
    case flapping_and_down:
    case slow_port:
    case flapping:
    case link_errors:
    case ended_link_fault:
    case lifetime_errors:
    case lifetime_link_downs:
    case few_link_downs:
    case lanes_down:
    case weak_signal:
    case slow_cable:
    case integrity_score: return kBadLink;
    case logged_link_down: return kBadLink | kWentDown;
    case job_timeout: return kSilences | kSickLink | FaultSet{ended_link_fault, logged_link_down};
    case job_hang: return kDeadLink | kWentDown | FaultSet{logged_link_down};
    case unconfigured_port: return kBadLink | kNotSetUp;
    case unrouted_port: return kDeadLink | kSickLink | kNotSetUp;
    case dead_end: return kBadLink | kNotSetUp | FaultSet{unrouted_port};
    case pausing_host:
    case adapter_drops: return kSlowHost;
    case full_trunk:
    case port_discards: return kBadLink | kStallsPort;
    case stalled_trunk: return kStallsPort | kSlowLink;
    case full_host_link: return kBadLink | kStallsPort | kSlowHost;
    case slow_receiver: return kStallsPort | kSlowHost;
    case mtu_mismatch: return {small_mtu, mtu_mismatch};
    case corruption: return {link_errors, lifetime_errors, weak_signal, integrity_score, corruption};
    case packet_loss: return kLosesPackets;
    case slow_path:
    case slow_host:
    case delayed_host: return kSickLink | kCongests | FaultSet{port_discards, packet_loss};
    case peer_silent: return kSilences;
    case incast:
    case queue_at_host:
    case congestion: return kCongests;
    case felt_corruption: return kBadLink | FaultSet{corruption};
    case felt_loss: return kLosesPackets | kSilences | kSlowLink;
    case felt_silence: return kSilences | kSickLink;
    case felt_congestion: return kCongests;
    case felt_missing_buffers: return {no_receive_buffers};
    case unanswered_query: return kDeadLink | kSickLink | kNoRoute;
    case old_errors: return kBadLink | kNoRoute | kBottleneck | FaultSet{port_discards, wear};
    case wear:
    case link_detail: return kBadLink | kNoRoute | kBottleneck | FaultSet{port_discards};
    case stuck_counter: return {lifetime_errors, lifetime_link_downs};
    case tool_error: return kBadLink | kNoRoute | FaultSet{unanswered_query};
    case link_down_time: return {link_lost, switch_down, flapping_and_down, flapping, few_link_downs};
    default: return {};
  }
}

/// Within a stage, the source counts for more than the order of `Fault`.
int stage_of(Fault fault) {
  constexpr std::array kFirstOfStage{missing_rail, narrow_pcie, full_trunk, felt_corruption, wear};
  return static_cast<int>(std::ranges::upper_bound(kFirstOfStage, fault) - kFirstOfStage.begin());
}

}  // namespace table

/// A store is as direct as the sweeps that it keeps.
model::Origin directness_of(model::Origin origin) {
  using enum model::Origin;
  if (origin == fabric_store) return fabric;
  return origin == host_store ? host : origin;
}

}  // namespace

bool can_explain(const Symptom& cause, const Symptom& effect) {
  const bool is_same_source = directness_of(cause.origin) == directness_of(effect.origin);
  if (cause.severity == Severity::info && !(cause.explains_as_note && is_same_source)) return false;
  // The rules about one sort of log have joined what belongs together.
  if (is_same_source && is_of_log(cause.origin) && effect.fault != Fault::felt_silence &&
      (cause.origin != model::Origin::manager_log || cause.fault == effect.fault))
    return false;
  // A mesh and a capture have each told their own faults of one type apart already.
  if (is_same_source && (cause.period || cause.origin == model::Origin::mesh) && cause.fault == effect.fault)
    return false;
  return can_cause(cause, effect.fault);
}

bool can_cause(const Symptom& cause, Fault effect) {
  return table::causes_of(effect).meets(cause.also | FaultSet{cause.fault});
}

bool is_felt_far_away(const Symptom& cause, const Symptom& effect) {
  // One error loses one packet, although several are then sent again.
  constexpr double kMaxLossesPerError = 100;
  if (cause.per_second > 0 && effect.per_second > kMaxLossesPerError * cause.per_second) return false;
  if (effect.fault == Fault::felt_missing_buffers) return false;
  if (effect.fault == Fault::felt_corruption) return cause.fault == Fault::corruption;
  return effect.fault == Fault::felt_congestion || effect.fault == Fault::incast ||
         !table::kSlowLink.has(cause.fault);
}

bool may_have_cause(const Symptom& effect) { return !table::causes_of(effect.fault).empty(); }

bool is_queue_at_host(const Symptom& symptom) { return table::kQueueAtHost.has(symptom.fault); }

bool is_slow_in_mesh(const Symptom& symptom) { return table::kSlowInMesh.has(symptom.fault); }

bool is_of_link(const Symptom& symptom) { return table::kBadLink.has(symptom.fault); }

bool comes_before(const Symptom& one, const Symptom& other) {
  const auto rank = [](const Symptom& symptom) {
    const bool can_be_cause =
        symptom.use != Use::evidence && (symptom.severity != Severity::info || symptom.explains_as_note);
    // A mesh cannot tell a slow host from one that is busy receiving, and a slow link explains both.
    const model::Origin origin = is_queue_at_host(symptom) ? model::Origin::mesh : symptom.origin;
    return std::tuple(!can_be_cause, table::stage_of(symptom.fault), directness_of(origin), symptom.fault,
                      symptom.severity == Severity::info);
  };
  return rank(one) < rank(other);
}

}  // namespace fabscope::verdict
