#include "base/packing.h"

#include <fmt/core.h>

#include <array>

namespace fabscope {

std::optional<std::string> packing_of(std::string_view start) {
  using namespace std::string_view_literals;
  struct Signature {
    std::size_t offset;
    std::string_view magic;
    std::string_view what;
  };
  static constexpr auto kSignatures = std::to_array<Signature>({
      {0, "\x1f\x8b\x08", "compressed with gzip"},
      {0, "\x28\xb5\x2f\xfd", "compressed with zstd"},
      {0, "\3757zXZ", "compressed with xz"},
      {0, "BZh", "compressed with bzip2"},
      {0, "\x04\x22\x4d\x18", "compressed with lz4"},
      {0, "PK\x03\x04", "compressed with zip"},
      {0, "7z\xbc\xaf\x27\x1c", "a 7z archive"},
      {257, "ustar\0"sv, "a tar archive"},
      {257, "ustar  \0"sv, "a tar archive"},
  });
  const bool is_workbook =
      start.starts_with("\xd0\xcf\x11\xe0") ||
      (start.starts_with("PK\x03\x04") && (start.find("[Content_Types].xml") != std::string_view::npos ||
                                           start.find("opendocument.spreadsheet") != std::string_view::npos));
  if (is_workbook) return "it is an office document, such as a workbook; save the sheet as CSV";
  for (const auto& [offset, magic, what] : kSignatures) {
    if (start.size() > offset && start.substr(offset).starts_with(magic))
      return fmt::format("it is {}; unpack it first", what);
  }
  return std::nullopt;
}

}  // namespace fabscope
