// How bad a count of physical errors is.
#pragma once

#include "model/finding.h"

namespace fabscope::rules {

/// What one port counted. One burst raises several counters, so of each sort the largest stands for all.
struct ErrorCounts {
  /// `counter` is the key or the driver's name of a counter of physical errors.
  void add(std::string_view counter, std::uint64_t increase);
  [[nodiscard]] std::uint64_t largest() const { return std::max({errors, recoveries, uncorrectable_blocks}); }

  std::uint64_t errors = 0;
  /// Each is a whole retraining of the link, and not one bit.
  std::uint64_t recoveries = 0;
  /// Blocks that forward error correction could not mend.
  std::uint64_t uncorrectable_blocks = 0;
};

/// What decides the limits of a link.
struct LinkType {
  /// Of InfiniBand or Omni-Path.
  static LinkType of(const model::LinkRate& rate);
  static LinkType of_ethernet(std::optional<std::uint64_t> bits_per_second);

  std::optional<std::uint64_t> bits_per_second;
  /// No watch, however long, holds the link to less than this share of the `bit_error_rate` threshold.
  double strictest_share = 0;
  /// The link sends a block again that could not be corrected, so no packet need be lost.
  bool retransmits = false;
};

struct BitErrors {
  BitErrors() = default;
  BitErrors(const ErrorCounts& counts, Duration span, const LinkType& link,
            const model::Thresholds& thresholds);

  double per_second = 0;
  /// A lower bound, since each error is taken for one bit. Nothing if the link's speed is not known.
  std::optional<double> rate;
  model::Severity severity = model::Severity::info;
  /// "8.00 a second, a bit error rate of at least 4e-11"
  std::string text;
  model::Values values;
};

}  // namespace fabscope::rules
