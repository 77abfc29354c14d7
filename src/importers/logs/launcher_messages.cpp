// Slurm, mpirun, Hydra, torchrun and other launchers.
#include <array>

#include "importers/logs/messages.h"

namespace fabscope::importers::logs {

std::span<const Message> launcher_messages() {
  using enum model::Sign;
  using enum Message::Trait;
  // clang-format off
  static constexpr auto kMessages = std::to_array<Message>({
      // Slurm. The host after ON is only the one that writes the line.
      {time_limit, R"(\*\*\* (?:JOB|STEP) {job}\S* (?:ON \S+ )?CANCELLED AT {year}-(?P<month>\d\d)-{day}T{clock} DUE TO TIME LIMIT.*)"},
      {node_failure, R"(\*\*\* (?:JOB|STEP) {job}\S* (?:ON \S+ )?CANCELLED AT {year}-(?P<month>\d\d)-{day}T{clock} DUE TO NODE FAILURE.*)"},
      {stopped, R"(\*\*\* (?:JOB|STEP) {job}\S* (?:ON \S+ )?CANCELLED AT {year}-(?P<month>\d\d)-{day}T{clock} DUE TO (?:PREEMPTION|JOB REQUEUE).*)", "was preempted or requeued"},
      {stopped, R"(\*\*\* JOB {job}\S* (?:ON \S+ )?CANCELLED AT {year}-(?P<month>\d\d)-{day}T{clock}.*)", "was cancelled"},
      {killing, R"(\*\*\* STEP {job}\S* (?:ON \S+ )?CANCELLED AT {year}-(?P<month>\d\d)-{day}T{clock}.*)"},
      {node_failure, R"(\*\*\* (?:JOB|STEP) {job}\S* ON {host} UNCORRECTABLE MEMORY ERROR.*)"},
      {node_failure, R"(error: Node failure on (?P<peer>\S+))"},
      {node_failure, R"(error: Task launch for \S+ failed on node (?P<peer>[^:]+): .*)"},
      {host_memory, R"(srun: error: {host}: tasks? (?P<group>[\d,-]+): Out Of Memory)"},
      {host_memory, R"(Detected \d+ oom[-_]kill event.*)"},
      {host_memory, R"(Exceeded (?:job|step) memory limit(?:$|, being killed))"},
      {exited, R"(srun: error: (?:{host}|\S+): tasks? (?P<group>[\d,-]+): (?:Exited with exit code {code}|(?P<detail>[A-Z][a-z/]+)).*)"},
      {killing, R"(srun: Terminating (?:StepId=|job step ){job}.*)"},
      {killing, R"(srun: Job step aborted.*)"},
      {time_limit, R"(PBS: job killed: walltime.*)"},
      {time_limit, R"(TERM_RUNLIMIT: .*)"},
      {host_memory, R"(TERM_MEMLIMIT: .*)"},
      {time_limit, R"(job\.exception +(?:type=)?timeout.*)"},
      {stopped, R"(job\.exception +(?:type=)?cancel.*)", "was cancelled"},
      {killing, R"(job\.exception +(?:type=)?exec.*)"},

      // Open MPI's mpirun.
      {exited, R"(noticed that process rank {rank} with PID {pid} on node {host} exited on(?: signal {number}.*)?)", "", kAtEnd | kGoesOn},
      {more, R"(^(?:\S+ )?signal {number} \([A-Z][\w -]+\)\.$)", "", kIsCommon},
      {exited, R"(has exited due to process rank {rank} with PID \d+ on)", "", kAtEnd},
      {exited, R"(detected that one or more processes exited with non-zero status)", "", kAtEnd | kGoesOn},
      {more, R"(Process name: \[(?:\[\d+,\d+\]|[^,]+),{rank}\])", "", kIsCommon},
      {more, R"(Exit code:    {code})", "", kIsCommon},
      {killing, R"([OP]RTE was unable to reliably start .*)", "", kIsCommon},
      {killing, R"(Primary job  terminated normally, but .*)"},
      {node_failure, R"([OP]RTE has lost communication with (?:a remote|its) daemon.*)", "", kGoesOn},
      {more, R"(Remote daemon: \S+ on node {peer})"},

      // Hydra, of MPICH and Intel MPI; and Cray's PALS.
      {exited, R"(=   (?:RANK {rank} )?PID {pid} RUNNING AT {host})", "", kGoesOn},
      {more, R"(=   KILLED BY SIGNAL: {number}.*)"},
      {more, R"(=   EXIT (?:CODE|STATUS): {code})"},
      {exited, R"(\[{host}:mpispawn_\d+\].* MPI process \(rank: {rank}, pid: {pid}\) (?:terminated with signal {number}|exited with status {code}))"},
      {exited, R"({host}: rank {rank} died from signal {number}.*)"},
      {exited, R"({host}: rank {rank} exited with code {code})"},

      // torchrun and DeepSpeed.
      {exited, R"(failed \(exitcode: {code}\) local_rank: \d+ \(pid: {pid}\))"},
      {exited, R"(host      : {host})", "", kGoesOn | kIsCommon},
      {more, R"(rank      : {rank} \(local_rank.*)"},
      {more, R"(exitcode  : {code} \(pid: {pid}\))"},
      {killing, R"(Sending process \d+ closing signal.*)"},
      {killing, R"(Received \S+ death signal, shutting down workers)"},
      {killing, R"(\] Killing subprocess \d+)"},
      {exited, R"(exits with return code = {code})"},
      {killing, R"(attempts left; will restart worker group)", "", kAtEnd},
      {exited, R"(process {rank} terminated with (?:signal (?P<detail>SIG\w+)|exit code {code}))"},
      {exited, R"(: line \d+: +{pid} (?P<detail>Killed|Segmentation|Bus|Aborted|Illegal|Floating)(?: \w+)*  )", "", kIsCommon},
  });
  // clang-format on
  return kMessages;
}

}  // namespace fabscope::importers::logs
