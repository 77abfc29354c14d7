// The headers that UCP, the layer of UCX that applications use, puts in its active messages.
#pragma once

#include "wire/field.h"

namespace fabscope::wire {

inline constexpr std::uint8_t kUcpWireup = 1;

struct UcpHandler {
  std::uint8_t id = 0;
  Layout header;
  /// Whether the application's data follows the header, and how many bytes follow the data.
  bool carries_data = false;
  std::size_t footer_size = 0;
  /// What tells this header from the others of its handler, if it has several.
  std::optional<std::uint8_t> byte_after_header;
};

std::span<const UcpHandler> ucp_handlers();

/// Null for a handler whose header we do not know.
const UcpHandler* find_ucp_handler(std::uint8_t id, Bytes message);

}  // namespace fabscope::wire
