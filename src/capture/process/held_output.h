// Replacing a file after the right to do so has been given up.
#pragma once

#include "base/os/output.h"
#include "capture/process/helper.h"

namespace fabscope::capture {

/// An `Output` whose scratch file is renamed or removed by a helper, which keeps the process's old rights.
/// If the process is killed, both files stay.
class HeldOutput {
 public:
  /// What `Helper::start` asks for must hold.
  static Result<HeldOutput> hold(Output output);

  HeldOutput(HeldOutput&&) = default;
  HeldOutput& operator=(HeldOutput&&) = delete;
  HeldOutput(const HeldOutput&) = delete;
  HeldOutput& operator=(const HeldOutput&) = delete;
  /// Removes what was neither published nor kept.
  ~HeldOutput();

  /// For writing to.
  [[nodiscard]] const Output& output() const { return output_; }
  [[nodiscard]] const std::string& scratch_path() const { return scratch_path_; }

  // As for `Output`.
  Result<> publish();
  std::string keep_unfinished();

 private:
  HeldOutput(Output output, std::unique_ptr<Helper> helper);

  Output output_;
  std::unique_ptr<Helper> helper_;
  std::string scratch_path_;
  std::string unfinished_note_;
  bool is_kept_ = false;
};

}  // namespace fabscope::capture
