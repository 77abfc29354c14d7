// Creates the files of a capture, for their owner alone.
#pragma once

#include "capture/process/helper.h"
#include "capture/process/privilege.h"

namespace fabscope::capture {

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

  struct Made {
    std::string name;
    Descriptor descriptor;
  };

  /// Touches no file yet. Numbered files come from a helper, since the capture will have given up
  /// the right to make them; so what `Helper::start` asks for must hold.
  static Result<FileMaker> prepare(Plan plan, std::optional<Account> owner);

  Result<Made> next();

 private:
  Plan plan_;
  std::optional<Account> owner_;
  std::unique_ptr<Helper> helper_;
};

}  // namespace fabscope::capture
