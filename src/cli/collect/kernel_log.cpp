#include "cli/collect/kernel_log.h"

#include <fcntl.h>

#include <array>

#include "base/os/descriptor.h"
#include "base/result.h"
#include "importers/logs/kernel_excerpt.h"

namespace fabscope::cli {
namespace {

Result<> read_kernel_records(importers::logs::KernelExcerpt& excerpt) {
  constexpr Duration kTimeLimit = 3s;
  constexpr std::size_t kLongestRecord = 8192;
  const Descriptor log(::open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  if (!log && errno == EPERM) return fail("reading it needs root or CAP_SYSLOG");
  if (!log) return fail("/dev/kmsg: {}", errno_text());
  std::array<char, kLongestRecord> record{};
  const auto deadline = std::chrono::steady_clock::now() + kTimeLimit;
  while (std::chrono::steady_clock::now() < deadline) {
    const ssize_t size = ::read(log.get(), record.data(), record.size());
    if (size > 0) {
      excerpt.add({record.data(), static_cast<std::size_t>(size)});
    } else if (size == 0) {
      return fail("/dev/kmsg is not the kernel's log here");
    } else if (errno == EAGAIN) {
      return {};
    } else if (errno != EPIPE &&
               errno != EINTR) {  // After EPIPE it goes on with the oldest record that is left.
      return fail("/dev/kmsg: {}", errno_text());
    }
  }
  return fail("its end was not reached in {}", readable(kTimeLimit));
}

}  // namespace

void add_kernel_log(model::HostSnapshot& snapshot) {
  const Time now = std::chrono::system_clock::now();
  // The log's clock, like the steady one, starts at boot and stops in suspend. A whole second gives a line
  // the same time in each snapshot.
  const Time origin =
      std::chrono::floor<std::chrono::seconds>(now - std::chrono::steady_clock::now().time_since_epoch());
  importers::logs::KernelExcerpt excerpt(origin, now);
  if (const Result<> read = read_kernel_records(excerpt); !read)
    snapshot.host.unread.push_back({"kernel-log", read.error().message});
  snapshot.kernel_log = excerpt.lines();
}

}  // namespace fabscope::cli
