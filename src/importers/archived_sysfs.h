// The members of an archive, read as a sysfs tree is.
#pragma once

#include "collect/host/sysfs_files.h"
#include "input/member_tree.h"

namespace fabscope::importers {

class ArchivedSysfs final : public host::SysfsFiles {
 public:
  explicit ArchivedSysfs(const input::MemberTree& members) : members_(members) {}

  [[nodiscard]] bool is_folder(const std::string& path) const override { return members_.is_folder(path); }
  [[nodiscard]] bool is_listed(const std::string& path) const override { return members_.has(path); }
  [[nodiscard]] std::string read_part(const std::string& file, std::size_t offset,
                                      std::size_t size) const override {
    const std::string start = members_.start_of(file);
    return start.substr(std::min(offset, start.size()), size);
  }
  [[nodiscard]] std::string real_path(const std::string& path) const override {
    return members_.real_path(path);
  }

 private:
  static_assert(input::MemberTree::kKeptBytes >= kLongestAttribute);

  [[nodiscard]] std::vector<std::string> list(const std::string& folder) const override {
    return members_.names_in(folder);
  }
  [[nodiscard]] std::string read_link(const std::string& link) const override {
    return members_.target_of(link);
  }

  const input::MemberTree& members_;
};

}  // namespace fabscope::importers
