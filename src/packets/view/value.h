// The value of one field in one packet.
#pragma once

#include "base/text/text_buffer.h"
#include "packets/dissect/packet.h"

namespace fabscope::packets {

struct Value {
  const wire::Field* field = nullptr;  ///< says which of the two below is set, and how it prints
  std::uint64_t number = 0;            ///< for `Format::seconds`, signed nanoseconds
  Bytes bytes;
};

/// Calls `visit(Value)` for each element of `field` that `layer` holds whole.
template <typename Visit>
void for_each_value(const Layer& layer, const wire::Field& field, Visit visit) {
  for (unsigned index = 0; index < field.count && field.end(index) <= layer.bytes.size(); ++index) {
    if (field.is_number()) {
      visit(Value{&field, wire::read_number(field, layer.layout->order, layer.bytes, index)});
    } else {
      const Bytes bytes = wire::read_bytes(field, layer.bytes);
      visit(Value{&field, 0, field.format == wire::Format::text ? as_bytes(padded_text(bytes)) : bytes});
    }
  }
}

/// As tshark prints it. Text is made printable.
TextBuffer& operator<<(TextBuffer& out, const Value& value);

/// The name that `--fields` and `--filter` know a field by.
std::string full_name(const wire::Layout& layout, const wire::Field& field);

}  // namespace fabscope::packets
