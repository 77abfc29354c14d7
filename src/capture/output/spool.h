// Takes the bytes of one capture file to a descriptor, and keeps the file valid if that fails.
#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <vector>

#include "base/bytes.h"
#include "base/result.h"
#include "capture/process/wait.h"

struct ZSTD_CCtx_s;

namespace fabscope::capture {

/// Whole records of a file.
struct Chunk {
  [[nodiscard]] Bytes bytes() const { return {storage.data(), size}; }

  std::vector<std::uint8_t> storage;
  std::size_t size = 0;
  std::vector<std::size_t> packet_ends;
};

class Spool {
 public:
  using Instant = std::chrono::steady_clock::time_point;

  /// The most that `finish` may be given.
  static constexpr std::size_t kLongestTrailer = 400;
  /// How long a reader may take nothing, once a signal or the time has asked for a stop.
  static constexpr std::chrono::seconds kPatience{2};

  Spool(Descriptor file, bool compress, Instant stop_at);
  Spool(const Spool&) = delete;
  Spool& operator=(const Spool&) = delete;
  ~Spool();

  /// The first chunk must be the file's header alone. A failure cuts a regular file back to a whole
  /// packet that leaves room for the trailer, and later chunks are ignored.
  void write(const Chunk& chunk);
  /// Closes the file. After a failure the trailer is written only if it can be.
  void finish(Bytes trailer);

  // These two may be called while another thread writes, and the rest once it has failed.
  [[nodiscard]] bool failed() const { return failed_; }
  /// Whether the reader of a pipe has gone.
  [[nodiscard]] bool abandoned() const { return is_pipe_ && wait_for(file_.get(), 0, 0ms) != 0; }

  /// None if all went well, or the pipe was merely closed.
  [[nodiscard]] const std::optional<Error>& error() const { return error_; }
  /// Those that the file holds whole.
  [[nodiscard]] std::uint64_t packets() const { return packets_; }
  [[nodiscard]] std::uint64_t size() const { return size_; }

 private:
  /// A size at which the file is valid.
  struct Cut {
    std::uint64_t size = 0;
    std::uint64_t packets = 0;
  };

  Bytes compressed(Bytes plain);
  bool put(Bytes bytes);
  bool await_reader();
  void note_failure(const std::string& reason);
  void remember_cuts(const Chunk& chunk, std::uint64_t start);
  void cut_back(std::size_t room);
  void release_pipe();

  Descriptor file_;
  Instant stop_at_;
  bool is_regular_ = false;
  bool is_pipe_ = false;
  int original_flags_ = 0;
  std::unique_ptr<ZSTD_CCtx_s, std::size_t (*)(ZSTD_CCtx_s*)> compressor_;
  std::vector<std::uint8_t> packed_;

  std::uint64_t size_ = 0;
  std::uint64_t packets_ = 0;
  std::vector<Cut> cuts_;  ///< the latest, in order
  std::atomic<bool> failed_ = false;
  std::optional<Error> error_;
};

}  // namespace fabscope::capture
