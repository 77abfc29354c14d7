// The single lines that nccl-tests and rccl-tests print, behind whatever a launcher puts before them.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace fabscope::importers::nccl {

using Words = std::span<const std::string_view>;

/// Without Open MPI's tags ("[1,0]<stdout>:") and MPICH's ("[0]"), which also come in the middle of a row.
std::vector<std::string_view> words_of(std::string_view line);

/// "# Collective test starting: all_reduce_perf" gives "all_reduce".
std::optional<std::string_view> collective_in(Words words);

/// "# nThread 1 nGpus 8 minBytes 8 maxBytes 1024 step: 2(factor) ..."
struct Sweep {
  [[nodiscard]] bool ends_at(std::uint64_t bytes) const;

  std::uint64_t max_bytes = 0;
  std::uint64_t step = 0;
  bool is_factor = false;
};
std::optional<Sweep> sweep_in(Words words);

/// "# Reducing maxBytes to 1024 due to memory limitation"
std::optional<std::uint64_t> reduced_size_in(Words words);

/// "# Rank 0 Group 0 Pid 4711 on node1 device 0 [0x1b] NVIDIA H100"
struct Rank {
  std::string_view host;
  std::uint64_t group = 0;
  std::string gpu;
};
std::optional<Rank> rank_in(Words words);

/// "# Out of bounds values : 0 OK" gives the number of checks that failed.
std::optional<std::uint64_t> failed_checks_in(Words words);

/// "node1: Test NCCL failure common.cu:303 'unhandled system error / '", or a launcher's word of a crash.
struct Failure {
  enum class Type : std::uint8_t {
    network,  ///< or the other process has exited, which NCCL cannot tell from that
    timeout,
    gpu,
    crash,
    other,
  };

  Type type = Type::other;
  std::string host;  ///< that reports it; empty for a crash
  std::string text;
};
std::optional<Failure> failure_in(std::string_view line);

/// "ssh: connect to host node1 port 22: No route to host", or the like from mpirun or srun.
struct LaunchError {
  std::string host;  ///< that could not be reached; empty if the line does not say
  std::string text;
};
std::optional<LaunchError> launch_error_in(std::string_view line);

/// What a warning of NCCL's says of the path, if it shows that packets did not arrive.
std::optional<std::string_view> path_error_in(std::string_view line);

}  // namespace fabscope::importers::nccl
