#include "collect/host/state_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cerrno>
#include <filesystem>
#include <thread>

#include "base/time.h"

namespace fabscope::host {
namespace {

/// The file, or its folder while there is no file.
Descriptor open_to_lock(const std::string& path) {
  constexpr int kFlags = O_RDONLY | O_NONBLOCK | O_CLOEXEC | O_NOCTTY;
  Descriptor file(::open(path.c_str(), kFlags));
  if (file || errno != ENOENT) return file;
  return Descriptor(::open((std::filesystem::path(path).parent_path() / ".").c_str(), kFlags));
}

bool is_same_file(const Descriptor& one, const Descriptor& other) {
  struct stat first{};
  struct stat second{};
  return ::fstat(one.get(), &first) == 0 && ::fstat(other.get(), &second) == 0 &&
         first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

}  // namespace

Result<Descriptor> lock_state(const std::string& path) {
  constexpr Duration kLongestWait = 10s;
  const auto deadline = std::chrono::steady_clock::now() + kLongestWait;
  do {
    Descriptor lock = open_to_lock(path);
    if (!lock) return lock;
    if (::flock(lock.get(), LOCK_EX | LOCK_NB) == 0) {
      // The caller before us may have replaced the file since we opened it.
      if (is_same_file(lock, open_to_lock(path))) return lock;
    } else if (errno != EWOULDBLOCK) {
      // Some file systems have no locks.
      return Descriptor();
    }
    std::this_thread::sleep_for(2ms);
  } while (std::chrono::steady_clock::now() < deadline);
  return fail("another process has kept it locked for {}; going on without the lock", readable(kLongestWait));
}

}  // namespace fabscope::host
