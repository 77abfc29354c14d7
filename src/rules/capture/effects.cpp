#include "rules/capture/effects.h"

#include <map>
#include <tuple>

namespace fabscope::rules {
namespace {

/// What a cause and its effect must have in common.
enum class Scope : std::uint8_t { flow, hosts };

struct Effect {
  Kind effect;
  Kind cause;
  Scope scope;
  bool (*applies)(const PacketSymptom& effect, const PacketSymptom& cause);
};

bool is_stall(const PacketSymptom& /*effect*/, const PacketSymptom& cause) {
  return cause.flow->sequence.stall.has_value();
}

bool is_fatal(const PacketSymptom& /*effect*/, const PacketSymptom& cause) {
  return cause.severity == Severity::critical;
}

/// The tap sees only the damage that happens before it, so a fair part is enough.
bool accounts_for_much(const PacketSymptom& effect, const PacketSymptom& cause) {
  return 4 * cause.events.count >= effect.events.count;
}

/// Packets that are reordered after the tap can only sometimes be told from lost ones.
bool may_be_reordering(const PacketSymptom& effect, const PacketSymptom& cause) {
  const model::SequenceStats& reordering = cause.flow->sequence;
  return cause.severity != Severity::info &&
         2 * effect.flow->sequence.lost.before_tap.count <= reordering.reordering_naks.count &&
         effect.events.count <= 3 * reordering.reordering_naks.count;
}

/// If the tap misses an RNR NAK, the retransmission looks like a time-out, or like the answer to a loss after
/// the tap.
bool may_be_missed_rnr_naks(const PacketSymptom& effect, const PacketSymptom& cause) {
  const model::SequenceStats& stats = effect.flow->sequence;
  const bool only_timeouts = !stats.lost.before_tap && !stats.lost.after_tap;
  return cause.severity != Severity::info && (only_timeouts || effect.flow->tap_miss_share > 0) &&
         effect.events.count <= cause.flow->rnr_naks.count;
}

/// One file for each direction: neither half can tell the cause alone.
bool sees_one_direction(const PacketSymptom& effect, const PacketSymptom& cause) {
  return cause.severity != Severity::info && effect.flow != nullptr &&
         (!effect.flow->replies_seen() || effect.flow->request_packets == 0);
}

/// In order: an effect that has been folded is no longer a cause.
constexpr auto kEffects = std::to_array<Effect>({
    {Kind::remote_error, Kind::mtu_mismatch, Scope::flow, is_fatal},
    {Kind::peer_silent, Kind::mtu_mismatch, Scope::hosts, is_fatal},
    {Kind::peer_silent, Kind::corruption, Scope::hosts,
     [](const PacketSymptom& effect, const PacketSymptom& cause) {
       return effect.cause.empty() && cause.events.count >= effect.events.count;
     }},
    {Kind::packet_loss, Kind::mtu_mismatch, Scope::hosts, is_fatal},
    {Kind::duplication, Kind::mtu_mismatch, Scope::flow, is_fatal},
    {Kind::reordering, Kind::mtu_mismatch, Scope::flow, is_fatal},
    {Kind::packet_loss, Kind::corruption, Scope::hosts, accounts_for_much},
    {Kind::peer_silent, Kind::receiver_not_ready, Scope::hosts, sees_one_direction},
    {Kind::packet_loss, Kind::receiver_not_ready, Scope::hosts, sees_one_direction},
    {Kind::packet_loss, Kind::reordering, Scope::hosts, sees_one_direction},
    {Kind::packet_loss, Kind::peer_silent, Scope::flow, is_stall},
    {Kind::duplication, Kind::peer_silent, Scope::flow, is_stall},
    // A tap that is nearly blind shows too few of a flow's retries for a stall.
    {Kind::packet_loss, Kind::peer_silent, Scope::hosts,
     [](const PacketSymptom& effect, const PacketSymptom& cause) {
       return is_fatal(effect, cause) && effect.flow->tap_miss_share >= model::kMostlyBlind &&
              effect.flow->sequence.timeouts;
     }},
    {Kind::reordering, Kind::peer_silent, Scope::flow, is_stall},
    {Kind::packet_loss, Kind::receiver_not_ready, Scope::flow, may_be_missed_rnr_naks},
    // Where the tap misses a NAK, a short retransmission looks like a duplicate. So does a whole window that
    // is retransmitted while the first copy is still in a queue.
    {Kind::duplication, Kind::packet_loss, Scope::flow,
     [](const PacketSymptom& effect, const PacketSymptom& cause) {
       constexpr std::uint64_t kWindow = 256;
       return effect.events.count <=
              std::max(cause.events.count, kWindow * cause.flow->sequence.timeouts.count);
     }},
    // The same, where the flow's NAKs come out of their place or pass another way.
    {Kind::duplication, Kind::packet_loss, Scope::hosts,
     [](const PacketSymptom& effect, const PacketSymptom& cause) {
       return effect.flow != nullptr && cause.severity != Severity::info &&
              (effect.flow->reply_lead || !effect.flow->replies_seen());
     }},
    {Kind::packet_loss, Kind::reordering, Scope::flow, may_be_reordering},
    {Kind::duplication, Kind::reordering, Scope::flow,
     [](const PacketSymptom& effect, const PacketSymptom& cause) {
       return cause.severity != Severity::info && effect.events.count <= cause.events.count;
     }},
});

using Key = std::tuple<Address, Address, std::string_view>;

/// A flow has the same id at every tap.
std::optional<Key> key_of(const PacketSymptom& symptom, Scope scope) {
  if (scope == Scope::hosts)
    return Key(std::min(symptom.from, symptom.to), std::max(symptom.from, symptom.to), {});
  return symptom.flow != nullptr ? std::optional(Key({}, {}, symptom.flow->id)) : std::nullopt;
}

void fold(const Effect& rule, PacketSymptoms& symptoms) {
  std::map<Key, const PacketSymptom*> causes;
  for (const PacketSymptom& symptom : symptoms) {
    const auto key =
        symptom.kind == rule.cause && !symptom.supporting ? key_of(symptom, rule.scope) : std::nullopt;
    if (!key) continue;
    const PacketSymptom*& strongest = causes.try_emplace(*key, &symptom).first->second;
    if (std::pair(symptom.severity, symptom.events.count) >
        std::pair(strongest->severity, strongest->events.count))
      strongest = &symptom;
  }
  if (causes.empty()) return;

  for (PacketSymptom& symptom : symptoms) {
    const auto key =
        symptom.kind == rule.effect && !symptom.supporting ? key_of(symptom, rule.scope) : std::nullopt;
    const auto found = key ? causes.find(*key) : causes.end();
    if (found == causes.end() || !rule.applies(symptom, *found->second)) continue;
    const PacketSymptom& cause = *found->second;
    symptom.kind = cause.kind;
    symptom.cause = cause.cause;
    symptom.blame = cause.blame;
    symptom.from = cause.from;
    symptom.to = cause.to;
    symptom.supporting = true;
    if (!symptom.text_as_effect.empty()) symptom.text = symptom.text_as_effect;
  }
}

}  // namespace

void fold_effects(PacketSymptoms& symptoms) {
  for (const Effect& rule : kEffects) fold(rule, symptoms);
}

}  // namespace fabscope::rules
