// The ID of a Slurm job.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"

namespace fabscope::slurm {

struct JobId {
  [[nodiscard]] std::string text() const;
  bool operator==(const JobId&) const = default;

  std::uint32_t number = 0;
  /// Of an array.
  std::optional<std::uint32_t> element;
  /// Of a heterogeneous job.
  std::optional<std::uint32_t> component;
};

/// Decimal digits and nothing else, up to the most that Slurm's numbers hold.
std::optional<std::uint32_t> job_number(std::string_view text);

/// "1234", "1234_7" or "1234+1".
Result<JobId> parse_job_id(std::string_view text);

}  // namespace fabscope::slurm
