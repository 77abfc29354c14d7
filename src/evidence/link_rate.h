// The width and speed at which a link runs.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace fabscope::evidence {

struct LinkRate {
  /// "4xHDR", "4X HDR" or "HDR". A speed that we do not know is kept as written.
  static LinkRate parse(std::string_view text);
  /// A rate that says nothing of the lanes, as a plan's "100G". Its `speed` is "100Gb/s".
  static LinkRate of_whole_link(double gigabits);

  /// The nominal rate, as ibstat prints it: 40 Gb/s for 4xQDR. Nothing if width or speed is unknown.
  [[nodiscard]] std::optional<std::uint64_t> bits_per_second() const;
  /// False unless both are known. FDR10 is faster than QDR at the same nominal rate.
  [[nodiscard]] bool slower_than(const LinkRate& other) const;
  /// "4xHDR", with "?" for what is unknown.
  [[nodiscard]] std::string text() const;

  bool operator==(const LinkRate&) const = default;

  unsigned lanes = 0;  ///< zero if unknown
  std::string speed;   ///< "HDR"; a code with no name as "0x10"; empty if unknown
  /// The port's own code for a width that we do not know.
  std::optional<unsigned> width_code;
};

}  // namespace fabscope::evidence
