// A stand-in for libcuda.so.1, loaded with LD_PRELOAD. The processor faults if it touches an address on one
// of its GPUs, whose bytes are kept elsewhere. tests/fake_verbs reaches them through `fake_cuda_bytes`.
//
//   FAKE_CUDA_GPUS   Their PCI addresses, with blanks between. CUDA_VISIBLE_DEVICES picks from them
//   FAKE_CUDA_FAULT  "closed" has no dma-buf, "full" has no free memory, and "slow" takes 1.5 s for a context
//   FAKE_CUDA_LOG    A file that gains a line for each start of the driver, and each context made or
//   destroyed
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <map>
#include <mutex>
#include <sstream>
#include <string>
#include <thread>
#include <vector>

namespace {

constexpr int kInvalidValue = 1;
constexpr int kOutOfMemory = 2;
constexpr int kNotInitialised = 3;
constexpr int kNoDevice = 100;
constexpr int kInvalidDevice = 101;
constexpr int kInvalidContext = 201;
constexpr int kNotSupported = 801;
/// As small allocations do, each starts in the middle of a page.
constexpr std::size_t kMisalignment = 512;

std::string variable(const char* name, const char* otherwise = "") {
  const char* value = std::getenv(name);  // NOLINT(*-mt-unsafe)
  return value == nullptr ? otherwise : value;
}

/// Opened on loading, since a server soon gives up root.
const int kLog = open(variable("FAKE_CUDA_LOG").c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);

void log_line(const std::string& line) { std::ignore = write(kLog, (line + '\n').data(), line.size() + 1); }

bool has_fault(const char* name) { return variable("FAKE_CUDA_FAULT") == name; }

struct Gpu {
  std::string address;
  int holders = 0;
};

struct Allocation {
  const Gpu* gpu = nullptr;
  std::vector<std::uint8_t> bytes;
  bool is_synchronous = false;
};

struct State {
  std::mutex mutex;
  std::vector<Gpu> gpus;
  std::map<std::uint64_t, Allocation> allocations;
};

State& state() {
  static auto* const kState = new State;  // Threads may outlive main.
  return *kState;
}

/// ThreadSanitizer cannot see that a static of this library is made only once, so it is made on loading.
[[maybe_unused]] const State* const kMade = &state();

thread_local Gpu* current = nullptr;

/// Null unless one allocation holds all of it. The lock is held.
Allocation* allocation_of(std::uint64_t address, std::size_t size, std::size_t& offset) {
  const auto after = state().allocations.upper_bound(address);
  if (after == state().allocations.begin()) return nullptr;
  auto& [start, allocation] = *std::prev(after);
  offset = address - start;
  return offset + size <= allocation.bytes.size() ? &allocation : nullptr;
}

int with_gpu(int device, const auto& use) {
  const std::scoped_lock lock(state().mutex);
  if (state().gpus.empty()) return kNotInitialised;
  if (device < 0 || device >= std::ssize(state().gpus)) return kInvalidDevice;
  return use(state().gpus[static_cast<std::size_t>(device)]);
}

/// For memory of the calling thread's context.
int with_memory(std::uint64_t address, std::size_t size, const auto& use) {
  const std::scoped_lock lock(state().mutex);
  if (current == nullptr || current->holders == 0) return kInvalidContext;
  std::size_t offset = 0;
  Allocation* allocation = allocation_of(address, size, offset);
  if (allocation == nullptr || allocation->gpu != current) return kInvalidValue;
  return use(*allocation, allocation->bytes.data() + offset);
}

int copy_text(const std::string& text, char* into, int room) {
  into[text.copy(into, static_cast<std::size_t>(room) - 1)] = '\0';
  return 0;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

/// Null if it is not on a GPU.
std::uint8_t* fake_cuda_bytes(std::uint64_t address, std::size_t size, bool* is_synchronous) {
  const std::scoped_lock lock(state().mutex);
  std::size_t offset = 0;
  Allocation* allocation = allocation_of(address, size, offset);
  if (allocation == nullptr) return nullptr;
  *is_synchronous = allocation->is_synchronous;
  return allocation->bytes.data() + offset;
}

int cuInit(unsigned flags) {
  const std::scoped_lock lock(state().mutex);
  if (flags != 0) return kInvalidValue;
  if (!state().gpus.empty()) return 0;
  log_line("start as " + std::to_string(geteuid()));
  std::vector<Gpu> all;
  std::istringstream addresses(variable("FAKE_CUDA_GPUS"));
  for (std::string address; addresses >> address;) all.push_back({address});
  std::istringstream visible(variable("CUDA_VISIBLE_DEVICES", "0,1,2,3,4,5,6,7"));
  for (std::size_t index = 0; visible >> index && index < all.size(); visible.ignore())
    state().gpus.push_back(all[index]);
  return state().gpus.empty() ? kNoDevice : 0;
}

int cuGetErrorString(int status, const char** text) {
  *text = status == kOutOfMemory ? "out of memory" : nullptr;
  if (status == kNoDevice) *text = "no device";
  return *text == nullptr ? kInvalidValue : 0;
}

int cuDeviceGetCount(int* count) {
  return with_gpu(0, [&](Gpu&) { return *count = static_cast<int>(state().gpus.size()), 0; });
}

int cuDeviceGet(int* device, int index) {
  return with_gpu(index, [&](Gpu&) { return *device = index, 0; });
}

int cuDeviceGetName(char* name, int room, int device) {
  return with_gpu(device, [&](Gpu&) { return copy_text("Fake GPU", name, room); });
}

int cuDeviceGetPCIBusId(char* address, int room, int device) {
  return with_gpu(device, [&](const Gpu& gpu) {
    std::string capitals = gpu.address;
    for (char& letter : capitals) letter = static_cast<char>(std::toupper(letter));
    return copy_text(capitals, address, room);
  });
}

int cuDeviceGetAttribute(int* value, int attribute, int device) {
  return with_gpu(device, [&](Gpu&) {
    return *value = has_fault("closed") ? 0 : 1, attribute == 124 ? 0 : kInvalidValue;
  });
}

int cuDevicePrimaryCtxRetain(void** context, int device) {
  if (has_fault("slow")) std::this_thread::sleep_for(std::chrono::milliseconds(1500));
  return with_gpu(device, [&](Gpu& gpu) {
    if (gpu.holders++ == 0) log_line("open " + gpu.address);
    return *context = &gpu, 0;
  });
}

int cuDevicePrimaryCtxRelease_v2(int device) {
  return with_gpu(device, [&](Gpu& gpu) {
    const auto is_left = [&](const auto& entry) { return entry.second.gpu == &gpu; };
    if (--gpu.holders == 0)
      log_line((std::ranges::any_of(state().allocations, is_left) ? "leak " : "close ") + gpu.address);
    return 0;
  });
}

/// Its stack has room for one.
int cuCtxPushCurrent_v2(void* context) {
  if (current != nullptr) return kInvalidContext;
  return current = static_cast<Gpu*>(context), 0;
}

int cuCtxPopCurrent_v2(void** context) {
  *context = current;
  current = nullptr;
  return *context == nullptr ? kInvalidContext : 0;
}

int cuCtxSynchronize() { return current == nullptr ? kInvalidContext : 0; }

int cuMemAlloc_v2(std::uint64_t* address, std::size_t size) {
  if (current == nullptr) return kInvalidContext;
  if (size == 0) return kInvalidValue;
  void* start = mmap(nullptr, size + kMisalignment, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED || has_fault("full")) return kOutOfMemory;
  *address = reinterpret_cast<std::uintptr_t>(start) + kMisalignment;
  const std::scoped_lock lock(state().mutex);
  // A GPU does not clear what it gives out.
  state().allocations[*address] = {current, std::vector<std::uint8_t>(size, 0xdd)};
  return 0;
}

int cuMemFree_v2(std::uint64_t address) {
  return with_memory(address, 1, [&](const Allocation& allocation, const std::uint8_t* bytes) {
    if (bytes != allocation.bytes.data()) return kInvalidValue;
    munmap(reinterpret_cast<void*>(address - kMisalignment), allocation.bytes.size() + kMisalignment);
    return state().allocations.erase(address), 0;
  });
}

int cuMemcpyHtoD_v2(std::uint64_t to, const void* from, std::size_t size) {
  return with_memory(to, size,
                     [&](Allocation&, std::uint8_t* bytes) { return std::memcpy(bytes, from, size), 0; });
}

int cuMemcpyDtoH_v2(void* to, std::uint64_t from, std::size_t size) {
  return with_memory(from, size,
                     [&](Allocation&, const std::uint8_t* bytes) { return std::memcpy(to, bytes, size), 0; });
}

int cuPointerSetAttribute(const void* value, int attribute, std::uint64_t address) {
  return with_memory(address, 1, [&](Allocation& allocation, std::uint8_t*) {
    if (attribute != 6) return kInvalidValue;
    return allocation.is_synchronous = *static_cast<const unsigned*>(value) != 0, 0;
  });
}

/// The dma-buf is a file that holds its address and its size.
int cuMemGetHandleForAddressRange(void* handle, std::uint64_t address, std::size_t size, int type,
                                  std::uint64_t flags) {
  return with_memory(address, size, [&](Allocation&, std::uint8_t*) {
    const auto page = static_cast<std::size_t>(getpagesize());
    if (has_fault("closed")) return kNotSupported;
    if (type != 1 || flags != 0 || address % page != 0 || size % page != 0) return kInvalidValue;
    const std::array<std::uint64_t, 2> range{address, size};
    const int file = *static_cast<int*>(handle) = memfd_create("dma-buf", MFD_CLOEXEC);
    return write(file, range.data(), sizeof range) > 0 ? 0 : kOutOfMemory;
  });
}
}
// NOLINTEND(readability-identifier-naming)
