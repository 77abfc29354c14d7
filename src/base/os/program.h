// Running another program for what it prints.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/result.h"
#include "base/time.h"

namespace fabscope {

struct Program {
  /// The first is looked for in PATH. No shell sees them.
  std::vector<std::string> arguments;
  /// Set on top of this process's environment.
  std::map<std::string, std::string> variables;
  Duration time_limit{};
  /// For each of its two outputs.
  std::size_t max_bytes = 0;
};

struct ProgramOutput {
  bool succeeded = false;
  std::string out;
  std::string err;
};

/// Its standard input is empty. Past a limit, or on Ctrl-C, it is killed with all that it has started.
/// Errors name the program.
Result<ProgramOutput> run_program(Program program);

}  // namespace fabscope
