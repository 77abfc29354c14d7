#include "cli/local_host.h"

#include <unistd.h>

#include "base/os/output.h"
#include "collect/host/machine.h"
#include "collect/host/state_file.h"
#include "collect/host/state_lock.h"
#include "model/host_memory.h"

namespace fabscope::cli {
namespace {

constexpr OutputKind kStateOutput{
    "a host's state", [](File file) {
      Lines lines(std::move(file));  // NOLINT(misc-const-correctness): `read_state` changes it
      return host::read_state(lines).has_value();
    }};

Result<std::optional<host::State>> read_earlier_state(const std::string& path) {
  if (path == "-") return fail("--state takes a file");
  if (::access(path.c_str(), F_OK) != 0) return std::nullopt;
  Result<File> file = File::open(path);
  if (!file) return fail(file.error());
  Lines lines(std::move(*file));
  return host::read_state(lines);
}

/// Gives `host` what the file remembers, and leaves this reading there.
void remember(model::Host& host, const std::string& path, std::vector<model::Problem>& problems) {
  const model::ClockReading now = host::read_clock();
  auto earlier = read_earlier_state(path);
  if (!earlier) return problems.push_back({path, earlier.error().message});
  const bool is_first = !earlier->has_value();
  host::State state = std::move(*earlier).value_or(host::State{});
  state.advance_to(now);
  learn_ports(state.memory, host);
  learn_counters(state.memory, host);
  if (const Result<> written = write_output(path, kStateOutput, host::state_text(state)); !written)
    problems.push_back({"--state", written.error().message});
  if (!is_first) give_memory(host, std::move(state.memory));
}

}  // namespace

model::Host read_host(const std::optional<std::string>& sysfs, const host::Scope& scope,
                      std::vector<model::Problem>& problems) {
  return sysfs ? host::read_saved_tree(*sysfs, problems, scope) : host::read_this_machine(problems, scope);
}

void LocalHostOptions::add_to(std::vector<Option>& options) {
  options.insert(
      options.end(),
      {{"--local", "", "Check this machine's adapters, and send nothing", &local_},
       {"--sysfs", "DIR", "As --local, from a saved copy of /sys", &sysfs_},
       {"--state", "FILE", "With --local, remember the ports and their counters from run to run", &state_}});
}

Result<> LocalHostOptions::check_usage() const {
  if (state_ && !is_chosen()) return fail("--state goes with --local");
  return {};
}

model::Host LocalHostOptions::examine(const LiveOptions& live, std::vector<model::Problem>& problems) const {
  using Depth = host::Scope::Depth;
  if (!state_) return read_host(sysfs_, {Depth::adapters, live.devices, true}, problems);
  // The host is read under the lock too: an older one after a newer would look like a reset of the counters.
  const Result<Descriptor> turn = host::lock_state(*state_);
  if (!turn) problems.push_back({*state_, turn.error().message, false});
  model::Host host = read_host(sysfs_, {Depth::transport, live.devices, true}, problems);
  // A tree that was not found says nothing of the host's ports.
  if (host.at != Time()) remember(host, *state_, problems);
  return host;
}

}  // namespace fabscope::cli
