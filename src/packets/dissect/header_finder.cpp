#include "packets/dissect/header_finder.h"

#include "packets/dissect/dissect.h"
#include "packets/dissect/mad_view.h"
#include "packets/dissect/ucx_view.h"

namespace fabscope::packets {

const std::uint8_t* HeaderFinder::end_of_layers(const std::uint8_t* start) const {
  const std::uint8_t* end = start;
  for (const Layer& layer : layers_) {
    if (layer.layout != &wire::kIcrc && layer.layout != &wire::kVcrc)
      end = std::max(end, std::to_address(layer.bytes.end()));
  }
  return end;
}

std::size_t HeaderFinder::headers_in_payload() {
  if (const auto ucx = UcxUdView::of(packet_))
    return ucx->kind == wire::UcxKind::control ? packet_.payload.size() : wire::kUcx.size;
  const auto mad = MadView::of(packet_);
  if (!mad) return 0;
  if (mad->mad_class == nullptr) return wire::kMad.size;
  if (mad->mad_class->id != wire::mad_class::kConnection) return packet_.payload.size();
  layers_.clear();
  mad->list(layers_);
  return static_cast<std::size_t>(end_of_layers(mad->bytes.data()) - mad->bytes.data());
}

std::size_t HeaderFinder::length(const Record& record) {
  Record start = record;
  start.data = up_to(record.data, kLongest);
  dissect(start, 0, packet_, layers_);
  const auto offset_of = [&](const std::uint8_t* at) {
    return static_cast<std::size_t>(at - record.data.data());
  };
  const std::size_t in_layers = offset_of(end_of_layers(record.data.data()));
  if (!packet_.has_transport() || packet_.payload.empty()) return in_layers;
  return offset_of(packet_.payload.data()) + headers_in_payload();
}

}  // namespace fabscope::packets
