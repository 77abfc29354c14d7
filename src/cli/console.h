// Results to standard output, messages to standard error.
#pragma once

#include <vector>

#include "base/os/file.h"
#include "model/capture.h"
#include "report/sink.h"
#include "report/style.h"

namespace fabscope::cli {

/// A closed pipe ends the process quietly, by SIGPIPE.
class Console {
 public:
  Console();

  /// Buffered. After an error the rest is dropped, and `flush` reports it.
  void print(std::string_view text);
  [[nodiscard]] report::Sink sink() {
    return [this](std::string_view text) { print(text); };
  }
  /// False, having said why once, if anything could not be written.
  bool flush();

  /// One line on standard error, made printable.
  static void say(std::string_view message);
  /// True if any of them lost evidence.
  static bool say(const std::vector<model::Problem>& problems);

  [[nodiscard]] const report::Style& style() const { return style_; }

 private:
  void write(std::string_view text);

  File out_ = File::standard_output();
  report::Style style_;
  std::string pending_;
  bool failed_ = false;
};

}  // namespace fabscope::cli
