// Memory on a GPU, which the processor must never touch.
#pragma once

#include "base/bytes.h"
#include "base/os/descriptor.h"
#include "gpu/context.h"

namespace fabscope::gpu {

/// Whole pages that share nothing with other allocations. Any thread may use it.
class Memory {
 public:
  /// It starts with whatever the GPU held.
  static Result<std::unique_ptr<Memory>> allocate(std::shared_ptr<const Context> context, std::size_t size);

  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;
  ~Memory();

  [[nodiscard]] std::uint64_t address() const { return address_; }

  /// Returns once an adapter would see the bytes.
  Result<> write(Bytes bytes) const;
  Result<> read(std::size_t offset, MutableBytes into) const;

  /// A dma-buf that starts at `address`.
  [[nodiscard]] Result<Descriptor> export_dmabuf() const;
  /// Must come before an adapter registers it by its address.
  Result<> prepare_for_peermem() const;

 private:
  Memory(std::shared_ptr<const Context> context, std::uint64_t allocation, std::size_t size);

  std::shared_ptr<const Context> context_;
  std::uint64_t allocation_, address_;
  std::size_t size_;
};

}  // namespace fabscope::gpu
