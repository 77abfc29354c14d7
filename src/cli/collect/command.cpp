#include <unistd.h>

#include <climits>

#include "base/os/output.h"
#include "base/text/host_list.h"
#include "base/text_file.h"
#include "cli/collect/kernel_log.h"
#include "cli/collect/mlxlink.h"
#include "cli/console.h"
#include "cli/local_host.h"
#include "collect/host/cabling.h"
#include "collect/host/machine.h"
#include "collect/host/snapshot/snapshot.h"

namespace fabscope::cli {
namespace {

constexpr OutputKind kHostSnapshotOutput{"a host's snapshot", [](File file) {
                                           Lines lines(std::move(file));
                                           return host::is_snapshot_line(lines.next().value_or(""));
                                         }};

Result<std::string> parse_host_name(const std::string& name) {
  const bool is_printable =
      std::ranges::all_of(name, [](char letter) { return letter > ' ' && letter <= '~'; });
  if (name.empty() || name.size() > kLongestHostName || !is_printable)
    return fail("a host's name has 1 to {} printable ASCII letters, and no space", kLongestHostName);
  return name;
}

/// Several writers may share a pipe, which keeps only so many bytes of one write together.
Result<> write_whole_lines(const Output& output, const std::vector<std::string>& lines) {
  std::string batch;
  for (const std::string& line : lines) {
    if (batch.size() + line.size() > PIPE_BUF) {
      if (Result<> written = output.write(as_bytes(std::exchange(batch, {}))); !written) return written;
    }
    batch += line;
  }
  return output.write(as_bytes(batch));
}

class Collect final : public Command {
 public:
  [[nodiscard]] Manual manual() const override {
    return {"collect", "Write a snapshot of this host, for 'check' to compare with others",
            "Examples:\n"
            "  srun -N 64 fabscope collect > hosts.jsonl; fabscope check hosts.jsonl\n"
            "  clush -a fabscope collect | fabscope check -\n"
            "  fabscope collect --write good.jsonl        for 'check --local --baseline good.jsonl'\n"
            "  sudo fabscope collect --mlxlink            with ACS, modules and bit error rates\n\n"
            "It needs no privilege and changes nothing. The snapshot says what could not be read."};
  }

  std::vector<Option> options() override {
    return {{"-w,--write", "FILE", "Write the snapshot to this file (default: standard output)", &path_},
            {"--name", "HOST", "The host's name (default: Slurm's name for it, or its short host name)",
             into(name_, parse_host_name)},
            {"--sysfs", "DIR", "Read a saved copy of /sys", &sysfs_},
            {"--mlxlink,--mstlink", "", "Add what mlxlink or mstlink reads of each port; they need root",
             &runs_mlxlink_}};
  }

  int run(Console& /*console*/) override {
    if (sysfs_ && runs_mlxlink_)
      return refuse("--mlxlink asks this machine's adapters, and --sysfs reads a copy");
    const Result<> written = collect();
    if (!written) Console::say(written.error().message);
    return written ? kSuccess : kFailure;
  }

 private:
  [[nodiscard]] Result<model::HostSnapshot> read_snapshot() const {
    std::vector<model::Problem> problems;
    model::HostSnapshot snapshot{
        read_host(sysfs_, {.depth = host::Scope::Depth::transport, .with_setup = true}, problems)};
    model::Host& host = snapshot.host;
    // A tree that is not there, or not whole, would look like a host that has lost its adapters.
    if (sysfs_ && !problems.empty()) return fail("{} {}", problems.front().source, problems.front().text);
    for (const model::Problem& problem : problems)
      host.unread.push_back({"adapters", problem.source + ": " + problem.text});
    if (name_) host.name = name_;
    snapshot.clock = sysfs_ ? model::ClockReading{host.at} : host::read_clock();
    if (sysfs_) return snapshot;
    host::add_cabling(host, host.unread);
    add_kernel_log(snapshot);
    if (runs_mlxlink_) add_mlxlink(snapshot);
    return snapshot;
  }

  [[nodiscard]] Result<> collect() const {
    Result<Output> output = Output::open(path_.value_or("-"), kHostSnapshotOutput);
    if (!output) return fail(output.error());
    const Result<model::HostSnapshot> snapshot = read_snapshot();
    if (!snapshot) return fail(snapshot.error());
    if (Result<> written = write_whole_lines(*output, host::snapshot_lines(*snapshot)); !written)
      return written;
    // Under a launcher, thousands of hosts would say the same. 'check' says it once.
    if (::isatty(STDERR_FILENO) != 0) {
      for (const model::Unread& unread : snapshot->host.unread)
        Console::say(fmt::format("not read: {}: {}", unread.part, unread.reason));
    }
    return output->publish();
  }

  std::optional<std::string> path_;
  std::optional<std::string> name_;
  std::optional<std::string> sysfs_;
  bool runs_mlxlink_ = false;
};

const Registered<Collect> kCollect;

}  // namespace
}  // namespace fabscope::cli
