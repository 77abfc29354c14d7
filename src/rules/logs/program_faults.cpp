// First causes that are not the network: memory, GPUs, exceptions, signals, dead hosts.
#include <csignal>
#include <cstring>

#include "base/text/host_list.h"
#include "rules/logs/rules.h"

namespace fabscope::rules::logs {
namespace {

struct Wording {
  std::string_view topic;
  /// After "rank 3 on gpu7".
  std::string text;
  std::string_view action;
};

/// NVIDIA's numbers for what the hardware or its firmware did, and for what a program did.
constexpr auto kXidsOfHardware =
    std::to_array<std::int64_t>({48, 62, 64, 74, 79, 94, 95, 119, 120, 137, 140, 143, 144, 145, 149});
constexpr auto kXidsOfPrograms = std::to_array<std::int64_t>({13, 31, 43});

/// The sign that it amounts to. `Sign::harmless` if it is no such cause.
Sign cause_in(const Seen& seen) {
  if (seen->sign == Sign::xid) {
    if (std::ranges::count(kXidsOfHardware, seen->code) > 0) return Sign::gpu_fault;
    return std::ranges::count(kXidsOfPrograms, seen->code) > 0 ? Sign::crash : Sign::harmless;
  }
  if (seen->sign == Sign::stopped) return Sign::stopped;
  if (seen->sign != Sign::exited && (seen->sign != Sign::crash || !seen->words.empty()))
    return seen->sign >= Sign::node_failure && seen->sign <= Sign::aborted ? seen->sign : Sign::harmless;
  switch (signal_of(*seen.entry)) {
    case SIGSEGV:
    case SIGBUS:
    case SIGILL:
    case SIGFPE: return Sign::crash;
    case SIGKILL: return Sign::exited;
    // Libraries abort after any error, and launchers send the other signals.
    default: return Sign::harmless;
  }
}

/// Python's is all that stands before the colon.
std::string type_of_exception(const Seen& seen) {
  return seen->quote.starts_with("terminate called") ? seen->detail
                                                     : seen->quote.substr(0, seen->quote.find(':'));
}

Wording wording_of(const Seen& seen) {
  const auto words_or = [&](std::string text) {
    return seen->words.empty() ? std::move(text) : std::string(seen->words);
  };
  constexpr std::string_view kDebug = "Debug the program, starting from that line.";
  const std::string xid = seen->sign == Sign::xid ? fmt::format(" (Xid {})", seen->code.value_or(0)) : "";
  switch (cause_in(seen)) {
    case Sign::node_failure:
      return {"node-failure", "failed or stopped answering as a whole",
              "Read its console and its kernel's log, and the scheduler's log."};
    case Sign::gpu_fault:
      return {"gpu-fault",
              fmt::format("had a fault in {}{}", seen->pci.empty() ? "a GPU" : "the GPU " + seen->pci, xid),
              "Look for Xid in the kernel's log there, and reset or test the GPU before the next job."};
    case Sign::host_memory:
      return {"host-memory", "ran out of memory", "Ask for more memory, or make the program use less."};
    case Sign::gpu_memory:
      return {"gpu-memory", "ran out of GPU memory",
              "Make the batch or the model's share of each GPU smaller."};
    case Sign::shared_memory:
      return {
          "shared-memory", "could not use shared memory",
          "Check that /dev/shm is large enough, and that nothing clears it under a running job, as systemd's "
          "RemoveIPC does."};
    case Sign::mismatch:
      return {"mismatch", "called another collective than its peers, or with another size",
              "Make all ranks call the same collectives in the same order."};
    case Sign::crash:
      if (!xid.empty()) return {"crash", "had an error in a GPU kernel" + xid, kDebug};
      return {
          "crash",
          words_or(fmt::format("crashed with SIG{}", ::sigabbrev_np(std::max(signal_of(*seen.entry), 1)))),
          kDebug};
    case Sign::exception: return {"exception", words_or("raised " + type_of_exception(seen)), kDebug};
    case Sign::aborted: return {"abort", "called MPI_Abort", "Read what the program printed before that."};
    case Sign::stopped: return {"stopped", std::string(seen->words), "Nothing, unless that was not meant."};
    default:
      return {"killed", "was killed with SIGKILL",
              "Look for the out-of-memory killer in the kernel's log there."};
  }
}

bool is_same_process(const Seen& one, const Seen& other) {
  if (one->pid && other->pid) return one->pid == other->pid && one.host == other.host;
  return one->rank && one->rank == other->rank;
}

/// By Slurm's own list, or the host of a daemon that mpirun lost.
std::vector<std::string> lost_hosts(const Job& job, const SeenList& failures) {
  std::set<std::string> hosts;
  for (const Seen* seen : failures) {
    hosts.insert(seen->host);
    for (const std::string& name : expand_host_list(seen->entry->peer).value_or(std::vector<std::string>()))
      hosts.insert(job.host_at(name));
  }
  hosts.erase("");
  return {hosts.begin(), hosts.end()};
}

/// What may have come before a fault, and so have caused it.
class EarlierTrouble {
 public:
  EarlierTrouble(const Job& job, const Ending& ending)
      : first_exit_(earliest(ending.with({Sign::exited}))),
        first_watchdog_(earliest(ending.with({Sign::watchdog}))),
        first_stop_(earliest(ending.with({Sign::time_limit, Sign::stopped}))),
        first_killing_(earliest(ending.with({Sign::killing}))) {
    SeenList of_network =
        ending.with({Sign::adapter_failed, Sign::adapter_missing, Sign::adapter_unusable,
                     Sign::registration_failed, Sign::connect_failed, Sign::completion, Sign::unreachable});
    for (const Seen* seen : of_network) {
      reporters_.insert(seen->host);
      if (seen->entry->sign >= Sign::completion) accused_.merge(job.peers_of(*seen));
    }
    if (!of_network.empty() || first_watchdog_ != nullptr || !ending.with({Sign::node_failure}).empty()) {
      for (const Seen* seen : job.with({Sign::port_down})) {
        of_network.push_back(seen);
        reporters_.insert(seen->host);
      }
    }
    first_of_network_ = earliest(of_network);
    for (const Seen* seen : ending.with({Sign::watchdog})) waiting_ranks_.insert(seen->entry->rank);
    have_all_waited_ = job.ranks > 0 && waiting_ranks_.size() >= job.ranks;
    // A launcher that runs over the fabric loses a host that is only cut off.
    const std::vector<std::string> lost = lost_hosts(job, ending.with({Sign::node_failure}));
    was_lost_host_alive_ = !lost.empty() && std::ranges::all_of(lost, [&](const std::string& host) {
      return reporters_.contains(host);
    });
    for (const Seen* seen : ending.errors) {
      const Sign sign = seen->entry->sign;
      if (sign < Sign::adapter_failed || sign > Sign::watchdog) continue;
      if (seen->entry->pid) by_process_.try_emplace({seen->host, *seen->entry->pid}, seen);
      if (seen->entry->rank) by_process_.try_emplace({"", *seen->entry->rank}, seen);
      if (sign >= Sign::communication_error) wrappers_.emplace(seen->log, seen->entry->first.line);
    }
  }

  [[nodiscard]] bool explains(const Seen& fault) const {
    const Sign cause = cause_in(fault);
    const auto is_after = [&](const Seen* other) { return other != nullptr && is_earlier(*other, fault); };
    if (cause == Sign::node_failure) return is_after(first_stop_) || was_lost_host_alive_;
    if (was_survived(fault)) return true;
    // Slurm says this when the step is over, and a kernel's clock is not the job's.
    const bool is_said_late = cause == Sign::host_memory || fault->writer == model::LogWriter::kernel;
    if (is_wrapper(fault) || (!is_said_late && (is_after(own_first_error(fault)) || is_after(first_stop_))))
      return true;
    const bool is_accused = accused_.contains(fault.host) && !reporters_.contains(fault.host);
    if (cause == Sign::exited && !is_accused && (is_after(first_watchdog_) || is_after_others_end(fault)))
      return true;
    if (first_of_network_ != nullptr && !is_earlier(fault, *first_of_network_))
      return !is_accused && (reporters_.contains(fault.host) || accuses_another_host() ||
                             (fault.host.empty() && !is_said_late));
    // The output of a rank that never timed out may only have been held in a buffer.
    const bool may_be_buffered = fault->rank && !fault->first.at && cause != Sign::crash;
    return is_after(first_watchdog_) && !is_said_late && !may_be_buffered;
  }

  /// The one host that others got no answer from, if there is one such.
  [[nodiscard]] std::vector<std::string> silent_peer() const {
    if (accused_.size() != 1 || !accuses_another_host() || reporters_.contains(*accused_.begin())) return {};
    return {*accused_.begin()};
  }

 private:
  [[nodiscard]] const Seen* own_first_error(const Seen& fault) const {
    auto found = by_process_.find({fault.host, fault->pid.value_or(0)});
    if (!fault->pid || found == by_process_.end())
      found = fault->rank ? by_process_.find({"", fault->rank.value_or(0)}) : by_process_.end();
    return found == by_process_.end() ? nullptr : found->second;
  }

  /// A process that died cannot have gone on, and its peers miss no host but its own.
  [[nodiscard]] bool was_survived(const Seen& fault) const {
    constexpr std::uint64_t kLinesOfDying = 100;
    const Seen* later = own_first_error(fault);
    const bool is_missed = accused_.contains(fault.host);
    if (fault->writer == model::LogWriter::kernel)
      return reporters_.contains(fault.host) && cause_in(fault) != Sign::gpu_fault;
    // A rank that timed out in a collective had gone on to it. A GPU kernel that gives up waiting traps.
    const bool can_be_caught = cause_in(fault) == Sign::exception || cause_in(fault) == Sign::gpu_memory;
    if (can_be_caught && (fault->rank ? waiting_ranks_.contains(fault->rank) : have_all_waited_)) return true;
    if (waiting_ranks_.contains(std::nullopt) && contains(fault->quote, "unspecified launch")) return true;
    if (later != nullptr && later->log == fault.log && is_timeout(*later) &&
        later->entry->first.line > fault->last().line + kLinesOfDying && cause_in(fault) == Sign::exception)
      return true;
    if (first_of_network_ == nullptr) return false;
    if (!fault.host.empty() && !is_missed && accuses_another_host()) return true;
    // Every host that is accused was alive to accuse, or a host says that its own port failed.
    const bool is_all_alive = !accused_.empty() && std::ranges::includes(reporters_, accused_);
    const Sign first = first_of_network_->entry->sign;
    return (is_all_alive || first == Sign::port_down || first == Sign::adapter_failed) &&
           cause_in(fault) != Sign::gpu_fault && cause_in(fault) != Sign::exited &&
           (fault.log != first_of_network_->log || is_all_alive || fault.host != first_of_network_->host ||
            first_of_network_->entry->first.line > fault->last().line + kLinesOfDying);
  }

  /// C++ names the type of an exception on one line, and gives its text on the next.
  [[nodiscard]] bool is_wrapper(const Seen& fault) const {
    if (fault->sign != Sign::exception || !fault->quote.starts_with("terminate called")) return false;
    const auto next = wrappers_.lower_bound({fault.log, fault->first.line});
    return fault->detail.starts_with("c10::Dist") || fault->detail.starts_with("gloo::") ||
           (next != wrappers_.end() && next->first == fault.log && next->second <= fault->first.line + 3);
  }

  /// A launcher kills the rest once one process has ended. torchrun says so before it says why.
  [[nodiscard]] bool is_after_others_end(const Seen& fault) const {
    if (first_exit_ != nullptr && signal_of(*first_exit_->entry) != SIGKILL &&
        is_earlier(*first_exit_, fault))
      return true;
    return first_killing_ != nullptr && contains(first_killing_->entry->quote, "CANCELLED") &&
           is_earlier(*first_killing_, fault);
  }

  [[nodiscard]] bool accuses_another_host() const {
    return std::ranges::any_of(accused_, [](const std::string& peer) { return !Address::parse(peer); });
  }

  const Seen* first_exit_;
  const Seen* first_watchdog_;
  const Seen* first_stop_;
  const Seen* first_killing_;
  const Seen* first_of_network_ = nullptr;
  bool was_lost_host_alive_ = false;
  std::set<std::optional<std::uint32_t>> waiting_ranks_;
  bool have_all_waited_ = false;
  std::set<std::string> reporters_, accused_;
  /// By host and process id, or by no host and rank.
  std::map<std::pair<std::string, std::uint32_t>, const Seen*> by_process_;
  std::set<std::pair<const model::Log*, std::uint64_t>> wrappers_;
};

/// The earliest, unless a surer one is the same event or is only ever reported late.
const Seen* first_cause_among(const SeenList& faults) {
  constexpr std::uint64_t kLinesOfOneEvent = 10;
  SeenList said_by_program;
  std::ranges::copy_if(faults, std::back_inserter(said_by_program), [](const Seen* seen) {
    return cause_in(*seen) >= Sign::node_failure && cause_in(*seen) != Sign::aborted;
  });
  const Seen* first = earliest(said_by_program.empty() ? faults : said_by_program);
  const Seen* best = first;
  for (const Seen* other : said_by_program) {
    const bool is_same_event =
        is_same_process(*first, *other) ||
        (other->log == first->log && other->entry->first.line <= first->entry->first.line + kLinesOfOneEvent);
    const bool is_from_outside = other->entry->writer == model::LogWriter::kernel ||
                                 other->entry->sign == Sign::node_failure ||
                                 other->entry->sign == Sign::host_memory;
    if (cause_in(*other) < cause_in(*best) && (is_same_event || is_from_outside)) best = other;
  }
  return best;
}

/// Where the failing processes have no prefix, the launcher may still name just one host for such an end.
std::vector<std::string> hosts_by_launcher(const Job& job, const Ending& ending, const Seen& fault) {
  SeenList exits = ending.with({Sign::exited});
  std::erase_if(exits, [&](const Seen* exit) {
    const int signal = signal_of(*exit->entry);
    return signal == SIGTERM || (signal == SIGKILL) != (cause_in(fault) == Sign::host_memory) ||
           (fault->rank && exit->entry->rank && fault->rank != exit->entry->rank);
  });
  const Seen* victim =
      earliest(ending.with({Sign::peer_closed, Sign::completion, Sign::watchdog, Sign::communication_error}));
  if (victim != nullptr && job.hosts.size() > 1)
    std::erase_if(exits, [&](const Seen* exit) { return !is_earlier(*exit, *victim); });
  const std::vector<std::string> hosts = hosts_of(exits);
  return hosts.size() == 1 ? hosts : std::vector<std::string>();
}

Symptom fault_on(std::vector<std::string> hosts, const SeenList& proof) {
  const Seen& first = *proof.front();
  const Wording wording = wording_of(first);
  const Sign cause = cause_in(first);
  Symptom symptom = log_symptom(Kind::job_fault, Fault::other, Severity::info,
                                cause == Sign::exited ? Certainty::likely : Certainty::confirmed,
                                fmt::format("{}/{}", subject_of(hosts), wording.topic), proof);
  const bool is_one_rank = first->rank && std::ranges::all_of(proof, [&](const Seen* seen) {
                             return seen->entry->rank.value_or(*first->rank) == first->rank;
                           });
  std::string who = is_one_rank ? fmt::format("Rank {}", first->rank.value_or(0)) : "A process";
  if (!hosts.empty()) who += fmt::format(" on {}{}", hosts.size() > 1 ? "each of " : "", hosts_text(hosts));
  if (cause == Sign::node_failure ||
      (first->writer == model::LogWriter::kernel && cause <= Sign::host_memory))
    who =
        hosts_text(hosts, first->writer == model::LogWriter::kernel ? "This host" : "One of the job's hosts");
  if (cause == Sign::stopped) who = "The job";
  symptom.summary = fmt::format("{} {}", who, wording.text);
  symptom.action = fmt::format("{} The network is not the cause.", wording.action);
  symptom.hosts = std::move(hosts);
  return symptom;
}

}  // namespace

std::optional<Symptom> program_fault(const SeenList& proof) {
  if (cause_in(*proof.at(0)) == Sign::harmless) return std::nullopt;
  return fault_on(hosts_of(proof), proof);
}

std::optional<Symptom> find_program_fault(const Job& job, const Ending& ending, const SeenList& of_kernels) {
  const EarlierTrouble trouble(job, ending);
  SeenList faults = ending.errors;
  faults.insert(faults.end(), of_kernels.begin(), of_kernels.end());
  std::erase_if(
      faults, [&](const Seen* seen) { return cause_in(*seen) == Sign::harmless || trouble.explains(*seen); });
  if (faults.empty()) return std::nullopt;
  const Seen& first = *first_cause_among(faults);

  SeenList proof{&first};
  std::ranges::copy_if(faults, std::back_inserter(proof), [&](const Seen* seen) {
    return seen != &first && cause_in(*seen) == cause_in(first) &&
           (first->sign != Sign::exception ||
            std::tie(first->detail, first->group) == std::tie(seen->entry->detail, seen->entry->group));
  });
  std::vector<std::string> hosts =
      first->sign == Sign::stopped ? std::vector<std::string>() : hosts_of(proof);
  if (first->sign == Sign::node_failure) hosts = lost_hosts(job, proof);
  if (hosts.empty() && cause_in(first) > Sign::node_failure) hosts = hosts_by_launcher(job, ending, first);
  if (hosts.empty() && cause_in(first) != Sign::stopped) hosts = trouble.silent_peer();
  // Hydra lists every process that it killed itself.
  if (cause_in(first) == Sign::exited && hosts.size() > 1) return std::nullopt;
  return fault_on(std::move(hosts), proof);
}

bool may_be_of_job(const Seen& of_kernel) {
  constexpr std::array kLibrariesOfJobs{"ccl",    "libuc", "mpi", "cuda",  "torch",
                                        "python", "verbs", "mlx", "fabric"};
  return of_kernel->sign != Sign::crash ||
         std::ranges::any_of(kLibrariesOfJobs,
                             [&](std::string_view library) { return contains(of_kernel->quote, library); });
}

Symptom process_gone(const std::string& host, std::string_view topic, const SeenList& proof,
                     std::string summary) {
  Symptom symptom = log_symptom(Kind::job_fault, Fault::other, Severity::info, Certainty::likely,
                                fmt::format("{}/{}", host, topic), proof);
  symptom.hosts = {host};
  symptom.summary = std::move(summary);
  symptom.action =
      fmt::format("Read what the job printed on {} before that, and the kernel's log there.", host);
  return symptom;
}

std::optional<Symptom> find_early_exit(const Job& job, const Ending& ending) {
  SeenList errors = ending.errors;
  std::erase_if(errors, [](const Seen* seen) { return seen->entry->sign == Sign::killing; });
  const Seen* exit = earliest(errors);
  if (exit == nullptr || exit->entry->sign != Sign::exited || exit->host.empty() ||
      signal_of(*exit->entry) != 0)
    return std::nullopt;
  SeenList victims = ending.with({Sign::completion, Sign::peer_closed});
  const auto may_mean = [&](const std::set<std::string>& peers) {
    return peers.contains(exit->host) || (peers.size() == 1 && Address::parse(*peers.begin()));
  };
  const bool has_complained = std::ranges::count(hosts_of(victims), exit->host) > 0;
  std::erase_if(
      victims, [&](const Seen* seen) { return !is_earlier(*exit, *seen) || !may_mean(job.peers_of(*seen)); });
  if (victims.empty() || has_complained) return std::nullopt;
  victims.insert(victims.begin(), exit);
  return process_gone(
      exit->host, "exit", victims,
      fmt::format("A process on {} exited with an error before its peers missed it", exit->host));
}

std::optional<Symptom> find_vanished_process(const Job& job, const Ending& ending) {
  const SeenList closed = ending.with({Sign::peer_closed});
  const Seen* watchdog = earliest(ending.with({Sign::watchdog, Sign::time_limit, Sign::stopped}));
  if (closed.empty() || (watchdog != nullptr && !is_earlier(*earliest(closed), *watchdog)))
    return std::nullopt;
  // Each process that sees a connection close then ends too.
  std::set<std::string> peers;
  for (const Seen* seen : closed) {
    if (!seen->entry->peer.empty()) peers.merge(job.peers_of(*seen));
  }
  for (const std::string& host : hosts_of(ending.with({Sign::peer_closed, Sign::communication_error})))
    peers.erase(host);
  // Its own log would say why it ended, and that may have been the network.
  if (peers.size() != 1 || !job.heard_hosts.contains(*peers.begin())) return std::nullopt;
  return process_gone(*peers.begin(), "ended", closed,
                      fmt::format("A process on {} ended without a word. Its peers saw it close its "
                                  "connections, so its network worked",
                                  *peers.begin()));
}

}  // namespace fabscope::rules::logs
