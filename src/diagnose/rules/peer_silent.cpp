// A host that does not answer at all.
#include <set>

#include "diagnose/rules.h"

namespace fabscope::diagnose {
namespace {

using Cause = evidence::Stall::Cause;

constexpr std::string_view kLastRequest = "last-request";
constexpr std::string_view kAcceptanceLost = "acceptance-lost";

std::string_view what_the_tap_saw(const Flow& flow, Cause cause) {
  if (cause == Cause::answer_ignored)
    return "its acknowledgement passed the tap, and never reached the sender";
  if (cause == Cause::never_seen) return "the packets behind it passed the tap, and it never did";
  return flow.replies_seen() ? "the acknowledgements had stopped" : "no acknowledgement ever passed the tap";
}

/// A sender would have resent by now, so either the capture missed the answer, or it misses resends.
/// The sniffer of InfiniBand adapters is known to.
void find_unanswered_end(const Capture& capture, const Flow& flow, Symptoms& symptoms) {
  constexpr Duration kOverdue = 1s;
  const auto& since = flow.sequence.unanswered_since;
  if (!since || flow.is_ucx_over_ud() || flow.remote_error || elapsed(*since, capture.last_seen) < kOverdue)
    return;
  Symptom& symptom = add_symptom(symptoms, Kind::peer_silent, capture, flow, {1, {*since}});
  symptom.cause = kLastRequest;
  symptom.certainty = Certainty::one_of;
  symptom.severity = flow.dst.is_lid() ? Severity::warning : Severity::info;
  symptom.text = fmt::format("a request had no answer and no resend in the {} that the capture went on",
                             readable(elapsed(*since, capture.last_seen)));
  symptom.values = {{"unanswered_ns", nanoseconds(elapsed(*since, capture.last_seen))}};
}

void find_peer_silent(const Capture& capture, Symptoms& symptoms) {
  const bool capture_is_whole = !lacks_packets(capture);
  std::set<std::pair<Address, Address>> directions;
  for (const evidence::Path& path : capture.paths) directions.emplace(path.src, path.dst);

  for (const Flow& flow : capture.flows) {
    if (capture_is_whole) find_unanswered_end(capture, flow, symptoms);
    const auto& stall = flow.sequence.stall;
    if (!stall || stall->cause == Cause::not_ready) continue;
    Symptom& symptom = add_symptom(symptoms, Kind::peer_silent, capture, flow, {stall->tries, stall->since});
    symptom.severity = Severity::critical;
    // Many connections of one message each, on one queue pair and PSN, look the same.
    if (stall->cause == Cause::answer_ignored && !stall->worked_before) symptom.certainty = Certainty::likely;
    if (!directions.contains({flow.dst, flow.src})) {
      // The tap may see one direction only, and RNR NAKs draw the same resends. If the sender has
      // got over such a spell before, that is the likelier story.
      symptom.certainty = Certainty::one_of;
      if (flow.sequence.timeouts.count > stall->tries + 1) symptom.severity = Severity::warning;
    }
    symptom.text = fmt::format("PSN {} timed out {} over {}; {}", stall->psn, counted(stall->tries, "time"),
                               readable(elapsed(stall->since.time, stall->last_try)),
                               what_the_tap_saw(flow, stall->cause));
    symptom.values = {{"psn", stall->psn}, {"timeouts", stall->tries}};
  }
  for (const evidence::FailedConnection& failure : capture.failed_connections) {
    if (failure.outcome != evidence::FailedConnection::Outcome::unanswered) continue;
    Symptom& symptom = add_symptom(symptoms, Kind::peer_silent, capture, failure);
    if (failure.was_accepted) symptom.cause = kAcceptanceLost;
    symptom.text +=
        failure.was_accepted ? " went on after the server's acceptance had passed the tap" : " had no answer";
    if (failure.succeeded_later) symptom.severity = Severity::warning;
  }
}

std::string advice(const Group& group) {
  const Symptom& lead = group.lead();
  const Flow* flow = lead.flow;
  const std::string silent =
      group.culprit == Group::Culprit::host ? group.names->host(group.host) : group.names->host(lead.to);
  if (lead.cause == kAcceptanceLost ||
      (flow != nullptr && flow->sequence.stall && flow->sequence.stall->cause == Cause::answer_ignored)) {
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

Wording word_peer_silent(const Group& group) {
  if (group.lead().cause == kLastRequest) {
    return {fmt::format("The last request {} has no answer: the peer went silent and the capture lacks the "
                        "resends, or it only lacks the answer",
                        group.where()),
            "If the job failed with completion status 12, check the silent host and its port. Otherwise "
            "nothing."};
  }
  const Flow* flow = group.lead().flow;
  std::string_view outcome = "the connection cannot be set up";
  if (flow != nullptr) {
    outcome = flow->is_ucx_over_ud()
                  ? "UCX ends this with a UD endpoint time-out"
                  : "the sender ends this with completion status 12 (transport retry counter exceeded)";
  }
  std::string subject = fmt::format("Nothing is answered {}", group.where());
  if (group.receivers().size() == 1) subject = fmt::format("{} does not answer {}", group.to(), group.from());
  if (group.lead().cause == kAcceptanceLost)
    subject = fmt::format("The answers of {} do not reach {}", group.to(), group.from());
  if (group.lead().certainty == Certainty::one_of)
    subject += ", or else it has no receive posted and the tap misses its RNR NAKs";
  return {fmt::format("{}; {}", subject, outcome), advice(group)};
}

}  // namespace

const Rule kPeerSilent{Kind::peer_silent, find_peer_silent, word_peer_silent};

}  // namespace fabscope::diagnose
