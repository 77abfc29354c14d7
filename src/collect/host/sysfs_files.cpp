#include "collect/host/sysfs_files.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <memory>

#include "base/os/descriptor.h"
#include "base/text/parse.h"
#include "base/text/text.h"

namespace fabscope::host {

namespace {

bool is_pci_address(const std::string& name) {
  return std::ranges::count(name, ':') == 2 && name.rfind('.') == name.size() - 2 &&
         name.find_first_not_of("0123456789abcdef:.") == std::string::npos;
}

std::string attribute_at(int folder, const std::string& file) {
  // A saved tree may hold anything, a pipe included.
  const Descriptor descriptor(::openat(folder, file.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  if (!descriptor) return {};
  std::array<char, 256> text{};
  const ssize_t size = ::read(descriptor.get(), text.data(), text.size());
  return size <= 0 ? "" : std::string(trimmed({text.data(), static_cast<std::size_t>(size)}));
}

}  // namespace

std::string attribute(const std::string& file) { return attribute_at(AT_FDCWD, file); }

Descriptor open_folder(const std::string& folder) {
  return Descriptor(::open(folder.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
}

std::string attribute(const Descriptor& folder, const std::string& name) {
  return attribute_at(folder.get(), name);
}

std::optional<unsigned> number_attribute(const std::string& file) {
  const std::string text = attribute(file);
  if (text.empty()) return std::nullopt;
  const auto number = parse_count(text, 0, UINT32_MAX);
  return number ? std::optional(static_cast<unsigned>(*number)) : std::nullopt;
}

std::vector<std::string> names_in(const std::string& folder) {
  std::vector<std::string> names;
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(::opendir(folder.c_str()), ::closedir);
  // NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread has this stream
  while (const dirent* entry = listing ? ::readdir(listing.get()) : nullptr) {
    if (entry->d_name[0] != '.') names.emplace_back(entry->d_name);
  }
  std::ranges::sort(names, [](const std::string& one, const std::string& other) {
    return one.size() == other.size() ? one < other : one.size() < other.size();
  });
  return names;
}

bool is_folder(const std::string& path) {
  struct stat status{};
  return ::stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode);
}

bool is_listed(const std::string& path) {
  struct stat status{};
  return ::lstat(path.c_str(), &status) == 0;
}

std::uint64_t sysfs_inode(const std::string& folder) {
  struct statfs system{};
  struct stat status{};
  const bool is_mounted = ::statfs(folder.c_str(), &system) == 0 && system.f_type == SYSFS_MAGIC;
  return is_mounted && ::stat(folder.c_str(), &status) == 0 ? status.st_ino : 0;
}

std::string link_target(const std::string& link) {
  std::error_code error;
  return std::filesystem::read_symlink(link, error).filename();
}

std::string pci_address_of(const std::string& device) {
  if (const std::string target = link_target(device); is_pci_address(target)) return target;
  std::error_code error;
  const std::string name = std::filesystem::canonical(device, error).filename();
  return is_pci_address(name) ? name : "";
}

std::vector<std::pair<std::string, std::string>> pci_functions_of(const std::string& path) {
  std::vector<std::pair<std::string, std::string>> functions;
  std::error_code error;
  for (auto folder = std::filesystem::canonical(path, error); folder.has_relative_path();
       folder = folder.parent_path()) {
    const std::string name = folder.filename();
    if (is_pci_address(name)) functions.emplace_back(name, folder);
  }
  return functions;
}

}  // namespace fabscope::host
