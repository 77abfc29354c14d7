#include "base/packing.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace fabscope {
namespace {

struct PackingSignature {
  Packing packing;
  std::size_t offset;
  std::string_view magic;
  std::string_view what;
};

constexpr auto kPackingSignatures = std::to_array<PackingSignature>({
    {Packing::gzip, 0, "\x1f\x8b\x08", "compressed with gzip"},
    {Packing::zstd, 0, "\x28\xb5\x2f\xfd", "compressed with zstd"},
    // pzstd starts with a skippable frame.
    {Packing::zstd, 1, "\x2a\x4d\x18", "compressed with zstd"},
    {Packing::xz, 0, "\3757zXZ", "compressed with xz"},
    {Packing::bzip2, 4, "1AY&SY", "compressed with bzip2"},
    {Packing::lz4, 0, "\x04\x22\x4d\x18", "compressed with lz4"},
    {Packing::zip, 0, "PK\x03\x04", "a zip archive"},
    {Packing::seven_zip, 0, "7z\xbc\xaf\x27\x1c", "a 7z archive"},
    {Packing::tar, 257, {"ustar\0", 6}, "a tar archive"},
    {Packing::tar, 257, {"ustar  \0", 8}, "a tar archive"},
});

}  // namespace

std::optional<Packing> packing_of(std::string_view start) {
  start = start.substr(0, kPackingProbeSize);
  const bool is_workbook =
      start.starts_with("\xd0\xcf\x11\xe0") ||
      (start.starts_with("PK\x03\x04") && (start.find("[Content_Types].xml") != std::string_view::npos ||
                                           start.find("opendocument.spreadsheet") != std::string_view::npos));
  if (is_workbook) return Packing::office_document;
  for (const auto& [packing, offset, magic, what] : kPackingSignatures) {
    if (start.size() > offset && start.substr(offset).starts_with(magic)) return packing;
  }
  return std::nullopt;
}

std::string refusal_of(Packing packing) {
  if (packing == Packing::office_document)
    return "it is an office document, such as a workbook; save the sheet as CSV";
  return fmt::format("it is {}; unpack it first",
                     std::ranges::find(kPackingSignatures, packing, &PackingSignature::packing)->what);
}

}  // namespace fabscope
