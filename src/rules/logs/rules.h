// The rules about logs, one topic a file.
#pragma once

#include "rules/logs/ending.h"

namespace fabscope::rules {

/// Transfers or collectives of a job that went unanswered. A dead process looks just like a cut cable, so
/// what other evidence shows on the way decides.
struct JobTimeout {
  /// One side of a transfer. It has a host or an address, or neither if the log does not say.
  struct End {
    std::string host, adapter;
    std::optional<Address> address;
  };

  /// What is reported if nothing explains it. Nothing is, if its use is `Use::evidence`.
  Symptom symptom;
  /// From each reporter to its peer. Empty if a collective hung, which any of the job's hosts can cause.
  std::vector<std::array<End, 2>> transfers;
  /// When its cause must have been at work. Nothing if the log has no times.
  std::optional<Period> when;
};

struct LogFindings {
  Symptoms symptoms;
  std::vector<JobTimeout> timeouts;
  /// The `jobs` of symptoms are indexes into these. Each has what its logs alone say.
  std::vector<model::JobVerdict> jobs;
};

LogFindings examine_logs(const Context& context);

namespace logs {

/// The entries of kernels and managers, with a host for each that a file's name or the file itself gives one.
std::vector<Seen> system_entries(const Context& context);
void find_kernel_faults(std::span<const Seen> entries, const Context& context, Symptoms& symptoms);
/// Makes one symptom of links that went down together, and of clients that miss one server.
void join_kernels_faults(Symptoms& symptoms, const Context& context);
void find_manager_faults(std::span<const Seen> entries, const Context& context, Symptoms& symptoms);

/// Adds the job, and its symptoms. `of_programs` are those of the `system` entries that are a
/// `program_fault`.
void examine_job(std::vector<RunInLog> parts, std::span<const Seen> system, std::span<const Seen> of_programs,
                 const Context& context, LogFindings& findings);

/// Nothing unless the entry is a sign of a fault that is not the network's.
std::optional<Symptom> program_fault(const SeenList& proof);
/// The first cause, if it is not the network. `of_kernels` are the entries of its hosts' kernels at its time.
std::optional<Symptom> find_program_fault(const Job& job, const Ending& ending, const SeenList& of_kernels);
/// Any daemon may crash. Without the process's id, only its library can show that it was a job's.
bool may_be_of_job(const Seen& of_kernel);
/// A `job-fault` for a process or host whose end the logs show, but not its cause.
Symptom process_gone(const std::string& host, std::string_view topic, const SeenList& proof,
                     std::string summary);
/// A process that the launcher saw exit before any peer missed it.
std::optional<Symptom> find_early_exit(const Job& job, const Ending& ending);
/// A rank that does not take part, or takes part in something else.
std::optional<Symptom> find_stuck_rank(const Job& job, const Ending& ending);
/// A process that ended without a word, by the connections that its peers saw close.
std::optional<Symptom> find_vanished_process(const Job& job, const Ending& ending);

/// What hosts say of their own adapters and ports.
std::vector<Symptom> find_adapter_events(const Job& job, const Ending& ending, const Context& context);
/// An error in setting RDMA up, or a transfer that failed other than by a time-out.
std::optional<Symptom> find_verbs_error(const Job& job, const Ending& ending);
/// Who stopped answering whom. The symptom is a note if the logs cannot tell that from a dead process.
std::optional<JobTimeout> find_timeouts(const Job& job, const Ending& ending, const Context& context);
/// What makes a job slow, or keeps it from starting, by its start-up lines. The worst comes first.
std::vector<Symptom> find_setup_faults(const Job& job, const Ending& ending);

/// A transfer that was not acknowledged, or a host that could not be reached.
bool is_timeout(const Seen& seen);

}  // namespace logs
}  // namespace fabscope::rules
