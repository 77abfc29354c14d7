// A command and its options, declared without the header-heavy parser.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace fabscope::cli {

class Console;

/// The exit codes of every native command but `check`.
inline constexpr int kSuccess = 0;
inline constexpr int kFailure = 1;
inline constexpr int kBadUsage = 2;

struct Option {
  /// "-w,--write", or a name in capitals for the arguments that have no flag.
  std::string names;
  std::string value_name;
  std::string help;
  std::variant<bool*, std::optional<std::string>*, std::vector<std::string>*> target;
  std::vector<std::string> choices;
};

class Command {
 public:
  struct Manual {
    std::string name;
    std::string summary;
    /// Examples and exit codes.
    std::string footer;
    int bad_usage_code = kBadUsage;
    int failure_code = kFailure;
  };

  Command() = default;
  Command(const Command&) = delete;
  Command& operator=(const Command&) = delete;
  virtual ~Command() = default;

  [[nodiscard]] virtual Manual manual() const = 0;
  /// Their targets are members of the command.
  virtual std::vector<Option> options() = 0;
  /// Gives the exit code.
  virtual int run(Console& console) = 0;
};

/// `--format` and `--json`, which every command has.
class FormatOptions {
 public:
  void add_to(std::vector<Option>& options) {
    options.push_back({"--format", "FORMAT", "text (the default) or json", &format_, {"text", "json"}});
    options.push_back({"--json", "", "Short for --format json", &json_});
  }
  [[nodiscard]] bool json() const { return json_ || format_ == "json"; }

 private:
  std::optional<std::string> format_;
  bool json_ = false;
};

std::unique_ptr<Command> check_command();
std::unique_ptr<Command> flows_command();
std::unique_ptr<Command> decode_command();

/// Parses the arguments and runs the command that they name.
int run(int argc, const char* const* argv);

}  // namespace fabscope::cli
