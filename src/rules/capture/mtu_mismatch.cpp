// Two ends, or an end and a link, that disagree on how large a packet may be.
#include <algorithm>
#include <set>

#include "rules/capture/rules.h"
#include "rules/capture/siblings.h"

namespace fabscope::rules {
namespace {

constexpr std::string_view kBlackHole = "black-hole";

/// Whether the packet that a flow stalled on is larger than all that it sent before, and may be too large for
/// a link. One that usually fits counts only if it fills the flow's MTU.
bool stalled_on_large_packet(const Flow& flow) {
  return flow.stalled_on_size && (flow.stalled_on_size > kUsuallyFits || flow.stalled_on_size == flow.mtu);
}

/// What is known to have got from one host to another.
struct Delivered {
  std::uint32_t largest = 0;  ///< payload; zero for a bare acknowledgement
  Time latest;
};
using LargestDelivered = std::map<std::pair<Address, Address>, Delivered>;

LargestDelivered largest_delivered_in(const Capture& capture) {
  LargestDelivered delivered;
  for (const Flow& flow : capture.flows) {
    const auto note = [&](Address from, Address to, std::uint32_t size) {
      Delivered& so_far = delivered[{from, to}];
      so_far = {std::max(so_far.largest, size),
                std::max(so_far.latest, flow.sequence.last_answered.value_or(flow.last_seen))};
    };
    if (flow.largest_delivered > 0) note(flow.src, flow.dst, flow.largest_delivered);
    if (flow.sequence.stall || !flow.is_reliable()) continue;
    // A sender that does not try again has had its answer, whether or not the tap saw that.
    if (flow.request_packets > 0 && flow.reply_packets > flow.cnps.count) note(flow.dst, flow.src, 0);
    if (!flow.replies_seen() && flow.messages > 1) note(flow.src, flow.dst, flow.largest_sent);
  }
  return delivered;
}

/// Small packets arrive, and the first larger one never does.
void find_black_hole(const Capture& capture, const Flow& flow, const LargestDelivered& delivered,
                     PacketSymptoms& symptoms) {
  using Cause = model::Stall::Cause;
  const auto& stall = flow.sequence.stall;
  if (!stall || stall->cause == Cause::not_ready) return;
  const auto arrived = delivered.find({flow.src, flow.dst});
  const std::uint32_t largest = arrived != delivered.end() ? arrived->second.largest : 0;
  // A receiver that asks for the packet is alive, and is getting the small one behind it.
  const bool asked_for = flow.sequence_naks && !flow.sequence.lost.total();
  const bool too_large = stalled_on_large_packet(flow) && flow.stalled_on_size > largest &&
                         (arrived != delivered.end() || asked_for);
  const bool only_ends_arrive = stall->cause == Cause::never_seen && !flow.mtu;
  if (!too_large && !only_ends_arrive) return;

  PacketSymptom& symptom =
      add_symptom(symptoms, Kind::mtu_mismatch, capture, flow, {stall->tries, stall->since});
  symptom.cause = kBlackHole;
  symptom.severity = Severity::critical;
  constexpr Duration kTimeToDie = 1s;
  const bool may_have_died =
      too_large && !asked_for && elapsed(arrived->second.latest, stall->asked) > kTimeToDie;
  symptom.certainty = may_have_died ? Certainty::one_of : Certainty::likely;
  symptom.values = {{"psn", stall->psn}, {"timeouts", stall->tries}, {"largest_delivered_bytes", largest}};
  if (too_large) {
    symptom.values.emplace_back("undelivered_bytes", flow.stalled_on_size.value_or(0));
    symptom.text = fmt::format(
        "{} got through; the first of {} bytes timed out {}",
        largest > 0 ? fmt::format("payloads of up to {} bytes", largest) : "packets without a payload",
        flow.stalled_on_size.value_or(0), counted(stall->tries, "time"));
  } else {
    symptom.text = fmt::format(
        "only the short last packet of a message reached the tap, {}; the full ones before it never did",
        counted(stall->tries + 1, "time"));
  }
}

/// A link's MTU was lowered, or the route moved to such a link: several flows of full packets stop at once,
/// and only small ones go on.
void find_new_black_hole(const Capture& capture, const Flow& flow, const Siblings& siblings,
                         PacketSymptoms& symptoms) {
  const auto& stall = flow.sequence.stall;
  if (!stall || stall->cause == model::Stall::Cause::answer_ignored || siblings.stalled < 2 ||
      flow.largest_delivered <= kUsuallyFits || siblings.largest_through.value_or(UINT32_MAX) > kUsuallyFits)
    return;
  const std::uint32_t largest = siblings.largest_through.value_or(0);
  PacketSymptom& symptom =
      add_symptom(symptoms, Kind::mtu_mismatch, capture, flow, {stall->tries, stall->since});
  symptom.cause = kBlackHole;
  symptom.severity = Severity::critical;
  symptom.certainty = Certainty::likely;
  symptom.began = stall->waiting_since;
  symptom.values = {{"psn", stall->psn},
                    {"timeouts", stall->tries},
                    {"largest_delivered_bytes", largest},
                    {"undelivered_bytes", flow.largest_sent}};
  symptom.text =
      fmt::format("payloads of {} bytes stopped getting through and timed out {}, while those of {} went on",
                  flow.largest_sent, counted(stall->tries, "time"), largest);
}

void find_disagreement(const Capture& capture, const Flow& flow, PacketSymptoms& symptoms) {
  const auto& error = flow.remote_error;
  const bool refused = error && error->code == model::FatalNak::invalid_request;
  const bool differ = flow.mtu && flow.peer_mtu && flow.mtu != flow.peer_mtu;
  // A full packet is also refused for a receive buffer that is too small, unless the ends are known to agree.
  const bool suspected = refused && error->first_full_packet && !flow.peer_mtu;
  if (!differ && !suspected) return;

  PacketSymptom& symptom = add_symptom(symptoms, Kind::mtu_mismatch, capture, flow,
                                       {1, error ? error->at : model::Moment{flow.first_seen}});
  symptom.severity = refused || flow.sequence.stall ? Severity::critical : Severity::warning;
  symptom.certainty = differ ? Certainty::confirmed : Certainty::one_of;
  symptom.values = {{"mtu_bytes", flow.mtu.value_or(0)}};
  if (differ) {
    symptom.values.emplace_back("peer_mtu_bytes", *flow.peer_mtu);
    symptom.text =
        fmt::format("it cuts its messages into packets of {} bytes, and its peer into packets of {}",
                    *flow.mtu, *flow.peer_mtu);
  } else {
    symptom.text =
        fmt::format("its first full packet, of {} bytes, drew an invalid-request NAK", flow.mtu.value_or(0));
  }
}

void find_mtu_mismatch(const Capture& capture, const Thresholds& /*thresholds*/, PacketSymptoms& symptoms) {
  LargestDelivered delivered;
  // A host that has stopped taking packets of a size that got through before is dead to large ones too.
  std::set<Address> dead;
  if (std::ranges::any_of(capture.flows, [](const Flow& flow) { return flow.sequence.stall.has_value(); })) {
    delivered = largest_delivered_in(capture);
    for (const Flow& flow : capture.flows) {
      const auto& stall = flow.sequence.stall;
      if (stall && stall->cause == model::Stall::Cause::unanswered && !stalled_on_large_packet(flow))
        dead.insert(flow.dst);
    }
  }
  const auto siblings_of = siblings_of_stalls(capture);
  for (const Flow& flow : capture.flows) {
    if (!dead.contains(flow.dst)) find_black_hole(capture, flow, delivered, symptoms);
    if (const auto siblings = siblings_of.find(&flow); siblings != siblings_of.end())
      find_new_black_hole(capture, flow, siblings->second, symptoms);
    find_disagreement(capture, flow, symptoms);
  }
  for (const model::FailedConnection& failure : capture.failed_connections) {
    if (failure.outcome != model::FailedConnection::Outcome::bad_mtu) continue;
    PacketSymptom& symptom = add_symptom(symptoms, Kind::mtu_mismatch, capture, failure);
    symptom.text += failure.mtu
                        ? fmt::format(" with a path MTU of {} bytes: rejected for that MTU", *failure.mtu)
                        : ": rejected for its path MTU";
  }
}

Wording word_mtu_mismatch(const Group& group) {
  const PacketSymptom& lead = group.lead();
  if (lead.cause == kBlackHole) {
    return {
        fmt::format(
            "Small packets arrive and large ones do not, {}: a link on the way has a smaller MTU{}",
            group.where(),
            lead.certainty == Certainty::one_of ? ", or else the peer died after the last small one" : ""),
        fmt::format("Check the MTU of {}, such as with ping -M do -s SIZE. RoCE needs about 100 bytes more "
                    "than the path MTU (active_mtu in ibv_devinfo), so 4096 needs jumbo frames on every hop.",
                    group.suspect())};
  }
  const std::string compare =
      "Compare active_mtu in ibv_devinfo, and the application's MTU setting, on both hosts.";
  if (lead.certainty == Certainty::one_of) {
    return {
        fmt::format("The first full-size packet {} is refused (completion status 9): the two ends use "
                    "different MTUs, or "
                    "else the receiver's buffer is too small or its queue pair forbids the operation",
                    group.where()),
        compare + " If they agree, check the size of the posted receives and the queue pair's access flags."};
  }
  return {fmt::format("The two ends disagree on the path MTU, {}", group.where()), compare};
}

}  // namespace

const Rule kMtuMismatch{Kind::mtu_mismatch, find_mtu_mismatch, word_mtu_mismatch};

}  // namespace fabscope::rules
