// Codes from the fabric, in words.
#pragma once

#include <fmt/format.h>

#include "wire/field.h"

namespace fabscope::mgmt {

/// A code that the table lacks is shown as it came.
inline std::string name_or_number(std::span<const wire::Code> codes, std::uint64_t code) {
  const std::string_view name = wire::name_of(codes, code);
  return name.empty() ? fmt::format("{:#x}", code) : std::string(name);
}

}  // namespace fabscope::mgmt
