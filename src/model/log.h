// What the logs of jobs, kernels and subnet managers say, with repeats folded together.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/address.h"
#include "base/ids.h"
#include "base/time.h"
#include "model/scheduled_job.h"

namespace fabscope::model {

enum class LogWriter : std::uint8_t { job, kernel, manager };

/// What a message means, whoever worded it. Each says which fields of `LogEntry` it may fill.
enum class Sign : std::uint8_t {
  // Who is where, and on which network.
  address,         ///< `peer` is the writer's own address, on the interface `device`; or just its name
  adapters,        ///< `detail` is NCCL's list of them, and `peer` the writer's own address
  own_lid,         ///< `peer`
  rank,            ///< `rank` of `number`, in the communicator `group`
  channel,         ///< `detail` is the network, `group` the direction, and `code` 1 with GPUDirect
  network,         ///< `detail` is the one that NCCL chose
  sockets_chosen,  ///< by the user, if `code` is not 0
  no_device,
  // How a run begins and ends.
  started,
  finished,  ///< the program says that it succeeded, and with a `code` that it has no more to do
  closed,  ///< it shut its communicators down, with a `code` in good order, as it may also do after a failure
  exited,  ///< a launcher's word of a process: the exit `code`, or a signal's `number` or name (`detail`)
  killing,  ///< a launcher ends the processes that are left
  time_limit,
  stopped,  ///< from outside: cancelled or preempted
  // A host's own adapter and its set-up.
  port_down,  ///< `device`
  port_up,
  adapter_failed,
  adapter_missing,   ///< the job goes on without `device`; `detail` is what it has instead
  adapter_unusable,  ///< the job cannot go on
  registration_failed,
  connect_failed,  ///< a queue pair to `peer` could not be set up
  failover,
  // Transfers.
  completion,   ///< with the verbs status `code`, to `peer`, or to the rank `number`
  unreachable,  ///< `peer`, over TCP
  peer_closed,
  communication_error,  ///< one that does not say what failed
  unknown_error,        ///< of a library of the network
  // Collectives.
  watchdog,       ///< the collective `code` of the type `detail` timed out after `number` ms
  progress,       ///< in `group`, `code` collectives were begun and `number` completed
  absent_rank,    ///< the rank `number` did not join
  ras_report,     ///< the start of one
  ras_silent,     ///< `pid` at the address `peer` does not answer
  ras_operation,  ///< some ranks have begun `code` collectives
  // Causes that are not the network, the surest first.
  node_failure,
  gpu_fault,
  host_memory,
  gpu_memory,
  shared_memory,
  mismatch,
  crash,
  exception,  ///< of the type `detail`
  aborted,
  // The kernel's.
  xid,  ///< `code`
  boot,
  driver_start,  ///< for the adapter at `pci`
  shutdown,
  carrier_lost,  ///< with a `code`, of what may be a management port
  carrier_gained,
  module_error,
  overheating,
  adapter_recovered,
  adapter_remark,
  bus_error,    ///< at `pci`, which may be any device
  bus_remark,   ///< likewise
  iommu_fault,  ///< likewise
  send_stall,
  storage_timeout,  ///< to `peer`
  // The subnet manager's. `peer` is a LID, and `detail` a node's description.
  manager_start,
  manager_state,  ///< `detail`
  manager_error,
  subnet_up,
  trap,       ///< `code`, about the port `number`
  node_guid,  ///< of that LID
  port_removed,
  port_added,
  link_state,  ///< the port `number` of a switch is now `group`
  duplicate_guid,
  query_timeout,
  // For the reader alone.
  more,               ///< a further line of the same writer's last message
  ignored_exception,  ///< the same writer's next exception ends nothing
  harmless,
};

/// One place in a log.
struct LogMoment {
  std::uint64_t line = 0;
  std::optional<Time> at;
  /// The kernel's own clock.
  std::optional<Duration> uptime;
  /// The line has no zone, or no year. Until all logs are read, `at` is then as if in UTC, or in the year
  /// 2000.
  bool is_local = false;
  bool lacks_year = false;
};

/// All the lines of one run that say the same of the same writer.
struct LogEntry {
  /// The newest of so many are kept.
  static constexpr std::size_t kMaxRepeats = 200;

  [[nodiscard]] const LogMoment& last() const { return repeats.empty() ? first : repeats.back(); }

  Sign sign = Sign::harmless;
  LogWriter writer = LogWriter::job;
  /// Completes "the process ..." or "the adapter ...", where the sign alone says too little.
  std::string_view words;
  /// The part of the first line that matched.
  std::string quote;

  // Whom it is about, which is its writer unless a launcher speaks.
  std::string host;
  std::optional<std::uint32_t> pid;
  /// The launcher's label of the output, which may stand for all the ranks of a host.
  std::optional<std::uint32_t> task;
  std::optional<std::uint32_t> rank;

  std::string device;
  std::string pci;
  /// A name, or what `Address::parse` takes.
  std::string peer;
  std::string detail;
  std::string group;
  Guid guid;
  std::optional<std::int64_t> code;
  std::optional<std::int64_t> number;

  std::uint64_t count = 1;
  LogMoment first;
  std::vector<LogMoment> repeats;
};

/// A process that has named itself.
struct LogProcess {
  std::string host;
  std::uint32_t pid = 0;
  std::optional<std::uint32_t> task;
  /// In the largest of its communicators, which has `ranks`.
  std::optional<std::uint32_t> rank;
  std::uint32_t ranks = 0;
  bool has_smaller_groups = false;
  /// The first few ranks on other hosts that it has channels to, and NCCL's numbers of the adapters used.
  std::vector<std::uint32_t> peer_ranks, adapters;
  std::uint64_t lines = 0;
};

/// One start of a program, as far as a log tells them apart.
struct LogRun {
  std::vector<LogEntry> entries;
  std::vector<LogProcess> processes;
  /// Slurm's.
  std::string job_id;
  std::uint64_t last_line = 0;
};

struct Log {
  std::string source;
  /// Of jobs. Empty if it holds no message of one.
  std::vector<LogRun> runs;
  /// Of kernels and subnet managers.
  std::vector<LogEntry> system;
  /// Who wrote it, by the look of its lines, whether or not any message is known.
  std::optional<LogWriter> form;
  LogMoment first_line, last_line;
  /// It is no file, but the scheduler's word of how the job ended.
  bool is_of_scheduler = false;
};

Log log_of(const ScheduledJob& job);

/// Either end may be open.
struct TimeRange {
  std::optional<Time> since, until;
};

/// The hosts that the jobs' logs name, sorted.
std::vector<std::string> hosts_of_jobs(std::span<const Log> logs);

/// From the jobs' first time stamp to their last, with some more around their errors. Open if they have none.
TimeRange time_of_jobs(std::span<const Log> logs);

/// A host's own address in an entry that gives one.
std::optional<Address> own_address_in(const LogEntry& entry);

}  // namespace fabscope::model
