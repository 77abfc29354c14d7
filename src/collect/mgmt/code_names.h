// Codes from the fabric, in words.
#pragma once

#include <fmt/format.h>

#include "model/link_rate.h"
#include "wire/field.h"

namespace fabscope::mgmt {

/// A code that the table lacks is shown as it came.
inline std::string name_or_number(std::span<const wire::Code> codes, std::uint64_t code) {
  const std::string_view name = wire::name_of(codes, code);
  return name.empty() ? fmt::format("{:#x}", code) : std::string(name);
}

/// Adds each of the widths or speeds of `codes` whose bit is set in `mask`.
inline void add_rates(model::RateSet& rates, std::span<const wire::Code> codes, std::uint64_t mask) {
  for (const auto& [bit, name] : codes) {
    if ((mask & bit) != 0) rates.add(model::LinkRate::parse(name));
  }
}

}  // namespace fabscope::mgmt
