// A child process that keeps the privileges which the capture gives up, for one narrow job.
#pragma once

#include <sys/types.h>

#include <functional>
#include <memory>

#include "base/result.h"
#include "capture/process/wait.h"

namespace fabscope::capture {

/// It can be asked only for a number's worth, so a capture that a packet has taken over gains next
/// to nothing from it. It heeds no signal that can be blocked, and outlives a parent that is killed.
class Helper {
 public:
  struct Answer {
    std::string text;
    Descriptor descriptor;
  };

  /// Lives in the child alone. Its destructor runs when the parent hangs up or dies.
  class Job {
   public:
    Job() = default;
    Job(const Job&) = delete;
    Job& operator=(const Job&) = delete;
    virtual ~Job() = default;

    virtual Result<Answer> answer(std::uint32_t request) = 0;
  };

  /// The process must have one thread, and no memory registered with an adapter. `name` is for errors, and
  /// `patience` is how long each answer may take.
  static Result<std::unique_ptr<Helper>> start(std::string name, std::chrono::seconds patience,
                                               const std::function<std::unique_ptr<Job>()>& make_job);

  Helper(std::string name, std::chrono::seconds patience, Descriptor socket, pid_t child)
      : name_(std::move(name)), patience_(patience), socket_(std::move(socket)), child_(child) {}
  Helper(const Helper&) = delete;
  Helper& operator=(const Helper&) = delete;
  /// Hangs up, and waits for the job's destructor.
  ~Helper();

  Result<Answer> ask(std::uint32_t request);

 private:
  [[nodiscard]] bool await_message() const;

  std::string name_;
  std::chrono::seconds patience_;
  Descriptor socket_;
  pid_t child_;
};

}  // namespace fabscope::capture
