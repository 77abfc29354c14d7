#include "cli/local_host.h"

#include <unistd.h>

#include "evidence/naming.h"
#include "host/state_file.h"
#include "host/sysfs.h"

namespace fabscope::cli {
namespace {

Result<> exchange_state(evidence::Host& host, const std::string& path) {
  if (path == "-") return fail("--state takes a file");
  if (::access(path.c_str(), F_OK) == 0) {
    Result<File> file = File::open(path);
    if (!file) return fail(file.error());
    Lines lines(std::move(*file));
    auto earlier = host::read_state(lines);
    if (!earlier) return fail(earlier.error());
    host.earlier = std::move(*earlier);
  }
  // A restart zeroes the counters. What each port could do still holds.
  if (host.earlier && (host.earlier->boot_id != host.boot_id || host.earlier->at >= host.at)) {
    for (auto& [name, port] : host.earlier->ports) port.counters.clear();
  }
  return replace_file(path, [&](const File& file) { return file.write(as_bytes(host::state_text(host))); });
}

}  // namespace

evidence::Host examine_host(const std::optional<std::string>& sysfs, const std::optional<std::string>& state,
                            std::vector<evidence::Problem>& problems) {
  evidence::Host host = sysfs ? host::read_saved_tree(*sysfs, problems) : host::read_this_machine(problems);
  for (const evidence::HostAdapter& adapter : host.adapters) {
    if (!host.name) host.name = evidence::host_in(adapter.description);
  }
  if (state) {
    if (const Result<> exchanged = exchange_state(host, *state); !exchanged)
      problems.push_back({*state, exchanged.error().message});
  }
  return host;
}

}  // namespace fabscope::cli
