#include "collect/host/sysfs_files.h"

#include <algorithm>
#include <filesystem>

#include "base/text/parse.h"
#include "base/text/text.h"

namespace fabscope::host {
namespace {

bool is_pci_address(const std::string& name) {
  return std::ranges::count(name, ':') == 2 && name.rfind('.') == name.size() - 2 &&
         name.find_first_not_of("0123456789abcdef:.") == std::string::npos;
}

std::string last_name_of(const std::string& path) { return path.substr(path.rfind('/') + 1); }

}  // namespace

/// sysfs gives every file the size of a page, and tar pads its copy to that size with zeros.
std::string SysfsFiles::attribute_in(std::string_view start) {
  return std::string(trimmed(start.substr(0, start.find('\0'))));
}

std::string SysfsFiles::attribute(const std::string& file) const {
  return attribute_in(read_part(file, 0, kLongestAttribute));
}

std::optional<unsigned> SysfsFiles::number_attribute(const std::string& file) const {
  const std::string text = attribute(file);
  if (text.empty()) return std::nullopt;
  const auto number = parse_count(text, 0, UINT32_MAX);
  return number ? std::optional(static_cast<unsigned>(*number)) : std::nullopt;
}

SysfsFiles::Folder SysfsFiles::open_folder(const std::string& folder) const {
  if (!is_folder(folder)) return nullptr;
  return [this, path = real_path(folder)](const std::string& name) { return attribute(below(path, name)); };
}

std::vector<std::string> SysfsFiles::names_in(const std::string& folder) const {
  std::vector<std::string> names = list(folder);
  std::erase_if(names, [](const std::string& name) { return name.starts_with('.'); });
  std::ranges::sort(names, {}, device_order);
  return names;
}

std::string SysfsFiles::link_target(const std::string& link) const { return last_name_of(read_link(link)); }

std::string SysfsFiles::pci_address_of(const std::string& device) const {
  if (const std::string target = link_target(device); is_pci_address(target)) return target;
  const std::string name = last_name_of(real_path(device));
  return is_pci_address(name) ? name : "";
}

std::vector<std::pair<std::string, std::string>> SysfsFiles::pci_functions_of(const std::string& path) const {
  std::vector<std::pair<std::string, std::string>> functions;
  for (std::filesystem::path folder = real_path(path); folder.has_relative_path();
       folder = folder.parent_path()) {
    const std::string name = folder.filename();
    if (is_pci_address(name)) functions.emplace_back(name, folder);
  }
  return functions;
}

}  // namespace fabscope::host
