// Files, folders and links of sysfs. Whatever cannot be read is empty.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/os/descriptor.h"

namespace fabscope::host {

/// A path below a folder.
inline std::string below(const std::string& folder, std::string_view name) {
  return (folder + '/').append(name);
}

/// Trimmed.
std::string attribute(const std::string& file);

/// For a folder of many attributes, whose path through sysfs's links is then followed only once.
Descriptor open_folder(const std::string& folder);
std::string attribute(const Descriptor& folder, const std::string& name);

/// Decimal, or hexadecimal after "0x".
std::optional<unsigned> number_attribute(const std::string& file);

/// Shortest first, so that mlx5_2 comes before mlx5_10.
std::vector<std::string> names_in(const std::string& folder);

bool is_folder(const std::string& path);

/// Also true of a link that leads nowhere, as those of a saved tree may.
bool is_listed(const std::string& path);

/// The kernel's number for a folder of a mounted sysfs, which is new each time that it is made. Zero for a
/// copy.
std::uint64_t sysfs_inode(const std::string& folder);

/// The last name of where the link leads.
std::string link_target(const std::string& link);

/// Empty unless the link `device` leads to a PCI function.
std::string pci_address_of(const std::string& device);

/// The PCI functions among the folders that `path` leads through, the last first, each with its folder.
std::vector<std::pair<std::string, std::string>> pci_functions_of(const std::string& path);

}  // namespace fabscope::host
