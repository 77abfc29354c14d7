// Preloaded, it makes every file system look like NFS.
#include <linux/magic.h>
#include <sys/vfs.h>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): the C library's names are reserved
extern "C" int statfs(const char* /*path*/, struct statfs* system) {
  *system = {.f_type = NFS_SUPER_MAGIC};
  return 0;
}
