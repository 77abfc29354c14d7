// sysfs, or a copy of it, in this machine's file system.
#include <dirent.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <memory>

#include "base/os/descriptor.h"
#include "collect/host/sysfs_files.h"

namespace fabscope::host {
namespace {

class MountedFiles final : public SysfsFiles {
 public:
  [[nodiscard]] Folder open_folder(const std::string& folder) const override {
    auto opened = std::make_shared<Descriptor>(::open(folder.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
    if (!*opened) return nullptr;
    return [opened](const std::string& name) {
      return attribute_in(read_at(opened->get(), name, 0, kLongestAttribute));
    };
  }

  [[nodiscard]] bool is_folder(const std::string& path) const override {
    struct stat status{};
    return ::stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode);
  }

  [[nodiscard]] bool is_listed(const std::string& path) const override {
    struct stat status{};
    return ::lstat(path.c_str(), &status) == 0;
  }

  [[nodiscard]] std::uint64_t sysfs_inode(const std::string& folder) const override {
    struct statfs system{};
    struct stat status{};
    const bool is_mounted = ::statfs(folder.c_str(), &system) == 0 && system.f_type == SYSFS_MAGIC;
    return is_mounted && ::stat(folder.c_str(), &status) == 0 ? status.st_ino : 0;
  }

  [[nodiscard]] bool may_block() const override { return true; }

  [[nodiscard]] std::string read_part(const std::string& file, std::size_t offset,
                                      std::size_t size) const override {
    return read_at(AT_FDCWD, file, offset, size);
  }

  [[nodiscard]] std::string real_path(const std::string& path) const override {
    std::error_code error;
    return std::filesystem::canonical(path, error);
  }

 private:
  static std::string read_at(int folder, const std::string& file, std::size_t offset, std::size_t size) {
    // A saved tree may hold anything, a pipe included.
    const Descriptor descriptor(::openat(folder, file.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
    if (!descriptor) return {};
    std::string bytes(size, '\0');
    const ssize_t count = ::pread(descriptor.get(), bytes.data(), size, static_cast<off_t>(offset));
    bytes.resize(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
    return bytes;
  }

  [[nodiscard]] std::vector<std::string> list(const std::string& folder) const override {
    std::vector<std::string> names;
    const std::unique_ptr<DIR, int (*)(DIR*)> listing(::opendir(folder.c_str()), ::closedir);
    // NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread has this stream
    while (const dirent* entry = listing ? ::readdir(listing.get()) : nullptr)
      names.emplace_back(entry->d_name);
    return names;
  }

  [[nodiscard]] std::string read_link(const std::string& link) const override {
    std::error_code error;
    return std::filesystem::read_symlink(link, error);
  }
};

}  // namespace

const SysfsFiles& mounted_files() {
  // Never destroyed, since a thread that hung in a driver may wake while the process exits.
  static const SysfsFiles* const kFiles = new MountedFiles;
  return *kFiles;
}

}  // namespace fabscope::host
