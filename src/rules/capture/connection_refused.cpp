// Connection requests that the other side rejects.
#include "rules/capture/rules.h"

namespace fabscope::rules {
namespace {

using Outcome = model::FailedConnection::Outcome;

constexpr std::string_view kNoListener = "no-listener";
constexpr std::string_view kBadGid = "gid";
constexpr std::string_view kByApplication = "application";
constexpr std::string_view kEndpointConflict = "ucx-endpoint";

std::string cause_of(const model::FailedConnection& failure) {
  switch (failure.outcome) {
    case Outcome::no_listener: return std::string(kNoListener);
    case Outcome::bad_gid: return std::string(kBadGid);
    case Outcome::by_application: return std::string(kByApplication);
    default: return fmt::format("reason-{}", failure.reason_code);
  }
}

void find_endpoint_conflict(const Capture& capture, const Flow& flow, PacketSymptoms& symptoms) {
  const model::UcxEnd& end = flow.ucx_src;
  if (!end.endpoint || !end.conflicting_endpoint) return;
  const auto& [other, when] = *end.conflicting_endpoint;
  PacketSymptom& symptom = add_symptom(symptoms, Kind::connection_refused, capture, flow, {1, when});
  symptom.cause = kEndpointConflict;
  symptom.severity = Severity::critical;
  symptom.blame = Blame::receiver;
  std::swap(symptom.from, symptom.to);
  symptom.began = when.time;
  symptom.detail = fmt::format("endpoint id {} in its connection request (CREQ), and {} in its reply (CREP)",
                               *end.endpoint, other);
  symptom.text = "the sender gave " + symptom.detail;
  symptom.values = {{"creq_endpoint", *end.endpoint}, {"crep_endpoint", other}};
}

void find_connection_refused(const Capture& capture, const Thresholds& /*thresholds*/,
                             PacketSymptoms& symptoms) {
  for (const Flow& flow : capture.flows) find_endpoint_conflict(capture, flow, symptoms);
  for (const model::FailedConnection& failure : capture.failed_connections) {
    if (failure.outcome == Outcome::unanswered || failure.outcome == Outcome::bad_mtu) continue;
    PacketSymptom& symptom = add_symptom(symptoms, Kind::connection_refused, capture, failure);
    const std::string reason = failure.reason.empty() ? "an unknown reason" : failure.reason;
    symptom.cause = cause_of(failure);
    symptom.blame = Blame::receiver;
    if (failure.refused_by_client) std::swap(symptom.from, symptom.to);
    symptom.detail =
        failure.outcome == Outcome::no_listener ? "nothing listens on " + service_of(failure) : reason;
    symptom.text += fmt::format(": rejected with code {} ({}){}", failure.reason_code, reason,
                                failure.succeeded_later ? "; a later request was accepted" : "");
    symptom.values.emplace_back("reason", failure.reason_code);
  }
}

Wording word_connection_refused(const Group& group) {
  const PacketSymptom& lead = group.lead();
  const std::string host = group.names->host(group.host);
  if (lead.cause == kEndpointConflict) {
    return {fmt::format("UCX on {} gave {} {}; UCX aborts on this, or sends to the wrong endpoint",
                        group.to(), group.from(), lead.detail),
            fmt::format(
                "The fabric is not at fault. Look in the job's log for an assertion in ud_ep.c, and check "
                "that {} runs the same, current UCX as its peers.",
                host)};
  }
  std::string action =
      fmt::format("Look in the application's log and the kernel's log on {} for the reason.", host);
  if (lead.cause == kNoListener) {
    action = fmt::format(
        "Start the server on {} before its clients, and check that it listens on this port and address.",
        host);
  } else if (lead.cause == kBadGid) {
    action = fmt::format(
        "Check that {} has this address on its RDMA device, with the same RoCE version and VLAN as its peer.",
        host);
  }
  if (lead.severity == Severity::info)
    action = "Nothing, unless start-up is slow: the connection was made in the end.";
  return {fmt::format("{} refused a connection from {}: {}", group.to(), group.from(), lead.detail), action};
}

}  // namespace

const Rule kConnectionRefused{Kind::connection_refused, find_connection_refused, word_connection_refused};

std::string service_of(const model::FailedConnection& failure) {
  if (failure.port) return fmt::format("port {}", *failure.port);
  return failure.service_id == 0 ? "the requested service"
                                 : fmt::format("service {:#018x}", failure.service_id);
}

PacketSymptom& add_symptom(PacketSymptoms& symptoms, Kind kind, const Capture& capture,
                           const model::FailedConnection& failure) {
  PacketSymptom& symptom = symptoms.emplace_back(PacketSymptom{
      .kind = kind,
      // Clients that start before their server, or two that connect to each other at once, try again.
      .severity = failure.succeeded_later ? Severity::info : Severity::critical,
      .from = failure.client,
      .to = failure.server,
      .capture = &capture,
      .events = failure.requests,
      .text = fmt::format("{} from {} to {} on {}", counted(failure.requests.count, "connection request"),
                          failure.client.text(), service_of(failure), failure.server.text()),
      .values = {{"requests", failure.requests.count}},
  });
  if (failure.port) symptom.values.emplace_back("port", *failure.port);
  return symptom;
}

}  // namespace fabscope::rules
