// Compressed files and archives, known by their first bytes.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace fabscope {

enum class Packing : std::uint8_t { gzip, zstd, xz, bzip2, lz4, zip, tar, seven_zip, office_document };

/// Enough of a file's start for `packing_of`.
inline constexpr std::size_t kPackingProbeSize = 512;

/// Nothing for a file that is neither compressed nor an archive.
std::optional<Packing> packing_of(std::string_view start);

/// For a reader that cannot take it: "it is compressed with xz; unpack it first".
std::string refusal_of(Packing packing);

}  // namespace fabscope
