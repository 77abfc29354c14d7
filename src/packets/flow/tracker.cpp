#include "packets/flow/tracker.h"

#include "packets/flow/tap_quality.h"
#include "wire/cm.h"

namespace fabscope::packets {

void Tracker::add(const PacketBatch& batch) {
  std::span<const Packet> rest = batch.packets();
  if (rest.empty()) return;
  if (capture_.stats.packets == 0) capture_.first_seen = rest.front().time;
  capture_.first_seen = std::min(capture_.first_seen, rest.back().time);
  capture_.last_seen = std::max({capture_.last_seen, rest.front().time, rest.back().time});
  capture_.stats.packets += rest.size();
  frames_ = rest.back().frame;
  mirror_.judge(rest);

  while (!rest.empty()) {
    const auto packets = rest.first(std::min(ConnectedTracker::kLookAhead, rest.size()));
    rest = rest.subspan(packets.size());
    const ConnectedTracker::Guesses guesses = connected_.look_ahead(packets);
    for (std::size_t index = 0; index < packets.size(); ++index) {
      if (index < rest.size()) prefetch<2>(&rest[index]);
      add_packet(packets[index], guesses[index], batch);
    }
  }
}

void Tracker::add_packet(const Packet& packet, Channel* guess, const PacketBatch& batch) {
  if (packet.lost_before != 0) [[unlikely]] {
    count_drops(packet.lost_before);
  }
  if (packet.status != Status::ok || !packet.has_transport()) [[unlikely]] {
    add_unusual(packet, batch);
    if (!packet.has_transport()) return;
  }
  ++capture_.stats.rdma;
  if (pauses_.is_watching()) [[unlikely]] {
    pauses_.add_traffic(packet);
  }
  if (mirror_.is_active() && mirror_.is_copy(packet)) [[unlikely]] {
    flow_table_.count_copy();
  } else if (packet.opcode->service == wire::Service::ud) {
    add_datagram(packet);
  } else {
    connected_.add(packet, guess);
  }
}

void Tracker::add_datagram(const Packet& packet) {
  if (!deth_of(packet) || UcxUdView::is_cut(packet)) ++capture_.stats.cut_answers;
  if (!datagrams_.add(packet) || !carries_mad(packet)) return;
  const auto mad = MadView::of(packet);
  if (!mad) ++capture_.stats.cut_management;
  if (!mad || mad->header.get<"mgmtclass">() != wire::mad_class::kConnection) return;
  const wire::Layout* message = mad->attribute != nullptr ? mad->attribute->parts[0].layout : nullptr;
  if (message != nullptr && mad->data.size() < std::min(message->size, wire::kCmReply.size))
    ++capture_.stats.cut_management;
  if (const auto connection = manager_.add(packet, *mad)) connected_.connect(*connection);
}

void Tracker::add_unusual(const Packet& packet, const PacketBatch& batch) {
  model::CaptureStats& stats = capture_.stats;
  if (packet.status == Status::cut) ++stats.cut;
  if (packet.status == Status::malformed) stats.malformed.add(moment_of(packet));
  if (packet.status == Status::unknown_opcode) stats.unknown_opcode.add(moment_of(packet));
  if (packet.has_transport()) {
    if (packet.opcode->has(wire::extension::kAeth)) ++stats.cut_answers;
  } else if (packet.content == Content::rdma) {
    ++stats.rdma;
    ++stats.rdma_unread;
    // Damage is one way for an opcode or a length to go wrong.
    if (packet.icrc != Checksum::absent) flow_table_.path({packet.src, packet.dst}).count_packet(packet);
  } else if (packet.content == Content::pause) {
    ++stats.pause_frames;
    pauses_.add(packet, batch.link_speed(packet.interface));
  } else {
    ++contents_.at(static_cast<std::size_t>(iwarp_.refine(packet)));
  }
}

void Tracker::count_drops(std::uint64_t drops) {
  capture_.stats.dropped = capture_.stats.dropped.value_or(0) + drops;
}

void Tracker::end_file(std::string name, const Container& container) {
  // What a flight recorder let pass is a gap only to someone who reads on from its previous file.
  if (!capture_.files.empty() && container.left_out_before() > 0) count_drops(container.left_out_before());
  capture_.files.push_back(std::move(name));
  capture_.last_frames.push_back(frames_);
  if (const auto drops = container.dropped()) count_drops(*drops);
}

Continuity Tracker::continuity_of(const Packet& packet) const {
  return packet.opcode->service == wire::Service::ud ? datagrams_.continuity_of(packet)
                                                     : connected_.continuity_of(packet);
}

model::Capture Tracker::finish() {
  connected_.finish();
  datagrams_.finish();
  flow_table_.finish(capture_);
  allow_for_tap(capture_);
  capture_.stats.doubled = mirror_.is_active();
  capture_.failed_connections = manager_.finish();
  capture_.pauses = pauses_.finish();
  for (std::size_t content = 0; content < kContents; ++content) {
    if (contents_.at(content) > 0)
      capture_.stats.other[std::string(name_of(static_cast<Content>(content)))] = contents_.at(content);
  }
  // UCX keeps 15 letters of a name, so one of that length may be the start of another.
  constexpr std::size_t kLongestWholeName = 14;
  for (const model::Flow& flow : capture_.flows) {
    if (flow.ucx_src.host && flow.ucx_src.host->size() <= kLongestWholeName)
      capture_.host_names[flow.src] = *flow.ucx_src.host;
  }
  return std::move(capture_);
}

}  // namespace fabscope::packets
