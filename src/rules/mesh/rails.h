// Faults that a whole rail, or many hosts, have in common.
#pragma once

#include "rules/mesh/localise.h"

namespace fabscope::rules {

/// The ports of one name, such as "mlx5_3:1", on all hosts. Where no host has two ports, all are one rail.
class Rails {
 public:
  explicit Rails(const Survey& survey);

  [[nodiscard]] std::uint32_t count() const { return static_cast<std::uint32_t>(names_.size()); }
  [[nodiscard]] std::uint32_t of_rank(std::uint32_t rank) const { return of_rank_[rank]; }
  /// Empty if the mesh does not say, or its one rail has several names.
  [[nodiscard]] const std::string& name(std::uint32_t rail) const { return names_[rail]; }
  /// One rank for each of its ports.
  [[nodiscard]] const std::vector<std::uint32_t>& ranks(std::uint32_t rail) const { return ranks_[rail]; }
  [[nodiscard]] std::size_t host_count() const { return host_count_; }

 private:
  std::vector<std::uint32_t> of_rank_;
  std::vector<std::string> names_;
  std::vector<std::vector<std::uint32_t>> ranks_;
  std::size_t host_count_ = 0;
};

/// Whether so many hosts that fail alike, out of `all`, must have one cause.
bool are_too_many_for_chance(std::size_t failing, std::size_t all);

/// Moves the trials of common faults out of `open`, which holds those that no cable or switch between the
/// hosts explains. `found` is what localising gave, with the common faults so far.
std::vector<CommonFault> take_common_faults(const Survey& survey, const Localisation& found,
                                            std::vector<Trial>& open, bool of_speed);

}  // namespace fabscope::rules
