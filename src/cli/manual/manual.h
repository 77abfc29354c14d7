// Man pages and shell completion, from the declarations that also give --help.
#pragma once

#include "cli/command.h"

namespace fabscope::cli {

struct CommandDescription {
  Command::Manual manual;
  /// Their targets are gone, and tell only what kind of value each takes.
  std::vector<Option> options;
};

/// fabscope(1)
std::string main_man_page(std::span<const CommandDescription> commands);
/// fabscope-COMMAND(1)
std::string man_page(const CommandDescription& command);

std::string bash_completion(std::span<const CommandDescription> commands);
std::string zsh_completion(std::span<const CommandDescription> commands);

}  // namespace fabscope::cli
