// How the ranks of a job talk to each other.
#pragma once

#include <memory>
#include <string>

#include "base/result.h"
#include "base/time.h"

namespace fabscope::mesh {

/// Every rank calls `share` and `collect` in turn, until an order is empty. After an error the job is lost.
class Team {
 public:
  Team() = default;
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  virtual ~Team() = default;

  /// Gives every rank the order of rank 0.
  virtual Result<std::string> share(const std::string& order, Duration limit) = 0;
  /// Gives rank 0 all the answers, joined in no fixed order, and the others nothing.
  virtual Result<std::string> collect(const std::string& answer, Duration limit) = 0;

  std::uint32_t rank = 0;
  std::uint32_t size = 1;
};

/// Starts fabscope-mpi: the one that FABSCOPE_MPI names, or else the one beside this program. MPI then lives
/// in a process of its own, where its threads and memory hooks cannot touch a measurement. Call it before
/// there are other threads.
Result<std::unique_ptr<Team>> join_mpi_job();

}  // namespace fabscope::mesh
