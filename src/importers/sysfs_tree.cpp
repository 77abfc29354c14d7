// A saved copy of one host's /sys.
#include "collect/host/sysfs.h"
#include "importers/imported.h"
#include "importers/table.h"

namespace fabscope::importers {
namespace {

class ArchivedSysfs final : public host::SysfsFiles {
 public:
  explicit ArchivedSysfs(const input::MemberTree& members) : members_(members) {}

  [[nodiscard]] bool is_folder(const std::string& path) const override { return members_.is_folder(path); }
  [[nodiscard]] bool is_listed(const std::string& path) const override { return members_.has(path); }

 private:
  static_assert(input::MemberTree::kKeptBytes >= kLongestAttribute);

  [[nodiscard]] std::string read_start(const std::string& file) const override {
    return members_.start_of(file);
  }
  [[nodiscard]] std::vector<std::string> list(const std::string& folder) const override {
    return members_.names_in(folder);
  }
  [[nodiscard]] std::string read_link(const std::string& link) const override {
    return members_.target_of(link);
  }
  [[nodiscard]] std::string real_path(const std::string& path) const override {
    return members_.real_path(path);
  }

  const input::MemberTree& members_;
};

void read_sysfs_tree(const std::string& path, const input::MemberTree* archive, Sink& sink) {
  const host::Scope scope{host::Scope::Depth::adapters, sink.request.devices};
  model::Host read = archive != nullptr
                         ? host::read_saved_tree(path, sink.problems, scope, ArchivedSysfs(*archive))
                         : host::read_saved_tree(path, sink.problems, scope);
  sink.add([host = std::move(read)](Imported& imported) mutable {
    imported.evidence.hosts.push_back(std::move(host));
  });
}

}  // namespace

const Importer kSysfsTree{.name = "a saved sysfs tree",
                          .kind = Kind::host,
                          .directory_mark = "class/infiniband",
                          .read_directory = read_sysfs_tree};

}  // namespace fabscope::importers
