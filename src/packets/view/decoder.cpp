#include "packets/view/decoder.h"

#include "packets/dissect/dissect.h"

namespace fabscope::packets {

const Decoded& Decoder::decode(const Record& record) {
  Packet& packet = decoded_.packet;
  const std::uint64_t frame = packet.frame + 1;
  const Time previous = packet.time;
  if (options_.list_layers) {
    dissect(record, frame, packet, decoded_.layers);
  } else {
    dissect(record, frame, packet);
  }

  if (frame == 1) first_time_ = packet.time;
  decoded_.since_first = packet.time - first_time_;
  decoded_.since_previous = frame == 1 ? Duration() : packet.time - previous;
  decode_above_transport();
  return decoded_;
}

const Decoded* Decoder::decode_next(const Record& record) {
  if (decoded_.packet.next_sample == 0) return nullptr;
  if (options_.list_layers) {
    dissect_next(record, decoded_.packet, decoded_.layers);
  } else {
    dissect_next(record, decoded_.packet);
  }
  decoded_.since_previous = Duration();
  decode_above_transport();
  return &decoded_;
}

void Decoder::decode_above_transport() {
  const Packet& packet = decoded_.packet;
  decoded_.mad.reset();
  decoded_.ucx_ud.reset();
  decoded_.ucx_rc.reset();
  if (packet.has_transport() && packet.opcode->operation == wire::Operation::send) decode_payload();
}

void Decoder::decode_payload() {
  Packet& packet = decoded_.packet;
  if (packet.opcode->service == wire::Service::ud) {
    if (UcxUdView::is_cut(packet)) {
      packet.status = Status::cut;
      packet.problem = wire::kUcx.title.data();
    }
    decoded_.mad = MadView::of(packet);
    if (!decoded_.mad) decoded_.ucx_ud = UcxUdView::of(packet);
    if (decoded_.ucx_ud) ucx_setup_.observe(packet, *decoded_.ucx_ud);
  } else if (packet.opcode->starts_message() && is_ucx_queue_pair(packet)) {
    decoded_.ucx_rc = UcxRcView::of(packet);
  }

  if (!options_.list_layers) return;
  // The checksums are already listed, and belong after the payload.
  Layers& layers = decoded_.layers;
  const auto checksums =
      std::ranges::find_if(
          layers,
          [](const Layer& layer) { return layer.layout == &wire::kIcrc || layer.layout == &wire::kVcrc; }) -
      layers.begin();
  const auto listed = std::ssize(layers);
  if (decoded_.mad) decoded_.mad->list(layers);
  if (decoded_.ucx_ud) decoded_.ucx_ud->list(layers);
  if (decoded_.ucx_rc) decoded_.ucx_rc->list(layers);
  std::rotate(layers.begin() + checksums, layers.begin() + listed, layers.end());
}

bool Decoder::is_ucx_queue_pair(const Packet& packet) {
  constexpr std::size_t kMaxRemembered = 1'000'000;
  if (options_.all_rc_is_ucx || ucx_queue_pairs_.contains({packet.dst, packet.dest_qp})) return true;
  if (!ucx_setup_.announced(packet.dst, packet.src, packet.dest_qp)) return false;
  if (ucx_queue_pairs_.size() < kMaxRemembered) ucx_queue_pairs_.insert({packet.dst, packet.dest_qp});
  return true;
}

}  // namespace fabscope::packets
