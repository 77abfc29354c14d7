// PyTorch, Gloo, the GPU's runtime, and Python, C++ and Fortran programs.
#include <array>

#include "importers/logs/messages.h"

namespace fabscope::importers::logs {

std::span<const Message> program_messages() {
  using enum model::Sign;
  using enum Message::Trait;
  // clang-format off
  static constexpr auto kMessages = std::to_array<Message>({
      // PyTorch's watchdog. "[Rank 3]" may be of a subgroup, so a prefix's "[rank3]:" comes first.
      {watchdog, R"(\[Rank (?P<from>\d+)\] Watchdog caught collective operation timeout: WorkNCCL\((?:SeqNum={code}, )?OpType=(?P<detail>\w+)(?:, NumelIn={group})?.*Timeout\(ms\)={number}\).*)"},
      {progress, R"(\[(?:PG (?:ID \d+ PG GUID )?{group}.*)?Rank (?P<from>\d+)\].*ast enqueued (?:NCCL )?work: {code}, last completed (?:NCCL )?work: {number})"},
      {absent_rank, R"(ranks \[{number}[\d, ]*\] are the lagging ranks that caused this timeout)"},
      {absent_rank, R"(\[{number}[\d, ]*\] finished collective #\d+, but didn't join collective #\d+)"},
      {absent_rank, R"(Ranks? {number}[\d, ]* failed to pass monitoredBarrier.*)"},
      {mismatch, R"(Detected mismatch between collectives on ranks.*)"},
      {communication_error, R"(watchdog got stuck for \d+ seconds)"},
      {communication_error, R"(Heartbeat monitor timed out)"},

      // The GPU.
      {gpu_memory, R"((?:CUDA|HIP)(?: error:)? out of memory(?:\. Tried to allocate [\d.]+ \w+)?)"},
      {gpu_memory, R"(RESOURCE_EXHAUSTED: Out of memory.*)"},
      {gpu_memory, R"(cudaErrorMemoryAllocation)"},
      {crash, R"(cudaErrorIllegalAddress)", "had an error in a GPU kernel"},
      {gpu_memory, R"(CUBLAS_STATUS_ALLOC_FAILED)"},
      {gpu_fault, R"(uncorrectable (?:ECC|NVLink) error.*)"},
      {gpu_fault, R"(CUDA error: (?:unknown error|the launch timed out|system not yet initialized|CUDA-capable device|all CUDA-capable).*)"},
      {gpu_fault, R"(HW Exception by GPU node.*)"},
      {communication_error, R"(Invalid access of peer GPU memory.*)"},
      {crash, R"((?:CUDA|HIP) error: (?:an illegal|unspecified launch|device-side assert|misaligned).*)", "had an error in a GPU kernel"},
      {crash, R"(Memory access fault by GPU node.*)", "had an error in a GPU kernel"},

      // Errors that only pass on one of the network, or another process's end.
      {peer_closed, R"(Connection closed by peer \[{peer}\])"},
      {peer_closed, R"(Read error \[{peer}\]:\d+: Connection reset by peer)"},
      {unreachable, R"(Connect timeout \[{peer}\])"},
      {exception, R"(The server socket has failed to (?P<detail>listen|bind).*)", "cannot listen on the port of the rendezvous"},
      {communication_error, R"(\b(?:nccl\w+|Dist\w+|Rendezvous\w*)Error: .*)"},
      {communication_error, R"((?:Runtime|Timeout|Connection\w*|BrokenPipe|EOF)Error: .*(?:NCCL|nccl|[Gg]loo|ocket|[Tt]ime(?:d )?out|Connection (?:reset|closed|refused)|Broken pipe|[Ss]tore|[Bb]arrier).*)"},
      {communication_error, R"(what\(\): .*(?:NCCL|nccl|[Gg]loo|watchdog).*)"},
      {killing, R"(errors\.ChildFailedError)"},
      {killing, R"(api\.SignalException: .*)"},
      {killing, R"(subprocess\.CalledProcessError: Command .*(?:launch|torchrun|python|mpirun|srun))", "", kIsCommon},

      // The program's own.
      {shared_memory, R"((?i:insufficient|out of) shared memory)"},
      {host_memory, R"(DataLoader worker .* is killed by signal: Killed)"},
      {host_memory, R"(std::bad_alloc)", "", kIsCommon},
      {ignored_exception, R"(Exception ignored (?:in|on))", "", kIsCommon},
      {exception, R"((?:^|[:|\]\)] *)(?:[a-z_]\w*\.)*(?P<detail>[A-Z]\w*)Error: (?P<group>\D{0,24}).*)", "", kIsCommon},
      {exception, R"((?:^|[:|\]\)] *)(?:[a-z_]\w*\.)*(?P<detail>\w*)Exception: .*)", "", kIsCommon},
      {exception, R"((?:^|: )AssertionError *$)", "", kIsCommon},
      {exception, R"(terminate called after throwing an instance of '(?P<detail>[\w:]+)')", "", kIsCommon},
      {exception, R"(error while loading shared libraries: (?P<detail>[^:]+))", "could not be started, for lack of a library"},
      {crash, R"(Fatal Python error: (?P<detail>Segmentation|Bus|Illegal|Floating).*)"},
      {exception, R"(requests\.exceptions\.(?P<detail>\w+): .*)", "", kIsCommon},
      {crash, R"(Fortran runtime error: .*)", "had a Fortran run-time error"},
      {crash, R"(forrtl: severe \(\d+\): .*)", "had a Fortran run-time error"},
      {crash, R"(Program received signal (?P<detail>SIG\w+).*)"},
      {crash, R"(Assertion `.*' failed)", "failed an assertion", kIsCommon},

      // Success.
      {finished, R"("key": "run_stop".*"status": "success")", "", 0, 1},
      {finished, R"(Total wall time: \d+:\d\d:\d\d)", "", kIsCommon, 1},
      {finished, R"(Process \d+ exits successfully)"},
      {finished, R"(worker group successfully finished)"},
      {finished, R"(`Trainer\.fit` stopped: .*reached)", "", 0, 1},
      {finished, R"('train_runtime': )", "", kIsCommon, 1},
      {finished, R"(Training completed)", "", kIsCommon, 1},
      {finished, R"(Successfully completed\.$)", "", kIsCommon},
  });
  // clang-format on
  return kMessages;
}

}  // namespace fabscope::importers::logs
