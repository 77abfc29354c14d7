// Files, folders and links of sysfs, wherever they are kept. Whatever cannot be read is empty.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace fabscope::host {

/// A path below a folder.
inline std::string below(const std::string& folder, std::string_view name) {
  return (folder + '/').append(name);
}

class SysfsFiles {
 public:
  /// Gives the attributes of one folder by name.
  using Folder = std::function<std::string(const std::string& name)>;

  static constexpr std::size_t kLongestAttribute = 256;

  SysfsFiles() = default;
  SysfsFiles(const SysfsFiles&) = delete;
  SysfsFiles& operator=(const SysfsFiles&) = delete;
  virtual ~SysfsFiles() = default;

  /// At most `size` bytes, as they are. An archive keeps only the first `kLongestAttribute` of a file.
  [[nodiscard]] virtual std::string read_part(const std::string& file, std::size_t offset,
                                              std::size_t size) const = 0;
  /// Trimmed.
  [[nodiscard]] std::string attribute(const std::string& file) const;
  /// Decimal, or hexadecimal after "0x".
  [[nodiscard]] std::optional<unsigned> number_attribute(const std::string& file) const;
  /// For a folder of many attributes, whose path through sysfs's links is then followed only once. Null if
  /// there is no such folder.
  [[nodiscard]] virtual Folder open_folder(const std::string& folder) const;

  /// Shortest first, so that mlx5_2 comes before mlx5_10.
  [[nodiscard]] std::vector<std::string> names_in(const std::string& folder) const;
  [[nodiscard]] virtual bool is_folder(const std::string& path) const = 0;
  /// Also true of a link that leads nowhere, as those of a saved tree may.
  [[nodiscard]] virtual bool is_listed(const std::string& path) const = 0;

  /// With no links, "." or ".." in it.
  [[nodiscard]] virtual std::string real_path(const std::string& path) const = 0;
  /// The last name of where the link leads.
  [[nodiscard]] std::string link_target(const std::string& link) const;
  /// Empty unless the link `device` leads to a PCI function.
  [[nodiscard]] std::string pci_address_of(const std::string& device) const;
  /// The PCI functions among the folders that `path` leads through, the last first, each with its folder.
  [[nodiscard]] std::vector<std::pair<std::string, std::string>> pci_functions_of(
      const std::string& path) const;

  /// The kernel's number for a folder of a mounted sysfs, which is new each time that it is made. Zero for a
  /// copy.
  [[nodiscard]] virtual std::uint64_t sysfs_inode(const std::string& /*folder*/) const { return 0; }
  /// Whether a read may wait for a driver. If so, threads that outlive their caller will read the files.
  [[nodiscard]] virtual bool may_block() const { return false; }

 protected:
  static std::string attribute_in(std::string_view start);

 private:
  [[nodiscard]] virtual std::vector<std::string> list(const std::string& folder) const = 0;
  [[nodiscard]] virtual std::string read_link(const std::string& link) const = 0;
};

/// This machine's file system: /sys itself, or a copy in a directory.
const SysfsFiles& mounted_files();

}  // namespace fabscope::host
