// The 64-bit keys of a subnet, as text. No error repeats what was read, which may be a mistyped key.
#pragma once

#include <cstdint>

#include "base/text_file.h"

namespace fabscope {

/// Decimal, or hexadecimal after "0x".
Result<std::uint64_t> parse_key(std::string_view text);

/// The text holds the key alone, or is an opensm.conf in which `setting` has it. Comments start with '#'.
Result<std::uint64_t> read_key(Lines& lines, std::string_view setting);

}  // namespace fabscope
