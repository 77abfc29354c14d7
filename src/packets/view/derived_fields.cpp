#include "packets/view/derived_fields.h"

namespace fabscope::packets {
namespace {

constexpr wire::Field number(std::string_view name, unsigned bits) { return wire::dec(name, 0, bits); }
constexpr wire::Field words(std::string_view name) { return wire::text(name, 0, 0); }
constexpr wire::Field seconds(std::string_view name) { return {name, 0, 64, wire::Format::seconds}; }

std::optional<Value> value_of(std::uint64_t value) { return Value{.number = value}; }
std::optional<Value> value_of(Duration value) {
  return Value{.number = static_cast<std::uint64_t>(value.count())};
}
std::optional<Value> value_of(std::string_view text) {
  return text.empty() ? std::nullopt : std::optional(Value{.bytes = as_bytes(text)});
}

std::optional<Value> checksum(const Packet& packet, Checksum state) {
  return packet.content == Content::rdma ? value_of(name_of(state)) : std::nullopt;
}

std::optional<Value> ucx_type(const Decoded& decoded) {
  if (decoded.ucx_rc) return value_of(decoded.active_message() ? "AM" : "GRANT");
  if (!decoded.ucx_ud) return std::nullopt;
  switch (decoded.ucx_ud->kind) {
    case wire::UcxKind::ack: return value_of("ACK");
    case wire::UcxKind::nack: return value_of("NACK");
    case wire::UcxKind::active_message: return value_of("AM");
    case wire::UcxKind::put: return value_of("PUT");
    case wire::UcxKind::control: break;
  }
  const std::string_view name =
      wire::name_of(wire::kUcxControlTypes, decoded.ucx_ud->control_type().value_or(0));
  return value_of(name.empty() ? "CTL" : name);
}

std::optional<Value> ucp_handler(const Decoded& decoded) {
  const auto message = decoded.active_message();
  return message ? value_of(wire::name_of(wire::kUcpHandlerNames, message->id)) : std::nullopt;
}

std::optional<Value> ucp_length(const Decoded& decoded) {
  const auto message = decoded.active_message();
  const auto length = message ? message->data_length() : std::nullopt;
  return length ? value_of(*length) : std::nullopt;
}

constexpr auto kDerivedFields = std::to_array<DerivedField>({
    {number("frame.number", 64), [](const Decoded& d) { return value_of(d.packet.frame); }},
    {seconds("frame.time_epoch"),
     [](const Decoded& d) { return value_of(d.packet.time.time_since_epoch()); }},
    {seconds("frame.time_relative"), [](const Decoded& d) { return value_of(d.since_first); }},
    {seconds("frame.time_delta"), [](const Decoded& d) { return value_of(d.since_previous); }},
    {number("frame.len", 32), [](const Decoded& d) { return value_of(d.packet.length); }},
    {number("frame.cap_len", 32), [](const Decoded& d) { return value_of(d.packet.captured); }},
    {number("fabscope.interface", 16), [](const Decoded& d) { return value_of(d.packet.interface); }},
    {words("fabscope.status"), [](const Decoded& d) { return value_of(name_of(d.packet.status)); }},
    {words("fabscope.icrc"), [](const Decoded& d) { return checksum(d.packet, d.packet.icrc); }},
    {words("fabscope.vcrc"), [](const Decoded& d) { return checksum(d.packet, d.packet.vcrc); }},
    {number("fabscope.payload_len", 32),
     [](const Decoded& d) {
       return d.packet.has_transport() ? value_of(d.packet.payload_length) : std::nullopt;
     }},
    {words("ucx.type"), ucx_type},
    {words("ucx.ucp.handler"), ucp_handler},
    {number("ucx.ucp.len", 32), ucp_length},
});

}  // namespace

std::span<const DerivedField> derived_fields() { return kDerivedFields; }

}  // namespace fabscope::packets
