#include "gpu/memory.h"

#include <algorithm>
#include <tuple>

#include "base/text/units.h"

namespace fabscope::gpu {
namespace {

/// peermem pins pages of this size. A dma-buf needs whole pages of the host, which are no larger.
constexpr std::uint64_t kGpuPage = 64 << 10;

std::uint64_t up_to_a_page(std::uint64_t bytes) { return (bytes + kGpuPage - 1) / kGpuPage * kGpuPage; }

}  // namespace

Memory::Memory(std::shared_ptr<const Context> context, std::uint64_t allocation, std::size_t size)
    : context_(std::move(context)),
      allocation_(allocation),
      address_(up_to_a_page(allocation)),
      size_(size) {}

Result<std::unique_ptr<Memory>> Memory::allocate(std::shared_ptr<const Context> context, std::size_t size) {
  const std::size_t pages = up_to_a_page(std::max<std::size_t>(size, 1));
  std::uint64_t allocation = 0;
  // The driver packs small allocations together, so one may start anywhere in a page.
  const Result<> allocated =
      context->run(fmt::format("allocate {} on the GPU", readable_bytes(static_cast<double>(pages))),
                   [&](const Driver& driver) { return driver.allocate(&allocation, pages + kGpuPage); });
  if (!allocated) return fail(allocated.error());
  return std::unique_ptr<Memory>(new Memory(std::move(context), allocation, pages));
}

Memory::~Memory() {
  std::ignore =
      context_->run("free GPU memory", [&](const Driver& driver) { return driver.free(allocation_); });
}

Result<> Memory::write(Bytes bytes) const {
  if (bytes.empty()) return {};
  return context_->run("copy to the GPU", [&](const Driver& driver) {
    // The copy may return while the bytes are still on their way.
    const int status = driver.copy_to_gpu(address_, bytes.data(), bytes.size());
    return status != 0 ? status : driver.synchronize();
  });
}

Result<> Memory::read(std::size_t offset, MutableBytes into) const {
  if (into.empty()) return {};
  return context_->run("copy from the GPU", [&](const Driver& driver) {
    return driver.copy_to_host(into.data(), address_ + offset, into.size());
  });
}

Result<Descriptor> Memory::export_dmabuf() const {
  if (!context_->supports_dmabuf()) return fail("the GPU's driver does not offer it");
  int descriptor = -1;
  const Result<> exported = context_->run("export the memory", [&](const Driver& driver) {
    return driver.export_range(&descriptor, address_, size_, Driver::kDmaBufHandle, 0);
  });
  if (!exported) return fail(exported.error());
  return Descriptor(descriptor);
}

Result<> Memory::prepare_for_peermem() const {
  const unsigned on = 1;
  return context_->run("make copies synchronous", [&](const Driver& driver) {
    return driver.set_pointer_attribute(&on, Driver::kSyncMemops, allocation_);
  });
}

}  // namespace fabscope::gpu
