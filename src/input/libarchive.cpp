#include "input/libarchive.h"

#include <dlfcn.h>

namespace fabscope::input {
namespace {

/// cmake/Install.cmake makes the package depend on it.
constexpr const char* kLibarchiveFile = "libarchive.so.13";

Result<Libarchive> load_libarchive() {
  void* handle = ::dlopen(kLibarchiveFile, RTLD_NOW | RTLD_LOCAL);
  // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc keeps the message for each thread
  if (handle == nullptr) return fail("unpacking it takes libarchive: {}", ::dlerror());
  Libarchive library;
  const char* missing = nullptr;
  const auto bind = [&]<typename Function>(Function& function, const char* name) {
    function = reinterpret_cast<Function>(::dlsym(handle, name));
    if (function == nullptr) missing = name;
  };
#define FABSCOPE_BIND(name) bind(library.name, "archive_" #name);
  FABSCOPE_LIBARCHIVE_FUNCTIONS(FABSCOPE_BIND)
#undef FABSCOPE_BIND
  if (missing != nullptr) return fail("{} lacks {}", kLibarchiveFile, missing);
  return library;
}

}  // namespace

const Result<Libarchive>& Libarchive::load() {
  static const Result<Libarchive> kLoaded = load_libarchive();
  return kLoaded;
}

}  // namespace fabscope::input
