#include "packets/flow/cm_tracker.h"

#include "wire/cm.h"

namespace fabscope::packets {
namespace {

using Outcome = model::FailedConnection::Outcome;

/// One request that is still open is no news; a client that asks a third time has waited out two time-outs.
constexpr std::uint64_t kRequestsThatShowSilence = 3;

HostPair unordered(const HostPair& hosts) {
  return {std::min(hosts.src, hosts.dst), std::max(hosts.src, hosts.dst)};
}

Outcome outcome_of(std::uint16_t reason) {
  switch (reason) {
    case wire::cm_reject::kTimeout: return Outcome::unanswered;
    case wire::cm_reject::kInvalidServiceId: return Outcome::no_listener;
    case wire::cm_reject::kInvalidGid: return Outcome::bad_gid;
    case wire::cm_reject::kInvalidMtu: return Outcome::bad_mtu;
    case wire::cm_reject::kConsumer: return Outcome::by_application;
    default: return Outcome::other;
  }
}

}  // namespace

std::optional<Connection> CmTracker::add(const Packet& packet, const MadView& mad) {
  switch (mad.header.get<"attributeid">()) {
    case wire::cm_message::kRequest:
      if (const auto request = wire::View<wire::kCmRequestStart>::of(mad.data)) {
        const Key key{{packet.src, packet.dst}, request->get<"localcommid">()};
        // The number is in use again, and the capture lacks the end of its last handshake.
        if (const auto last = attempts_.find(key);
            last != attempts_.end() && last->second.client_qp != request->get<"localqpn">())
          succeed(key, last->second.accepted);
        Attempt& attempt = on_request(packet, key.second, request->get<"serviceid">());
        attempt.client_qp = request->get<"localqpn">();
        if (const auto whole = wire::View<wire::kCmRequest>::of(mad.data))
          attempt.failure.mtu = wire::mtu_bytes(whole->get<"pppmtu">());
      }
      break;
    case wire::cm_message::kServiceRequest:
      if (const auto request = wire::View<wire::kCmServiceRequest>::of(mad.data)) {
        on_request(packet, request->get<"requestid">(), request->get<"serviceid">());
      }
      break;
    case wire::cm_message::kReceipt:
      if (const auto receipt = wire::View<wire::kCmReceipt>::of(mad.data)) {
        const auto attempt = attempts_.find({{packet.dst, packet.src}, receipt->get<"remotecommid">()});
        if (attempt != attempts_.end()) attempt->second.being_considered = true;
      }
      break;
    case wire::cm_message::kReply: return on_reply(packet, mad.data);
    case wire::cm_message::kReadyToUse:
    case wire::cm_message::kDisconnectRequest: on_connected(packet, mad.data); break;
    case wire::cm_message::kReject: on_reject(packet, mad.data); break;
    case wire::cm_message::kServiceReply: on_service_reply(packet, mad.data); break;
    default: break;
  }
  return std::nullopt;
}

CmTracker::Attempt& CmTracker::attempt_for(const Key& key) {
  const auto [entry, is_new] = attempts_.try_emplace(key, Attempt{{key.first.src, key.first.dst}});
  if (is_new) flow_table_.count_entry();
  return entry->second;
}

CmTracker::Attempt& CmTracker::on_request(const Packet& packet, std::uint32_t id, std::uint64_t service_id) {
  Attempt& attempt = attempt_for({{packet.src, packet.dst}, id});
  attempt.failure.service_id = service_id;
  attempt.failure.port = wire::ip_service_port(service_id);
  attempt.failure.requests.add(moment_of(packet));
  attempt.repeats += attempt.accepted ? 1U : 0U;
  return attempt;
}

void CmTracker::succeed(const Key& key, std::optional<Time> when) {
  const auto attempt = attempts_.find(key);
  if (!when || attempt == attempts_.end() || attempt->second.refused) return;
  attempts_.erase(attempt);
  flow_table_.forget_entry();
  Time& last = last_success_[unordered(key.first)];
  last = std::max(last, *when);
}

/// Either side may end a connection, which also shows that it was made.
void CmTracker::on_connected(const Packet& packet, Bytes message) {
  const auto ids = wire::View<wire::kCmReadyToUse>::of(message);
  if (!ids) return;
  succeed({{packet.src, packet.dst}, ids->get<"localcommid">()}, packet.time);
  succeed({{packet.dst, packet.src}, ids->get<"remotecommid">()}, packet.time);
}

/// A reply that is sent again leaves the running connection alone.
std::optional<Connection> CmTracker::on_reply(const Packet& packet, Bytes message) {
  const auto reply = wire::View<wire::kCmReply>::of(message);
  if (!reply) return std::nullopt;
  const Key key{{packet.dst, packet.src}, reply->get<"remotecommid">()};
  const auto attempt = attempts_.find(key);
  if (attempt == attempts_.end() || attempt->second.accepted) return std::nullopt;
  attempt->second.accepted = packet.time;
  return Connection{key.first, attempt->second.client_qp, reply->get<"localqpn">(),
                    attempt->second.failure.mtu};
}

void CmTracker::on_reject(const Packet& packet, Bytes message) {
  constexpr std::uint8_t kRejectsRequest = 0;
  const auto reject = wire::View<wire::kCmReject>::of(message);
  if (!reject) return;
  // A client rejects the server's reply, or withdraws a request that nobody answered.
  const Key as_client{{packet.src, packet.dst}, reject->get<"localcommid">()};
  const Key as_server{{packet.dst, packet.src}, reject->get<"remotecommid">()};
  const bool by_client = !attempts_.contains(as_server) &&
                         (reject->get<"msgrej">() != kRejectsRequest || attempts_.contains(as_client));

  Attempt& attempt = attempt_for(by_client ? as_client : as_server);
  model::FailedConnection& failure = attempt.failure;
  if (!failure.requests) failure.requests.add(moment_of(packet));
  failure.refused_by_client = by_client;
  failure.reason_code = reject->get<"reason">();
  failure.reason = wire::name_of(wire::kRejectReasons, failure.reason_code);
  failure.outcome = outcome_of(failure.reason_code);
  if (failure.outcome == Outcome::unanswered && !by_client) failure.outcome = Outcome::other;
  attempt.refused = failure.outcome != Outcome::unanswered;
}

void CmTracker::on_service_reply(const Packet& packet, Bytes message) {
  const auto reply = wire::View<wire::kCmServiceReply>::of(message);
  if (!reply) return;
  const Key key{{packet.dst, packet.src}, reply->get<"requestid">()};
  const std::uint8_t status = reply->get<"status">();
  if (status == 0) return succeed(key, packet.time);

  Attempt& attempt = attempt_for(key);
  model::FailedConnection& failure = attempt.failure;
  if (!failure.requests) failure.requests.add(moment_of(packet));
  attempt.refused = true;
  failure.reason_code = status;
  failure.reason = wire::name_of(wire::kServiceStatuses, status);
  constexpr std::array kOutcomes{Outcome::no_listener, Outcome::by_application};
  failure.outcome = status <= kOutcomes.size() ? kOutcomes.at(status - 1U) : Outcome::other;
}

bool CmTracker::Attempt::has_failed() const {
  if (refused) return true;
  if (accepted) return repeats + 1 >= kRequestsThatShowSilence;
  return !being_considered && failure.requests.count >= kRequestsThatShowSilence;
}

std::vector<model::FailedConnection> CmTracker::finish() {
  for (auto next = attempts_.begin(); next != attempts_.end();) {
    const auto& [key, attempt] = *next++;
    if (!attempt.has_failed()) succeed(Key(key), attempt.accepted);
  }
  std::map<std::tuple<HostPair, std::uint64_t, Outcome, std::uint16_t, bool>, model::FailedConnection> merged;
  for (auto& [key, attempt] : attempts_) {
    model::FailedConnection& failure = attempt.failure;
    if (!attempt.has_failed()) continue;
    failure.was_accepted = attempt.accepted.has_value();
    const auto success = last_success_.find(unordered(key.first));
    failure.succeeded_later =
        success != last_success_.end() && success->second >= failure.requests.first.time;
    const auto [entry, is_new] = merged.try_emplace(
        {key.first, failure.service_id, failure.outcome, failure.reason_code, failure.succeeded_later},
        failure);
    if (!is_new) entry->second.requests.add(failure.requests);
  }
  std::vector<model::FailedConnection> failures;
  failures.reserve(merged.size());
  for (auto& [key, failure] : merged) failures.push_back(std::move(failure));
  return failures;
}

}  // namespace fabscope::packets
