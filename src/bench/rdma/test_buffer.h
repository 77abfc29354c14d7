// The registered memory of an RDMA test, on the host or on a GPU.
#pragma once

#include "bench/rdma/gpu_choice.h"
#include "gpu/memory.h"
#include "verbs/memory.h"

namespace fabscope::bench {

/// The processor only ever sees `bytes`. For a GPU those are a copy, which `upload` and `download` keep in
/// step with what the adapter sees. Any call may throw Abort.
class TestBuffer {
 public:
  /// Of zeros. `access` is a set of IBV_ACCESS_ flags. `gpu` is null for host memory, and otherwise learns
  /// which registration worked.
  TestBuffer(ibv_pd* domain, std::size_t size, unsigned access, ChosenGpu* gpu);

  [[nodiscard]] bool is_on_gpu() const { return on_gpu_ != nullptr; }
  [[nodiscard]] MutableBytes bytes() const { return pages_.bytes(); }

  // For the adapter.
  [[nodiscard]] std::uint64_t address() const { return address_; }
  [[nodiscard]] std::uint32_t local_key() const { return registration_->lkey; }
  [[nodiscard]] std::uint32_t remote_key() const { return registration_->rkey; }

  /// After `bytes` have been written to.
  void upload() const;
  /// Brings that part of `bytes` up to date, and gives it back.
  [[nodiscard]] Bytes download(Bytes part) const { return on_gpu_ ? copy_from_gpu(part) : part; }

 private:
  void register_on_gpu(ibv_pd* domain, unsigned access, model::TestGpu& gpu);
  [[nodiscard]] Bytes copy_from_gpu(Bytes part) const;

  verbs::Pages pages_;
  std::unique_ptr<gpu::Memory> on_gpu_;
  std::uint64_t address_;
  verbs::Owned<ibv_mr> registration_;
};

}  // namespace fabscope::bench
