// A host that does not answer at all.
#include <set>

#include "rules/capture/rules.h"
#include "rules/capture/siblings.h"
#include "rules/wording.h"

namespace fabscope::rules {
namespace {

using Cause = model::Stall::Cause;

constexpr std::string_view kLastRequest = "last-request";
constexpr std::string_view kAcceptanceLost = "acceptance-lost";

std::string_view what_the_tap_saw(const Flow& flow, Cause cause) {
  if (cause == Cause::answer_ignored)
    return "its acknowledgement passed the tap, and never reached the sender";
  if (cause == Cause::never_seen) return "the packets behind it passed the tap, and it never did";
  return flow.replies_seen() ? "the acknowledgements had stopped" : "the capture holds no acknowledgement";
}

/// A sender would have retransmitted by now, so either the capture missed the answer, or it misses
/// retransmissions. The sniffer of InfiniBand adapters is known to.
void find_unanswered_end(const Capture& capture, const Flow& flow, PacketSymptoms& symptoms) {
  constexpr Duration kOverdue = 1s;
  const auto& since = flow.sequence.unanswered_since;
  if (!since || flow.is_ucx_over_ud() || flow.remote_error || elapsed(*since, capture.last_seen) < kOverdue)
    return;
  PacketSymptom& symptom = add_symptom(symptoms, Kind::peer_silent, capture, flow, {1, {*since}});
  symptom.cause = kLastRequest;
  symptom.certainty = Certainty::one_of;
  symptom.severity = flow.dst.is_lid() ? Severity::warning : Severity::info;
  symptom.text =
      fmt::format("a request had no answer and no retransmission in the {} that the capture went on",
                  readable(elapsed(*since, capture.last_seen)));
  symptom.values = {{"unanswered_ns", nanoseconds(elapsed(*since, capture.last_seen))}};
}

/// A stall while other flows between the two hosts are answered is not that of a dead peer.
void blame_one_path(PacketSymptom& symptom, const Flow& witness) {
  symptom.cause = kOnePathCause;
  symptom.blame = Blame::route;
  symptom.certainty = Certainty::one_of;
  symptom.text += fmt::format(", while {} got through", witness.id);
  symptom.values.emplace_back("answered_flow", witness.id);
}

void find_peer_silent(const Capture& capture, const Thresholds& /*thresholds*/, PacketSymptoms& symptoms) {
  const bool capture_is_whole = !lacks_packets(capture);
  std::set<std::pair<Address, Address>> directions;
  for (const model::Path& path : capture.paths) directions.emplace(path.src, path.dst);
  const auto siblings_of = siblings_of_stalls(capture);

  for (const Flow& flow : capture.flows) {
    if (capture_is_whole) find_unanswered_end(capture, flow, symptoms);
    const auto& stall = flow.sequence.stall;
    if (!stall || stall->cause == Cause::not_ready) continue;
    PacketSymptom& symptom =
        add_symptom(symptoms, Kind::peer_silent, capture, flow, {stall->tries, stall->since});
    symptom.severity = Severity::critical;
    // Many connections of one message each, on one queue pair and PSN, look the same.
    if (stall->cause == Cause::answer_ignored && !stall->worked_before) symptom.certainty = Certainty::likely;
    if (!directions.contains({flow.dst, flow.src})) {
      // The tap may see one direction only, and RNR NAKs draw the same retransmissions. If the sender has
      // got over such a silence before, that is the likelier story.
      symptom.certainty = Certainty::one_of;
      if (flow.sequence.timeouts.count > stall->tries + 1) symptom.severity = Severity::warning;
    }
    symptom.text = fmt::format("PSN {} timed out {} over {}; {}", stall->psn, counted(stall->tries, "time"),
                               readable(elapsed(stall->since.time, stall->last_try)),
                               what_the_tap_saw(flow, stall->cause));
    symptom.values = {{"psn", stall->psn}, {"timeouts", stall->tries}};
    if (stall->worked_before) symptom.began = stall->waiting_since;
    const Siblings& siblings = siblings_of.at(&flow);
    if (siblings.witness != nullptr) {
      blame_one_path(symptom, *siblings.witness);
    } else if (siblings.stalled == 1 && siblings.others_were_idle &&
               symptom.certainty == Certainty::confirmed) {
      symptom.certainty = Certainty::likely;
      symptom.text += "; the other flows to that host had nothing to send, so it may be only this one's path";
    }
  }
  for (const model::FailedConnection& failure : capture.failed_connections) {
    if (failure.outcome != model::FailedConnection::Outcome::unanswered) continue;
    PacketSymptom& symptom = add_symptom(symptoms, Kind::peer_silent, capture, failure);
    if (failure.was_accepted) symptom.cause = kAcceptanceLost;
    symptom.text +=
        failure.was_accepted ? " went on after the server's acceptance had passed the tap" : " had no answer";
    if (failure.succeeded_later) symptom.severity = Severity::warning;
  }
}

bool are_answers_lost(const PacketSymptom& symptom) {
  const Flow* flow = symptom.flow;
  return symptom.cause == kAcceptanceLost ||
         (flow != nullptr && flow->sequence.stall && flow->sequence.stall->cause == Cause::answer_ignored);
}

std::string advice(const Group& group) {
  const PacketSymptom& lead = group.lead();
  const Flow* flow = lead.flow;
  const std::string silent =
      group.culprit == Group::Culprit::host ? group.names->host(group.host) : group.names->host(lead.to);
  if (are_answers_lost(lead)) {
    return fmt::format(
        "The answers are lost between the tap and {0}. Check the route and firewall toward {0}, and its "
        "adapter's "
        "receive errors.",
        group.names->host(lead.from));
  }
  if (flow != nullptr && flow->sequence.stall && flow->sequence.stall->worked_before) {
    return fmt::format(
        "The connection worked until then. Check that the process on {0} is alive, then its port's state and "
        "its "
        "switch port.",
        silent);
  }
  if (flow != nullptr && lead.capture->stats.dropped > 0U) {
    return fmt::format(
        "The capture lacks packets, so the connection may have worked before. Check that the process "
        "on {} is alive, then its port's state and its switch port. If they are well, one path may be dead "
        "or have too small an MTU: test with full-size packets from the flow's UDP source port.",
        silent);
  }
  if (flow != nullptr && flow->is_ucx_over_ud()) {
    return "Nothing ever got through. Check that both ends use the same GID type (UCX_IB_GID_INDEX) and "
           "P_Key. If the requests "
           "reach the host and UCX discards them, as it does on Soft-RoCE, set "
           "UCX_UD_VERBS_ETH_DGID_CHECK=n.";
  }
  if (lead.to.is_lid())
    return fmt::format(
        "Nothing ever got through. Check that {0} is up, and shares a P_Key and a route with its peer.",
        silent);
  return fmt::format(
      "Nothing ever got through. Check that {0} is up, that both ends use the same GID type (RoCE version, "
      "IPv4 or "
      "IPv6) and VLAN, and that no firewall drops UDP port 4791.",
      silent);
}

std::string_view outcome_of(const PacketSymptom& symptom) {
  if (symptom.flow == nullptr) return "the connection cannot be set up";
  return symptom.flow->is_ucx_over_ud()
             ? "UCX ends this with a UD endpoint time-out"
             : "the sender ends this with completion status 12 (transport retry counter exceeded)";
}

Wording word_one_path(const Group& group) {
  std::set<std::string> ports;
  for (const PacketSymptom* symptom : group.symptoms) {
    const Flow* flow = symptom->flow;
    if (flow == nullptr) continue;
    const auto port = are_answers_lost(*symptom) ? flow->reply_udp_src_port : flow->udp_src_port;
    if (port) ports.insert(std::to_string(*port));
  }
  const std::string check_process =
      "check that the process that owns the queue pair is alive, and look in its log for an earlier error.";
  if (ports.empty()) {
    return {fmt::format("Some queue pairs get no answer {} while others do: the process at their far end is "
                        "gone, or else their route is dead; {}",
                        group.where(), outcome_of(group.lead())),
            "The hosts and their links are up, so " + check_process};
  }
  const std::string named =
      fmt::format("UDP source port{} {}", ports.size() > 1 ? "s" : "", listed({ports.begin(), ports.end()}));
  return {
      fmt::format("One path is dead {}, that of {}, or else the queue pair at its far end is gone: other "
                  "flows between the same hosts are answered; {}",
                  group.where(), named, outcome_of(group.lead())),
      fmt::format("Find the links that ECMP picks for {}, such as with traceroute -U -p 4791 --sport={}, and "
                  "check those and their MTU. If they pass it, {}",
                  named, *ports.begin(), check_process)};
}

Wording word_peer_silent(const Group& group) {
  if (group.lead().cause == kOnePathCause) return word_one_path(group);
  if (group.lead().cause == kLastRequest) {
    return {fmt::format("The last request {} has no answer: the peer went silent and the capture lacks the "
                        "retransmissions, or it only lacks the answer",
                        group.where()),
            "If the job failed with completion status 12, check the silent host and its port. Otherwise "
            "nothing."};
  }
  std::string subject = fmt::format("Nothing is answered {}", group.where());
  if (group.receivers().size() == 1) subject = fmt::format("{} does not answer {}", group.to(), group.from());
  if (are_answers_lost(group.lead()) && group.receivers().size() == 1)
    subject = fmt::format("The answers of {} do not reach {}", group.to(), group.from());
  if (group.lead().certainty == Certainty::one_of)
    subject += ", or else it has no receive posted and the tap misses its RNR NAKs";
  return {fmt::format("{}; {}", subject, outcome_of(group.lead())), advice(group)};
}

}  // namespace

const Rule kPeerSilent{Kind::peer_silent, find_peer_silent, word_peer_silent};

}  // namespace fabscope::rules
