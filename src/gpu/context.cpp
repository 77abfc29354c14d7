#include "gpu/context.h"

#include <array>

#include "base/os/interrupt.h"
#include "base/text/text.h"

namespace fabscope::gpu {
namespace {

Result<model::TestGpu> describe_gpu(const Driver& driver, int index) {
  constexpr int kRoom = 255;
  std::array<char, kRoom + 1> name{};
  std::array<char, kRoom + 1> address{};
  int device = 0;
  int status = driver.device_at(&device, index);
  if (status == 0) status = driver.device_name(name.data(), kRoom, device);
  if (status == 0) status = driver.device_pci_address(address.data(), kRoom, device);
  if (const Result<> asked = driver.checked(status, fmt::format("query cuda:{}", index)); !asked)
    return fail(asked.error());
  // CUDA writes the address in capitals, and sysfs does not.
  return model::TestGpu{static_cast<std::uint32_t>(index), name.data(), lower_case(address.data())};
}

}  // namespace

Result<std::vector<model::TestGpu>> visible_gpus() {
  const Result<const Driver*> loaded = Driver::load();
  if (!loaded) return fail(loaded.error());
  const Driver& driver = **loaded;
  int count = 0;
  if (const Result<> asked = driver.checked(driver.device_count(&count), "count the GPUs"); !asked)
    return fail(asked.error());
  if (count <= 0) return fail("CUDA shows no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES");
  std::vector<model::TestGpu> gpus;
  for (int index = 0; index < count; ++index) {
    Result<model::TestGpu> gpu = describe_gpu(driver, index);
    if (!gpu) return fail(gpu.error());
    gpus.push_back(std::move(*gpu));
  }
  return gpus;
}

Result<std::shared_ptr<const Context>> Context::open(std::uint32_t index) {
  const Result<const Driver*> loaded = Driver::load();
  if (!loaded) return fail(loaded.error());
  const Driver& driver = **loaded;
  const InterruptMask for_its_threads(InterruptMask::Mode::leave);
  int device = 0;
  void* handle = nullptr;
  int status = driver.device_at(&device, static_cast<int>(index));
  if (status == 0) status = driver.retain_context(&handle, device);
  if (const Result<> opened = driver.checked(status, fmt::format("open cuda:{}", index)); !opened)
    return fail("{}; see in nvidia-smi whether another job has filled it or has it to itself",
                opened.error().message);
  return std::shared_ptr<const Context>(new Context(driver, device, handle));
}

Result<> Context::run(std::string_view action, const std::function<int(const Driver&)>& calls) const {
  int status = driver_.push_context(handle_);
  if (status == 0) {
    status = calls(driver_);
    void* popped = nullptr;
    driver_.pop_context(&popped);
  }
  return driver_.checked(status, action);
}

bool Context::supports_dmabuf() const {
  int supports = 0;
  return driver_.export_range != nullptr &&
         driver_.device_attribute(&supports, Driver::kSupportsDmaBuf, device_) == 0 && supports != 0;
}

}  // namespace fabscope::gpu
