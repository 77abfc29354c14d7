// The part of the CUDA driver's interface that link tests use. It is loaded when a test first asks for it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "base/result.h"

namespace fabscope::gpu {

/// Each call gives zero or an error number. A device is an int, a context a pointer, and an address in a
/// GPU's memory a 64-bit number.
struct Driver {
  static constexpr int kSupportsDmaBuf = 124;  ///< CU_DEVICE_ATTRIBUTE_DMA_BUF_SUPPORTED
  static constexpr int kSyncMemops = 6;        ///< CU_POINTER_ATTRIBUTE_SYNC_MEMOPS
  static constexpr int kDmaBufHandle = 1;      ///< CU_MEM_RANGE_HANDLE_TYPE_DMA_BUF_FD

  /// Starts the driver, which starts threads of its own: give up root first, and do not fork afterwards. An
  /// error ends with what to do about it. The driver stays for the life of the process.
  static Result<const Driver*> load();

  /// `checked(free(address), "free memory")`
  [[nodiscard]] Result<> checked(int status, std::string_view action) const;

  int (*init)(unsigned flags) = nullptr;
  int (*error_text)(int status, const char** text) = nullptr;
  int (*device_count)(int* count) = nullptr;
  int (*device_at)(int* device, int index) = nullptr;
  int (*device_name)(char* name, int room, int device) = nullptr;
  int (*device_pci_address)(char* address, int room, int device) = nullptr;
  int (*device_attribute)(int* value, int attribute, int device) = nullptr;
  int (*retain_context)(void** context, int device) = nullptr;
  int (*release_context)(int device) = nullptr;
  int (*push_context)(void* context) = nullptr;
  int (*pop_context)(void** context) = nullptr;
  int (*synchronize)() = nullptr;
  int (*allocate)(std::uint64_t* address, std::size_t size) = nullptr;
  int (*free)(std::uint64_t address) = nullptr;
  int (*copy_to_gpu)(std::uint64_t to, const void* from, std::size_t size) = nullptr;
  int (*copy_to_host)(void* to, std::uint64_t from, std::size_t size) = nullptr;
  int (*set_pointer_attribute)(const void* value, int attribute, std::uint64_t address) = nullptr;
  /// Null before CUDA 11.7.
  int (*export_range)(void* handle, std::uint64_t address, std::size_t size, int type,
                      std::uint64_t flags) = nullptr;
};

}  // namespace fabscope::gpu
