// The process fabscope-mpi, and the socket to it. mesh/mpi/main.cpp describes the messages.
#pragma once

#include <sys/types.h>

#include <memory>
#include <optional>
#include <string>

#include "base/os/descriptor.h"
#include "base/result.h"
#include "base/time.h"

namespace fabscope::mesh {

/// MPI lives in a process of its own, where its threads and memory hooks cannot touch a measurement.
class Relay {
 public:
  /// Starts the one that FABSCOPE_MPI names, or else the one beside this program. Call it before there are
  /// other threads.
  static Result<std::unique_ptr<Relay>> start();

  Relay(Descriptor socket, pid_t process) : socket_(std::move(socket)), process_(process) {}
  Relay(const Relay&) = delete;
  Relay& operator=(const Relay&) = delete;
  /// Unless the relay has ended, this makes it abort the job.
  ~Relay();

  void queue(std::string_view message);
  /// Sends and receives what it can without waiting.
  void transfer();
  /// The next whole message that `transfer` has received.
  std::optional<std::string> take();

  [[nodiscard]] bool has_ended() const { return has_ended_; }
  /// For poll, to tell when `transfer` has work.
  [[nodiscard]] int descriptor() const { return socket_.get(); }
  [[nodiscard]] short events() const;

 private:
  Descriptor socket_;
  pid_t process_;
  std::string outbox_, inbox_;
  std::size_t sent_ = 0;
  bool has_ended_ = false;
};

}  // namespace fabscope::mesh
