// The rate at which a link runs: bits per second, with its lanes and their speed where those are known.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace fabscope::model {

struct LinkRate {
  /// "4xHDR", "4X HDR", "HDR" or "400Gb/s". A speed that we do not know is kept as written.
  static LinkRate parse(std::string_view text);
  /// A rate that says nothing of the lanes, as a plan's "100G".
  static LinkRate of_whole_link(double gigabits);

  /// The nominal rate, as ibstat prints it: 40 Gb/s for 4xQDR. Nothing if it is not known.
  [[nodiscard]] std::optional<std::uint64_t> bits_per_second() const;
  /// False unless both are known. FDR10 is faster than QDR at the same nominal rate.
  [[nodiscard]] bool slower_than(const LinkRate& other) const;
  /// "HDR", or "400Gb/s" where the speed has no name. Empty if neither is known.
  [[nodiscard]] std::string speed_text() const;
  /// "4xHDR" or "400Gb/s", with "?" for what is unknown.
  [[nodiscard]] std::string text() const;

  bool operator==(const LinkRate&) const = default;

  unsigned lanes = 0;  ///< zero if unknown
  std::string speed;   ///< "HDR"; a code with no name as "0x10"; empty if unknown
  /// The port's own code for a width that we do not know.
  std::optional<unsigned> width_code;
  /// From a source that gives the whole link's rate, as Ethernet's do. Zero if the lanes and their speed give
  /// it.
  std::uint64_t stated_bits_per_second = 0;
};

/// Widths and speeds, of which a link can train to any pair.
class RateSet {
 public:
  /// "1x 4x SDR HDR". A word that we do not know is left out.
  static RateSet parse(std::string_view text);

  /// Adds the width and the speed of `rate`, as far as they are known.
  void add(const LinkRate& rate);
  [[nodiscard]] RateSet common_with(const RateSet& other) const;
  [[nodiscard]] bool has_width(unsigned lanes) const { return (widths_ >> lanes & 1U) != 0; }
  /// The most lanes at the highest speed. Nothing if it has no width or no speed.
  [[nodiscard]] std::optional<LinkRate> best() const;
  [[nodiscard]] std::string text() const;

  bool operator==(const RateSet&) const = default;

 private:
  std::uint32_t widths_ = 0;  ///< a bit for each number of lanes
  std::uint32_t speeds_ = 0;  ///< a bit for each speed that we know
};

}  // namespace fabscope::model
