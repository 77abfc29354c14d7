// A saved copy of one host's /sys.
#include "collect/host/sysfs.h"
#include "importers/archived_sysfs.h"
#include "importers/imported.h"
#include "importers/table.h"

namespace fabscope::importers {
namespace {

void read_sysfs_tree(const std::string& path, const input::MemberTree* archive, Sink& sink) {
  const host::Scope scope{host::Scope::Depth::adapters, sink.request.devices, true};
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
