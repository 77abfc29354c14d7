#include "gpu/driver.h"

#include <dlfcn.h>

#include <cstdlib>
#include <mutex>
#include <optional>
#include <string>
#include <type_traits>

#include "base/os/interrupt.h"

namespace fabscope::gpu {
namespace {

constexpr const char* kDriverFile = "libcuda.so.1";

Result<Driver> bind_driver() {
  void* const library = dlopen(kDriverFile, RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    return fail("there is no CUDA driver ({}); install NVIDIA's driver, or start the container with its GPUs",
                dlerror());  // NOLINT(concurrency-mt-unsafe): each thread has its own
  }
  const char* missing = nullptr;
  const auto bind = [&](auto& function, const char* name, bool is_needed = true) {
    function = reinterpret_cast<std::remove_reference_t<decltype(function)>>(dlsym(library, name));
    if (function == nullptr && is_needed) missing = name;
  };
  // The library also has the names without "_v2", for older calls with other arguments or effects.
  Driver driver;
  bind(driver.init, "cuInit");
  bind(driver.error_text, "cuGetErrorString");
  bind(driver.device_count, "cuDeviceGetCount");
  bind(driver.device_at, "cuDeviceGet");
  bind(driver.device_name, "cuDeviceGetName");
  bind(driver.device_pci_address, "cuDeviceGetPCIBusId");
  bind(driver.device_attribute, "cuDeviceGetAttribute");
  bind(driver.retain_context, "cuDevicePrimaryCtxRetain");
  bind(driver.release_context, "cuDevicePrimaryCtxRelease_v2");
  bind(driver.push_context, "cuCtxPushCurrent_v2");
  bind(driver.pop_context, "cuCtxPopCurrent_v2");
  bind(driver.synchronize, "cuCtxSynchronize");
  bind(driver.allocate, "cuMemAlloc_v2");
  bind(driver.free, "cuMemFree_v2");
  bind(driver.copy_to_gpu, "cuMemcpyHtoD_v2");
  bind(driver.copy_to_host, "cuMemcpyDtoH_v2");
  bind(driver.set_pointer_attribute, "cuPointerSetAttribute");
  bind(driver.export_range, "cuMemGetHandleForAddressRange", false);
  if (missing == nullptr) return driver;
  dlclose(library);
  return fail("{} has no {}; upgrade NVIDIA's driver to one for CUDA 11 or later", kDriverFile, missing);
}

std::string cure_for_start(int status) {
  constexpr int kStubLibrary = 34;
  constexpr int kNoDevice = 100;
  constexpr int kSystemNotReady = 802;
  constexpr int kDriverMismatch = 803;
  if (status == kStubLibrary) return "take the toolkit's stubs folder out of LD_LIBRARY_PATH";
  if (status == kSystemNotReady) return "start nvidia-fabricmanager";
  if (status == kDriverMismatch) return "reload the kernel module, whose version is not the library's";
  if (const char* visible = secure_getenv("CUDA_VISIBLE_DEVICES"); visible != nullptr && status == kNoDevice)
    return fmt::format("CUDA_VISIBLE_DEVICES is '{}', so unset it or ask the scheduler for GPUs", visible);
  return "check that nvidia-smi shows a GPU, and that this user can open /dev/nvidia-uvm, which "
         "'nvidia-modprobe -u -c 0' creates";
}

}  // namespace

Result<const Driver*> Driver::load() {
  static std::mutex mutex;
  static std::optional<Driver> driver;
  const std::scoped_lock lock(mutex);
  const InterruptMask for_its_threads(InterruptMask::Mode::leave);
  if (!driver) {
    const Result<Driver> bound = bind_driver();
    if (!bound) return fail(bound.error());
    driver = *bound;
  }
  const int status = driver->init(0);
  if (const Result<> started = driver->checked(status, "start CUDA"); !started)
    return fail("{}; {}", started.error().message, cure_for_start(status));
  return &*driver;
}

Result<> Driver::checked(int status, std::string_view action) const {
  if (status == 0) return {};
  const char* text = nullptr;
  if (error_text(status, &text) != 0 || text == nullptr)
    return fail("cannot {}: CUDA error {}", action, status);
  return fail("cannot {}: {} (CUDA error {})", action, text, status);
}

}  // namespace fabscope::gpu
