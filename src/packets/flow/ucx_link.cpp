#include "packets/flow/ucx_link.h"

#include <utility>

namespace fabscope::packets {
namespace {

constexpr wire::UcxPsn kFirstPsn(1);

bool is_addressed(const UcxUdView& ucx) { return ucx.header.get<"dest_ep">() != wire::kUcxNoEndpoint; }

/// One past the last position that the packet acknowledges.
Position acknowledged_in(const UcxUdView& ucx, const Sequence& sequence) {
  return wire::UcxPsn(ucx.header.get<"ack_psn">()).near(sequence.next()) + 1;
}

}  // namespace

UcxLink::Connection* UcxLink::known_connection(Side from, const UcxUdView& ucx, Time now) {
  const auto request = ucx.request();
  const auto& endpoints = by_endpoint_.at(request ? from : 1 - from);
  const auto found = endpoints.find(request ? request->get<"ep">() : ucx.header.get<"dest_ep">());
  if (found == endpoints.end()) return nullptr;
  Connection& connection = *found->second;
  if (request && connection.number && connection.number != request->get<"conn_sn">()) return nullptr;

  // Endpoint numbers are reused. Only a new endpoint goes back to having received nothing.
  const Sequence& sent = connection.ends.at(from).sequence;
  const Sequence& received = connection.ends.at(1 - from).sequence;
  const bool starts_over = wire::UcxPsn(ucx.header.get<"psn">()) == kFirstPsn &&
                           ucx.header.get<"ack_psn">() == 0 && wire::UcxPsn(sent.next()) != kFirstPsn &&
                           received.acknowledged() > received.first() &&
                           sent.idle(now) >= Sequence::kLongestDelay;
  return starts_over ? nullptr : &connection;
}

/// One of the latest connections, of which the capture has not yet shown the endpoint in question.
UcxLink::Connection* UcxLink::half_open_connection(Side from, const UcxUdView& ucx) {
  constexpr int kMaxSearched = 64;
  const auto request = ucx.request();
  int searched = 0;
  for (auto connection = connections_.rbegin();
       connection != connections_.rend() && searched++ < kMaxSearched; ++connection) {
    const End& sender = connection->ends.at(from);
    const End& receiver = connection->ends.at(1 - from);
    if (request) {
      if (!sender.identity.endpoint && connection->number == request->get<"conn_sn">()) return &*connection;
    } else if (!is_addressed(ucx)) {
      return &*connection;
    } else if (!receiver.identity.endpoint) {
      const Sequence& answered = receiver.sequence;
      if (!answered.started() ||
          std::abs(acknowledged_in(ucx, answered) - answered.next()) <= wire::kLargestUcxWindow)
        return &*connection;
    }
  }
  return nullptr;
}

void UcxLink::learn_endpoints(Connection& connection, Side from, const UcxUdView& ucx, model::Moment when) {
  const auto learn = [&](Side side, std::uint32_t endpoint) {
    if (std::exchange(connection.ends.at(side).identity.endpoint, endpoint) != endpoint)
      by_endpoint_.at(side)[endpoint] = &connection;
  };
  if (is_addressed(ucx) && !connection.ends.at(1 - from).has_asked)
    learn(1 - from, ucx.header.get<"dest_ep">());
  if (ucx.kind != wire::UcxKind::control) return;

  if (const auto request = ucx.request()) {
    learn(from, request->get<"ep">());
    connection.number = request->get<"conn_sn">();
    connection.ends.at(from).has_asked = true;
  }
  const auto reply = wire::View<wire::kUcxCrep>::of(ucx.body);
  if (reply && ucx.control_type() == wire::kUcxCrepType) {
    // When both sides connect at once, each sends a request and a reply, and both must name one endpoint.
    End& end = connection.ends.at(from);
    const std::uint32_t endpoint = reply->get<"src_ep">();
    if (!end.has_asked || end.flow.messages > 0 || end.identity.endpoint == endpoint) {
      learn(from, endpoint);
    } else if (!end.identity.conflicting_endpoint) {
      end.identity.conflicting_endpoint = {endpoint, when};
      by_endpoint_.at(from).try_emplace(endpoint, &connection);
    }
  }

  // Builds without debugging data leave these empty.
  const auto control = wire::View<wire::kUcxControl>::of(ucx.body);
  if (!control || padded_text(control->get<"host">()).empty()) return;
  connection.ends.at(from).identity.host = padded_text(control->get<"host">());
  connection.ends.at(from).identity.pid = control->get<"pid">();
}

void UcxLink::add(const Packet& packet, std::uint32_t src_qp, Side from, const UcxUdView& ucx,
                  FlowTable& flow_table) {
  Connection* connection = known_connection(from, ucx, packet.time);
  if (connection == nullptr) connection = half_open_connection(from, ucx);
  if (connection == nullptr) {
    connection = &connections_.emplace_back();
    for (const Side side : {from, 1 - from}) {
      model::Flow& flow = connection->ends.at(side).flow;
      flow = flow_table.new_flow(
          side == from ? HostPair{packet.src, packet.dst} : HostPair{packet.dst, packet.src},
          model::Transport::ud, packet.time);
      flow.protocol = model::Protocol::ucx;
      flow.src_qp = side == from ? src_qp : packet.dest_qp;
      flow.dest_qp = side == from ? packet.dest_qp : src_qp;
    }
  }
  learn_endpoints(*connection, from, ucx, moment_of(packet));

  // A bare acknowledgement repeats the next PSN without using it up. It is a reply, unless it asks for one.
  End& sender = connection->ends.at(from);
  End& receiver = connection->ends.at(1 - from);
  const bool is_request =
      ucx.has_data() || (ucx.kind == wire::UcxKind::ack && ucx.header.get<"ack_req">() != 0);
  model::Flow& flow = is_request ? sender.flow : receiver.flow;
  if (flow.packets() == 0) flow.first_seen = packet.time;
  flow.last_seen = packet.time;
  ++(is_request ? flow.request_packets : flow.reply_packets);
  count(is_request ? flow.request_icrc : flow.reply_icrc, packet.icrc, moment_of(packet));
  if (is_request) note_route(flow, packet.src_port, packet.dscp);
  if (packet.congestion_marked) flow.ecn_marks.add(moment_of(packet));

  if (ucx.has_data()) on_data(sender, packet, ucx);
  if (is_addressed(ucx)) on_answer(receiver, packet, ucx);
}

void UcxLink::on_data(End& end, const Packet& packet, const UcxUdView& ucx) {
  const Position at = wire::UcxPsn(ucx.header.get<"psn">()).near(end.sequence.next());
  end.flow.payload_bytes += packet.payload_length;
  if (ucx.kind == wire::UcxKind::control) end.sequence.forgive_through(at);
  if (!end.sequence.on_request({at, 1, moment_of(packet), ucx.header.get<"ack_req">() != 0})) return;
  if (ucx.kind == wire::UcxKind::control) return;
  ++end.flow.messages;
  end.flow.goodput_bytes += ucx.body_length;
}

void UcxLink::on_answer(End& end, const Packet& packet, const UcxUdView& ucx) {
  const model::Moment when = moment_of(packet);
  const bool is_nack = ucx.kind == wire::UcxKind::nack;
  if (is_nack) end.flow.sequence_naks.add(when);
  if (end.sequence.started()) {
    const Position next = acknowledged_in(ucx, end.sequence);
    is_nack ? end.sequence.on_nak(next, when) : end.sequence.on_ack(next, when);
  } else if (const wire::UcxPsn psn(ucx.header.get<"ack_psn">());
             is_nack && std::exchange(end.last_nack, psn) != psn) {
    end.flow.sequence.lost.unplaced.add(when);
  }
}

void UcxLink::finish(FlowTable& flow_table) {
  for (Connection& connection : connections_) {
    for (const Side side : {0U, 1U}) {
      End& end = connection.ends.at(side);
      const model::Tally nacks_without_requests = end.flow.sequence.lost.unplaced;
      const std::optional<Position> stalled_on = end.sequence.stalled_on();
      end.sequence.finish(end.flow);
      end.flow.sequence.lost.unplaced.add(nacks_without_requests);
      if (stalled_on && end.flow.sequence.stall)
        end.flow.sequence.stall->psn = wire::UcxPsn(*stalled_on).value();
      end.flow.ucx_src = end.identity;
      end.flow.ucx_dst = connection.ends.at(1 - side).identity;
      flow_table.add(std::move(end.flow));
    }
  }
}

}  // namespace fabscope::packets
