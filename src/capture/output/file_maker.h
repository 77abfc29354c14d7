// Creates the files of a capture, for their owner alone.
#pragma once

#include "base/os/privilege.h"
#include "capture/process/held_output.h"

namespace fabscope::capture {

/// By the time that it needs another numbered file, or is to replace an old one, the capture has given up
/// the right to do so. A helper does both, so what `Helper::start` asks for must hold in `prepare`.
class FileMaker {
 public:
  struct Plan {
    /// "-" is standard output.
    std::string path;
    /// job.pcapng stands for job-00001.pcapng and so on, from after the highest number that exists.
    bool numbered = false;
    /// Remove the oldest of our numbered files when there are more than this.
    std::optional<std::uint64_t> keep;
  };

  struct CreatedFile {
    std::string name;
    Descriptor descriptor;
  };

  /// Refuses what `Output` does, and changes no file that exists.
  static Result<FileMaker> prepare(const Plan& plan, const std::optional<Account>& owner,
                                   std::span<const std::string> inputs);

  Result<CreatedFile> next();

  /// Null unless the file is to replace one that holds packets, which is for the caller to decide at the end.
  [[nodiscard]] HeldOutput* replacement() { return replacement_.get(); }

 private:
  // One of these is set.
  std::optional<Output> single_;
  std::unique_ptr<HeldOutput> replacement_;
  std::unique_ptr<Helper> numbered_;
};

/// Whether the file is a capture with a packet in it, or with damage that may hide one.
bool holds_packets(const std::string& path);

}  // namespace fabscope::capture
