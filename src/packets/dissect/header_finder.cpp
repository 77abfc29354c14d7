#include "packets/dissect/header_finder.h"

#include "packets/dissect/dissect.h"
#include "packets/dissect/mad_view.h"
#include "packets/dissect/ucx_view.h"

namespace fabscope::packets {
namespace {

const std::uint8_t* end_of_layers(const std::uint8_t* start, const Layers& layers) {
  const std::uint8_t* end = start;
  for (const Layer& layer : layers) {
    if (layer.layout != &wire::kIcrc && layer.layout != &wire::kVcrc)
      end = std::max(end, std::to_address(up_to(layer.bytes, layer.layout->size).end()));
  }
  return end;
}

}  // namespace

std::size_t HeaderFinder::headers_in_payload(const Packet& packet) {
  if (const auto ucx = UcxUdView::of(packet))
    return ucx->kind == wire::UcxKind::control ? packet.payload.size() : wire::kUcx.size;
  const auto mad = MadView::of(packet);
  if (!mad) return 0;
  if (mad->mad_class == nullptr) return wire::kMad.size;
  if (mad->mad_class->id != wire::mad_class::kConnection) return packet.payload.size();
  mad_layers_.clear();
  mad->list(mad_layers_);
  return static_cast<std::size_t>(end_of_layers(mad->bytes.data(), mad_layers_) - mad->bytes.data());
}

const std::uint8_t* HeaderFinder::end_of_headers(const std::uint8_t* start, const Packet& packet,
                                                 const Layers& layers) {
  if (!packet.has_transport() || packet.payload.empty()) return end_of_layers(start, layers);
  return packet.payload.data() + headers_in_payload(packet);
}

std::size_t HeaderFinder::length(const Record& record) {
  Record start = record;
  start.data = up_to(record.data, kLongest);
  dissect(start, 0, packet_, layers_);
  return static_cast<std::size_t>(end_of_headers(record.data.data(), packet_, layers_) - record.data.data());
}

}  // namespace fabscope::packets
