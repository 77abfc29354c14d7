// How the ranks of a job talk to each other.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/result.h"
#include "base/time.h"

namespace fabscope::mesh {

class Messenger;

/// Every rank calls `share` and `collect` in turn, and last `finish`. Orders go down a tree and answers up
/// it, so that no rank needs a connection to each of thousands. After an error, or once a rank has stopped,
/// the job is lost, and the end of a Team aborts it.
class Team {
 public:
  struct Answers {
    /// Joined in no fixed order.
    std::string text;
    /// Ranks that stopped answering. Their answers are missing, and so are those of the ranks below them.
    std::vector<std::uint32_t> stopped;
  };

  /// Starts MPI. A rank counts as stopped after three times `timeout` without a heartbeat, and 10 s at least.
  /// Call it before there are other threads.
  static Result<std::unique_ptr<Team>> join(Duration timeout);

  Team(std::unique_ptr<Messenger> messenger, std::uint32_t rank, std::vector<std::string> hosts,
       Duration heartbeat_timeout);
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  ~Team();

  /// Gives every rank the order of rank 0. `longest_step` is how long any rank may work on one.
  Result<std::string> share(const std::string& order, Duration longest_step);
  /// Gives this rank's answer and those from below it, which for rank 0 is all.
  Result<Answers> collect(const std::string& answer);
  Result<> finish();

  [[nodiscard]] std::uint32_t rank() const { return rank_; }
  /// By rank.
  [[nodiscard]] const std::vector<std::string>& hosts() const { return hosts_; }
  [[nodiscard]] Messenger& messenger() const { return *messenger_; }
  /// The error that names these ranks as stopped.
  [[nodiscard]] Error loss_of(const std::vector<std::uint32_t>& ranks) const;

 private:
  Result<std::string> await_order(Duration longest_step);
  [[nodiscard]] bool has_lost_relay() const;

  std::unique_ptr<Messenger> messenger_;
  std::uint32_t rank_;
  std::vector<std::string> hosts_;
  Duration heartbeat_timeout_;
};

}  // namespace fabscope::mesh
