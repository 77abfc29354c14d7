#include "packets/dissect/mad_view.h"

#include "wire/cm.h"
#include "wire/sa.h"

namespace fabscope::packets {
namespace {

void list_part(Layers& layers, const wire::Placed& part, Bytes bytes) {
  if (part.layout != nullptr && bytes.size() > part.offset) {
    layers.push_back({part.layout, up_to(bytes.subspan(part.offset), part.layout->size)});
  }
}

/// Later segments of a long reply start in the middle of a record, and acknowledgements hold none.
bool starts_with_record(Bytes mad) {
  const auto rmpp = wire::View<wire::kRmpp>::of(after(mad, wire::kMad.size));
  if (!rmpp || (rmpp->get<"rmppflags">() & wire::kRmppActive) == 0) return true;
  return rmpp->get<"rmpptype">() == wire::kRmppData && (rmpp->get<"rmppflags">() & wire::kRmppFirst) != 0;
}

void list_request_addresses(Layers& layers, Bytes request) {
  if (const auto path = wire::View<wire::kCmPath>::of(request)) {
    const bool ipv4 = Address::gid(path->get<"prim_localgid">()).is_ipv4();
    list_part(layers, {ipv4 ? &wire::kCmIpv4Path : &wire::kCmPath}, request);
  }
  const auto fixed = wire::View<wire::kCmRequest>::of(request);
  const auto service = wire::View<wire::kCmIpService>::of(request);
  if (!fixed || !service || !wire::ip_service_port(fixed->get<"serviceid">())) return;
  list_part(layers, {&wire::kCmIpService}, request);
  list_part(layers, {service->get<"ip_cm.ipv">() == 4 ? &wire::kCmIpv4Ends : &wire::kCmIpv6Ends}, request);
}

}  // namespace

std::optional<MadView> MadView::of(const Packet& packet) {
  const auto header = wire::View<wire::kMad>::of(packet.payload);
  if (!packet.has_transport() || !carries_mad(packet) || !header) return std::nullopt;

  MadView mad{packet.payload, *header, wire::find_mad_class(header->get<"mgmtclass">())};
  if (mad.mad_class == nullptr) return mad;
  mad.attribute = mad.mad_class->attribute(header->get<"attributeid">());
  if (mad.mad_class->id != wire::mad_class::kAdministration || starts_with_record(mad.bytes)) {
    mad.data = after(mad.bytes, mad.mad_class->attribute_offset);
  }
  return mad;
}

void MadView::list(Layers& layers) const {
  list_part(layers, {&wire::kMad}, bytes);
  if (mad_class == nullptr) return;
  for (const wire::Placed& part : mad_class->headers) list_part(layers, part, bytes);
  if (attribute == nullptr) return;
  for (const wire::Placed& part : attribute->parts) list_part(layers, part, data);
  if (attribute->parts[0].layout == &wire::kCmRequest) list_request_addresses(layers, data);
}

}  // namespace fabscope::packets
