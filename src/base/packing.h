// Compressed files and archives, known by their first bytes.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace fabscope {

/// Enough of a file's start for `packing_of`.
inline constexpr std::size_t kPackingProbeSize = 512;

/// "it is compressed with xz; unpack it first". Nothing for a file that is neither compressed nor an archive.
std::optional<std::string> packing_of(std::string_view start);

}  // namespace fabscope
