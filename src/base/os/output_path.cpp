#include "base/os/output_path.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include <climits>
#include <cstdlib>

namespace fabscope {
namespace {

/// The kernel's own limit.
constexpr int kMaxLinks = 40;

/// The links under /proc are the kernel's, and their text need not be a path.
bool is_in_proc(const Descriptor& folder) {
  struct statfs file_system{};
  return fstatfs(folder.get(), &file_system) == 0 && file_system.f_type == PROC_SUPER_MAGIC;
}

Result<std::string> link_target(const Descriptor& link, const struct stat& status, const std::string& path) {
  std::string target(PATH_MAX, '\0');
  const ssize_t size = readlinkat(link.get(), "", target.data(), target.size());
  if (size <= 0) return fail("cannot create: {}", errno_text());
  target.resize(static_cast<std::size_t>(size));
  if (is_trusted_user(status.st_uid)) return target;
  return fail("{} is a link that belongs to another user (uid {}), so it was not followed; it points at {}",
              path, status.st_uid, target);
}

}  // namespace

bool is_trusted_user(uid_t user) {
  if (user == 0 || user == geteuid()) return true;
  const char* invoker = geteuid() == 0 ? secure_getenv("SUDO_UID") : nullptr;
  return invoker != nullptr && invoker == std::to_string(user);
}

Result<OutputPath> OutputPath::resolve(const std::string& path) {
  OutputPath place{Descriptor(open(path.starts_with('/') ? "/" : ".", O_PATH | O_CLOEXEC))};
  std::string rest = path;
  for (int links = 0; links <= kMaxLinks;) {
    if (rest.starts_with('/')) place = {Descriptor(open("/", O_PATH | O_CLOEXEC)), "", "/"};
    rest.erase(0, rest.find_first_not_of('/'));
    place.name = rest.substr(0, rest.find('/'));
    rest.erase(0, place.name.size());
    if (place.name.empty()) return fail("{}", path.empty() ? "the name is empty" : "it is a folder");

    const bool in_proc = is_in_proc(place.folder);
    Descriptor entry(
        openat(place.folder.get(), place.name.c_str(), O_PATH | O_CLOEXEC | (in_proc ? 0 : O_NOFOLLOW)));
    if (!entry && errno == ENOENT && rest.empty()) return place;
    struct stat status{};
    if (!entry || fstat(entry.get(), &status) != 0) return fail("cannot create: {}", errno_text());

    if (S_ISLNK(status.st_mode)) {
      const Result<std::string> target = link_target(entry, status, place.folder_path + place.name);
      if (!target) return fail(target.error());
      rest.insert(0, *target);
      ++links;
    } else if (rest.empty()) {
      place.status = status;
      place.is_descriptor = in_proc;
      return place;
    } else {
      place.folder = std::move(entry);
      place.folder_path += place.name + '/';
      rest.erase(0, rest.find_first_not_of('/'));
    }
  }
  return fail("cannot create: its links form a loop");
}

}  // namespace fabscope
