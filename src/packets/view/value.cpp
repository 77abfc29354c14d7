#include "packets/view/value.h"

#include "base/text/text.h"

namespace fabscope::packets {

TextBuffer& operator<<(TextBuffer& out, const Value& value) {
  switch (value.field->format) {
    case wire::Format::decimal: out << value.number; break;
    case wire::Format::hex: out << Hex{value.number, value.field->digits}; break;
    case wire::Format::mac: Address::mac(value.number).append_to(out); break;
    case wire::Format::ipv4: Address::ipv4(static_cast<std::uint32_t>(value.number)).append_to(out); break;
    case wire::Format::ipv6: append_ipv6(out, value.bytes); break;
    case wire::Format::text: out << printable(as_text(value.bytes)); break;
    case wire::Format::seconds: out.seconds(static_cast<std::int64_t>(value.number)); break;
    case wire::Format::bytes:
      for (const std::uint8_t byte : value.bytes) out.hex_digits(byte, 2);
      break;
  }
  return out;
}

std::string full_name(const wire::Layout& layout, const wire::Field& field) {
  if (!field.full_name.empty()) return std::string(field.full_name);
  std::string name;
  name.reserve(layout.prefix.size() + 1 + field.name.size());
  name.append(layout.prefix).append(1, '.').append(field.name);
  return name;
}

}  // namespace fabscope::packets
