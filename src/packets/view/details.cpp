#include "packets/view/details.h"

#include "packets/view/derived_fields.h"
#include "packets/view/summary.h"

namespace fabscope::packets {
namespace {

model::DecodedField decode_field(std::string name, const Value& value, TextBuffer& scratch) {
  const wire::Field& field = *value.field;
  scratch.clear();
  if (field.format == wire::Format::text) scratch << as_text(value.bytes);
  if (field.format != wire::Format::text) scratch << value;

  model::DecodedField decoded{std::move(name), std::string(scratch.view())};
  if ((field.format == wire::Format::decimal || field.format == wire::Format::hex) && field.width <= 32) {
    decoded.number = static_cast<std::uint32_t>(value.number);
  }
  decoded.meaning = &field == &wire::kBth["opcode"] ? wire::kOpcodes.at(value.number).name
                                                    : wire::name_of(field.codes, value.number);
  return decoded;
}

}  // namespace

model::DecodedPacket details_of(const Decoded& decoded) {
  const Packet& packet = decoded.packet;
  TextBuffer scratch;
  append_description(scratch, decoded);
  model::DecodedPacket details{.frame = packet.frame,
                               .time = packet.time,
                               .length = packet.length,
                               .captured_length = packet.captured,
                               .status = name_of(packet.status),
                               .summary = std::string(scratch.view())};
  if (packet.src.is_set()) {
    details.src = packet.src.text();
    details.dst = packet.dst.text();
  }

  for (const Layer& layer : decoded.layers) {
    model::DecodedLayer& listed = details.layers.emplace_back(layer.layout->title);
    listed.fields.reserve(layer.layout->fields.size());
    for (const wire::Field& field : layer.layout->fields) {
      for_each_value(layer, field, [&](const Value& value) {
        listed.fields.push_back(decode_field(full_name(*layer.layout, field), value, scratch));
      });
    }
  }
  model::DecodedLayer& derived = details.layers.emplace_back("Derived");
  for (const DerivedField& field : derived_fields()) {
    if (const auto value = field.value(decoded))
      derived.fields.push_back(decode_field(std::string(field.field.name), *value, scratch));
  }
  return details;
}

}  // namespace fabscope::packets
