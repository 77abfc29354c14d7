// The GPUs that this process may use, and a hold on one of them.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "gpu/driver.h"
#include "model/test_gpu.h"

namespace fabscope::gpu {

/// Those that CUDA_VISIBLE_DEVICES leaves, by index. Never empty.
Result<std::vector<model::TestGpu>> visible_gpus();

/// A GPU's primary context. It takes some hundreds of MB of the GPU's memory until the last holder has gone.
class Context {
 public:
  static Result<std::shared_ptr<const Context>> open(std::uint32_t index);

  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context() { driver_.release_context(device_); }

  /// Makes it the calling thread's context for the length of `calls`, which gives a status of the driver.
  Result<> run(std::string_view action, const std::function<int(const Driver&)>& calls) const;

  [[nodiscard]] bool supports_dmabuf() const;

 private:
  Context(const Driver& driver, int device, void* handle)
      : driver_(driver), device_(device), handle_(handle) {}

  const Driver& driver_;
  int device_;
  void* handle_;
};

}  // namespace fabscope::gpu
