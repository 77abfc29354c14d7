// Where one end of a test keeps its messages.
#pragma once

#include <optional>
#include <string>

#include "base/result.h"
#include "model/test_gpu.h"

namespace fabscope::bench {

struct MemoryChoice {
  static constexpr std::string_view kCuda = "cuda";

  /// "host", "cuda" or "cuda:3"
  static Result<MemoryChoice> parse(std::string_view text);

  [[nodiscard]] bool is_gpu() const { return !type.empty(); }

  /// Empty for the host's. It is a name, so that one from a later version is refused and not taken for that.
  std::string type;
  /// By default the nearest to the adapter.
  std::optional<std::uint32_t> gpu;
  /// By default dma-buf, and peermem if that fails.
  std::optional<model::GpuRegistration> registration;
};

Result<model::GpuRegistration> parse_registration(std::string_view text);

}  // namespace fabscope::bench
