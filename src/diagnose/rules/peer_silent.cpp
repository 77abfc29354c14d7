// A host that does not answer at all.
#include "diagnose/rules.h"

namespace fabscope::diagnose {
namespace {

using Cause = evidence::Stall::Cause;

std::string_view what_the_tap_saw(const Flow& flow, Cause cause) {
  if (cause == Cause::answer_ignored)
    return "its acknowledgement passed the tap, and never reached the sender";
  if (cause == Cause::never_seen) return "the packets behind it passed the tap, and it never did";
  return flow.replies_seen() ? "the acknowledgements had stopped" : "no acknowledgement ever passed the tap";
}

void find(const Capture& capture, Symptoms& symptoms) {
  for (const Flow& flow : capture.flows) {
    const auto& stall = flow.sequence.stall;
    if (!stall || stall->cause == Cause::not_ready) continue;
    Symptom& symptom = add_symptom(symptoms, Kind::peer_silent, capture, flow, {stall->tries, stall->since});
    symptom.severity = Severity::critical;
    symptom.text = fmt::format("PSN {} timed out {} over {}; {}", stall->psn, counted(stall->tries, "time"),
                               readable(elapsed(stall->since.time, stall->last_try)),
                               what_the_tap_saw(flow, stall->cause));
    symptom.values = {{"psn", stall->psn}, {"timeouts", stall->tries}};
  }
  for (const evidence::FailedConnection& failure : capture.failed_connections) {
    if (failure.outcome != evidence::FailedConnection::Outcome::unanswered) continue;
    Symptom& symptom = add_symptom(symptoms, Kind::peer_silent, capture, failure);
    symptom.text += " had no answer";
    if (failure.succeeded_later) symptom.severity = Severity::warning;
  }
}

std::string advice(const Group& group) {
  const Symptom& lead = group.lead();
  const Flow* flow = lead.flow;
  const std::string silent =
      group.culprit == Group::Culprit::host ? group.names->host(group.host) : group.names->host(lead.to);
  if (flow != nullptr && flow->sequence.stall && flow->sequence.stall->cause == Cause::answer_ignored) {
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

Wording word(const Group& group) {
  const Flow* flow = group.lead().flow;
  std::string_view outcome = "the connection cannot be set up";
  if (flow != nullptr) {
    outcome = flow->is_ucx_over_ud()
                  ? "UCX ends this with a UD endpoint time-out"
                  : "the sender ends this with completion status 12 (transport retry counter exceeded)";
  }
  std::string subject = fmt::format("Nothing is answered {}", group.where());
  if (group.receivers().size() == 1) subject = fmt::format("{} does not answer {}", group.to(), group.from());
  return {fmt::format("{}; {}", subject, outcome), advice(group)};
}

}  // namespace

const Rule kPeerSilent{Kind::peer_silent, find, word};

}  // namespace fabscope::diagnose
