// One run of one job, from all the files that hold a part of it, with its maps of who is where.
#pragma once

#include "rules/logs/seen.h"

namespace fabscope::rules::logs {

struct RunInLog {
  const model::Log* log = nullptr;
  const model::LogRun* run = nullptr;
};

/// A file's name without what tells output from errors: "run7." from "run7.err.gz", and "3/" from
/// "3/stderr.log".
std::string stem_of(std::string name);

/// Sorts the runs of all logs into jobs, in the order of their files and lines.
std::vector<std::vector<RunInLog>> runs_by_job(const model::Evidence& evidence);

class Job {
 public:
  Job(std::vector<RunInLog> of, const model::Inventory& inventory);

  [[nodiscard]] SeenList with(std::initializer_list<Sign> signs) const { return with_sign(seen, signs); }
  /// The host that has that address or goes by that name. Empty if it is not known.
  [[nodiscard]] std::string host_at(const std::string& peer) const;
  [[nodiscard]] std::string host_of_rank(std::int64_t rank) const;
  /// Null if its writer has not named itself.
  [[nodiscard]] const model::LogProcess* process_of(const Seen& entry) const;
  /// The entry's own, or else the one adapter that its writer's channels use. Empty if neither is known.
  [[nodiscard]] std::string adapter_of(const Seen& entry) const;
  /// The one that it names, or else those that its writer has channels to. Each is a host's name if that is
  /// known, and else an address.
  [[nodiscard]] std::set<std::string> peers_of(const Seen& entry) const;
  /// The logs say where each rank ran.
  [[nodiscard]] bool has_all_ranks() const { return ranks > 0 && by_rank_.size() >= ranks; }
  [[nodiscard]] std::uint64_t last_line_of(const model::Log* log) const { return last_lines_.at(log); }

  std::vector<RunInLog> parts;
  /// By file, and then by line.
  std::vector<Seen> seen;
  /// All that the logs name, and those whose processes' own output they hold.
  std::set<std::string> hosts, heard_hosts;
  /// 0 if the logs do not say.
  std::uint32_t ranks = 0;
  /// Slurm's.
  std::string id;

 private:
  template <typename Key>
  using HostMap = std::map<Key, std::string>;

  void learn_from(const model::LogProcess& process);
  void learn_from(const model::LogEntry& entry);
  [[nodiscard]] std::string host_of(const model::LogEntry& entry) const;

  const model::Inventory* inventory_;
  /// An empty name stands for a key that several hosts have.
  HostMap<std::int64_t> by_rank_, by_task_, by_pid_;
  HostMap<Address> by_address_;
  HostMap<std::string> by_plain_name_;
  std::map<std::pair<std::string_view, std::uint32_t>, const model::LogProcess*> processes_;
  std::map<std::string_view, std::string_view> adapter_lists_;
  std::map<const model::Log*, std::uint64_t> last_lines_;
};

/// "mlx5_0:1" and "mlx5_1:1" from NCCL's "[0]mlx5_0:1/IB [1]mlx5_1:1/IB [RO]".
std::vector<std::string> adapters_in(std::string_view list);

/// The number of the signal that ended the process, by a launcher's or a handler's word. 0 if none did.
int signal_of(const model::LogEntry& entry);

}  // namespace fabscope::rules::logs
