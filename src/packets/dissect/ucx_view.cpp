#include "packets/dissect/ucx_view.h"

namespace fabscope::packets {
namespace {

void list_header(Layers& layers, const wire::Layout& layout, Bytes bytes) {
  if (!bytes.empty()) layers.push_back({&layout, up_to(bytes, layout.size)});
}

void list_ucp(Layers& layers, const std::optional<ActiveMessage>& message) {
  if (!message) return;
  if (const wire::UcpHandler* handler = message->ucp_handler())
    list_header(layers, handler->header, message->body);
}

}  // namespace

const wire::UcpHandler* ActiveMessage::ucp_handler() const {
  const wire::UcpHandler* handler = wire::find_ucp_handler(id, body);
  return handler != nullptr && length >= handler->header.size + handler->footer_size ? handler : nullptr;
}

std::optional<std::uint32_t> ActiveMessage::data_length() const {
  const wire::UcpHandler* handler = ucp_handler();
  if (handler == nullptr || !handler->carries_data) return std::nullopt;
  return static_cast<std::uint32_t>(length - handler->header.size - (ends_here ? handler->footer_size : 0));
}

std::optional<ActiveMessage> UcxUdView::active_message() const {
  const auto am = wire::View<wire::kUcxAm>::of(bytes);
  if (kind != wire::UcxKind::active_message || !am) return std::nullopt;
  return ActiveMessage{am->get<"am_id">(), body, body_length};
}

std::optional<std::uint8_t> UcxUdView::control_type() const {
  if (kind != wire::UcxKind::control || body.empty()) return std::nullopt;
  return static_cast<std::uint8_t>(
      wire::read_number(wire::kUcxControl["type"], wire::kUcxControl.order, body));
}

void UcxUdView::list(Layers& layers) const {
  list_header(layers, wire::kUcx, bytes);
  list_header(layers, kind == wire::UcxKind::active_message ? wire::kUcxAm : wire::kUcxFlags, bytes);
  list_ucp(layers, active_message());
  if (kind == wire::UcxKind::put) list_header(layers, wire::kUcxPut, body);
  if (kind == wire::UcxKind::control) list_header(layers, wire::kUcxControl, body);
  if (control_type() == wire::kUcxCreqType) list_header(layers, wire::kUcxCreq, body);
  if (control_type() == wire::kUcxCrepType) list_header(layers, wire::kUcxCrep, body);
}

std::optional<UcxRcView> UcxRcView::of(const Packet& packet) {
  if (!packet.has_transport() || packet.opcode->service != wire::Service::rc ||
      packet.opcode->operation != wire::Operation::send || !packet.opcode->starts_message()) {
    return std::nullopt;
  }
  // rc_mlx5 puts a zero, "no tag", before the byte that rc_verbs starts with. UCP has no handler 0.
  const std::uint32_t skipped = packet.payload.size() > 1 && packet.payload[0] == 0 ? 1 : 0;
  const Bytes bytes = packet.payload.subspan(skipped);
  const auto header = wire::View<wire::kUcxRc>::of(bytes);
  if (!header) return std::nullopt;
  return UcxRcView{bytes, *header, packet.payload_length - skipped, packet.opcode->ends_message()};
}

std::optional<ActiveMessage> UcxRcView::active_message() const {
  if (header.get<"fc.soft_req">() != 0 && header.get<"fc.hard_req">() != 0 && header.get<"fc.grant">() != 0) {
    return std::nullopt;
  }
  return ActiveMessage{header.get<"am_id">(), bytes.subspan(wire::kUcxRc.size),
                       static_cast<std::uint32_t>(length - wire::kUcxRc.size), ends_here};
}

void UcxRcView::list(Layers& layers) const {
  list_header(layers, wire::kUcxRc, bytes);
  list_ucp(layers, active_message());
}

}  // namespace fabscope::packets
