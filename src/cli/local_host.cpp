#include "cli/local_host.h"

#include <unistd.h>

#include "base/output.h"
#include "evidence/naming.h"
#include "host/state_file.h"
#include "host/sysfs.h"

namespace fabscope::cli {
namespace {

constexpr OutputKind kStateOutput{
    "a host's state", [](File file) {
      Lines lines(std::move(file));  // NOLINT(misc-const-correctness): `read_state` changes it
      return host::read_state(lines).has_value();
    }};

Result<> read_earlier_state(evidence::Host& host, const std::string& path) {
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
  return {};
}

}  // namespace

evidence::Host examine_host(const std::optional<std::string>& sysfs, const std::optional<std::string>& state,
                            std::vector<evidence::Problem>& problems) {
  evidence::Host host = sysfs ? host::read_saved_tree(*sysfs, problems) : host::read_this_machine(problems);
  for (const evidence::HostAdapter& adapter : host.adapters) {
    if (!host.name) host.name = evidence::host_in(adapter.description);
  }
  if (!state) return host;
  if (const Result<> read = read_earlier_state(host, *state); !read) {
    problems.push_back({*state, read.error().message});
  } else if (const Result<> written = write_output(*state, kStateOutput, host::state_text(host)); !written) {
    problems.push_back({"--state", written.error().message});
  }
  return host;
}

void LocalHostOptions::add_to(std::vector<Option>& options) {
  options.insert(
      options.end(),
      {{"--local", "", "Check this machine's adapters, and send nothing", &local_},
       {"--sysfs", "DIR", "As --local, from a saved copy of /sys", &sysfs_},
       {"--state", "FILE", "With --local, compare counters with the last run's, and keep these for the next",
        &state_}});
}

Result<> LocalHostOptions::check_usage() const {
  if (state_ && !is_chosen()) return fail("--state goes with --local");
  return {};
}

evidence::Host LocalHostOptions::examine(const LiveOptions& /*live*/,
                                         std::vector<evidence::Problem>& problems) const {
  return examine_host(sysfs_, state_, problems);
}

}  // namespace fabscope::cli
