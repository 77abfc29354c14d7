#include "packets/flow/datagram_tracker.h"

#include <utility>

#include "packets/dissect/mad_view.h"

namespace fabscope::packets {
namespace {

/// For a packet whose DETH was cut off. No queue pair has this number.
constexpr std::uint32_t kUnknownQp = UINT32_MAX;

}  // namespace

DatagramTracker::Route::Key DatagramTracker::key_of(const Packet& packet) {
  const auto deth = deth_of(packet);
  return {{packet.src, packet.dst}, deth ? deth->get<"srcqp">() : kUnknownQp, packet.dest_qp};
}

Continuity DatagramTracker::continuity_of(const Packet& packet) const {
  // A queue pair numbers its datagrams to all destinations together, so one route has gaps.
  constexpr Position kUsualGap = 1024;
  const Route* route = routes_.find(key_of(packet));
  if (route == nullptr || route->path == nullptr) return Continuity::unrelated;
  const Position ahead = route->copies.ahead(packet.psn);
  if (ahead == 0) return Continuity::unrelated;
  if (ahead < 0) return Continuity::repeats;
  return ahead <= kUsualGap ? Continuity::follows : Continuity::skips;
}

bool DatagramTracker::add(const Packet& packet) {
  const Route::Key key = key_of(packet);
  Route& route = routes_[key];
  if (route.path == nullptr) route.path = &flow_table_.path(key.hosts);
  route.path->count_packet(packet);
  if (route.copies.is_copy(packet)) {
    flow_table_.count_copy();
    return false;
  }

  // A damaged packet's UCX header may be wrong too, so it is counted apart from the endpoints.
  const bool damaged = route.path->is_damaged(packet);
  const auto ucx = damaged ? std::nullopt : UcxUdView::of(packet);
  if (!ucx) {
    count_plain(route, packet);
    return !damaged;
  }
  if (route.ucx == nullptr) route.ucx = routes_[key.reversed()].ucx = &ucx_links_.emplace_back();
  route.ucx->add(packet, key.src_qp, key < key.reversed() ? 0 : 1, *ucx, flow_table_);
  ucx_setup_.observe(packet, *ucx);
  return true;
}

/// A UD queue pair numbers its packets to all destinations together, so a gap means nothing.
void DatagramTracker::count_plain(Route& route, const Packet& packet) {
  const model::Moment when = moment_of(packet);
  if (!route.flow) {
    route.flow = std::make_unique<model::Flow>(
        flow_table_.new_flow(route.key.hosts, model::Transport::ud, packet.time));
    if (route.key.src_qp != kUnknownQp) route.flow->src_qp = route.key.src_qp;
    route.flow->dest_qp = packet.dest_qp;
    if (carries_mad(packet)) route.flow->protocol = model::Protocol::mad;
    route.last_psn = packet.psn;
  }
  model::Flow& flow = *route.flow;
  // Some senders leave the PSN alone, and with no DETH several senders look like one.
  const bool repeated = std::exchange(route.last_psn, packet.psn) == packet.psn;
  const bool duplicate =
      repeated && route.psn_advances && elapsed(flow.last_seen, packet.time) < Sequence::kLongestDelay;
  route.psn_advances = flow.src_qp && (route.psn_advances || !repeated);

  flow.last_seen = packet.time;
  note_route(flow, packet.src_port, packet.dscp);
  ++flow.request_packets;
  flow.payload_bytes += packet.payload_length;
  count(flow.request_icrc, packet.icrc, when);
  if (packet.congestion_marked) flow.ecn_marks.add(when);
  if (duplicate) return flow.sequence.duplicates.add(when);
  ++flow.messages;
  flow.goodput_bytes += packet.payload_length;
}

void DatagramTracker::finish() {
  for (Route& route : routes_) {
    if (route.flow) flow_table_.add(std::move(*route.flow));
  }
  for (UcxLink& link : ucx_links_) link.finish(flow_table_);
}

}  // namespace fabscope::packets
