#include "bench/rdma/test_buffer.h"

#include <fmt/format.h>

#include "bench/session/abort.h"

namespace fabscope::bench {
namespace {

using model::GpuRegistration;

constexpr std::string_view kAllocatingBuffers = "allocating buffers";

/// Either way, the adapter knows the memory by its address on the GPU.
Result<verbs::Owned<ibv_mr>> register_by(GpuRegistration way, ibv_pd* domain, const gpu::Memory& memory,
                                         std::size_t size, unsigned access) {
  constexpr std::string_view kAction = "register it";
  if (way == GpuRegistration::peermem) {
    if (const Result<> prepared = memory.prepare_for_peermem(); !prepared) return fail(prepared.error());
    return verbs::own(ibv_reg_mr(domain, reinterpret_cast<void*>(memory.address()), size, access), kAction);
  }
  // The registration keeps its own hold on the dma-buf.
  const Result<Descriptor> exported = memory.export_dmabuf();
  if (!exported) return fail(exported.error());
  return verbs::own(
      ibv_reg_dmabuf_mr(domain, 0, size, memory.address(), exported->get(), static_cast<int>(access)),
      kAction);
}

}  // namespace

TestBuffer::TestBuffer(ibv_pd* domain, std::size_t size, unsigned access, ChosenGpu* gpu)
    : pages_(need(verbs::Pages::allocate(size), kAllocatingBuffers)),
      address_(reinterpret_cast<std::uintptr_t>(pages_.bytes().data())) {
  if (gpu == nullptr) {
    registration_ = need(verbs::register_pages(domain, pages_, access), kAllocatingBuffers);
    return;
  }
  on_gpu_ = need(gpu::Memory::allocate(gpu->context, size), kPreparingGpu,
                 "Use a smaller --size or fewer --streams, or a GPU that no job has filled.");
  address_ = on_gpu_->address();
  upload();
  register_on_gpu(domain, access, gpu->description);
}

void TestBuffer::register_on_gpu(ibv_pd* domain, unsigned access, model::TestGpu& gpu) {
  std::vector<std::string> causes;
  for (const GpuRegistration way : {GpuRegistration::dmabuf, GpuRegistration::peermem}) {
    if (gpu.registration.value_or(way) != way) continue;
    auto registered = register_by(way, domain, *on_gpu_, std::max<std::size_t>(bytes().size(), 1), access);
    if (registered) {
      registration_ = std::move(*registered);
      gpu.registration = way;
      return;
    }
    causes.push_back(fmt::format("by {} ({})", name_of(way), registered.error().message));
  }
  gpu.registration.reset();
  give_up(Failure::Kind::unsupported, kPreparingGpu,
          fmt::format("{} cannot use the memory of cuda:{} {}", ibv_get_device_name(domain->context->device),
                      gpu.index, fmt::join(causes, " or ")),
          "dmabuf needs NVIDIA's open kernel modules and Linux 5.12 or later. For peermem, run 'modprobe "
          "nvidia-peermem' and raise 'ulimit -l'. Both need a GPU and an adapter with GPUDirect RDMA.");
}

void TestBuffer::upload() const {
  if (on_gpu_) need(on_gpu_->write(bytes()), kPreparingGpu);
}

Bytes TestBuffer::copy_from_gpu(Bytes part) const {
  const auto offset = static_cast<std::size_t>(part.data() - bytes().data());
  need(on_gpu_->read(offset, bytes().subspan(offset, part.size())), "verifying the payload");
  return part;
}

}  // namespace fabscope::bench
