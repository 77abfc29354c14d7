// A command and its options, declared without the header-heavy parser.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "base/text/parse.h"

namespace fabscope::cli {

class Console;

/// The exit codes of every native command but `check`.
inline constexpr int kSuccess = 0;
inline constexpr int kFailure = 1;
inline constexpr int kBadUsage = 2;
inline constexpr int kMissedThreshold = 4;

/// Takes an option's value, each time that the option is given. An error is bad usage.
using ValueParser = std::function<Result<>(const std::string&)>;

/// Stores what `parse`, such as `parse_duration`, makes of the value. `target` must outlive the parser.
template <typename Target, typename Parse>
ValueParser into(Target& target, Parse parse) {
  return [&target, parse](const std::string& text) -> Result<> {
    auto value = parse(text);
    if (!value) return fail(value.error());
    target = std::move(*value);
    return {};
  };
}

/// For `into`: a whole number from `min` to `max`.
template <std::unsigned_integral Number>
auto count_from(Number min, Number max) {
  return [=](std::string_view text) {
    return parse_count(text, min, max).map([](std::uint64_t value) { return static_cast<Number>(value); });
  };
}

struct Option {
  [[nodiscard]] bool is_positional() const { return !names.starts_with('-'); }
  [[nodiscard]] bool repeats() const { return std::holds_alternative<std::vector<std::string>*>(target); }

  /// "-w,--write", or a name in capitals for the arguments that have no flag.
  std::string names;
  std::string value_name;
  std::string help;
  std::variant<bool*, std::optional<std::string>*, std::vector<std::string>*, ValueParser> target;
  std::vector<std::string> choices;
  /// For the shell to complete, where the command checks the value itself.
  std::vector<std::string> suggestions;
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

  /// It ends without a result, and has said why. A command whose file others watch writes that there. After
  /// bad usage, only some of its options may have been read.
  virtual void report_failure(std::string_view /*why*/) const {}

  /// Says what is wrong with the arguments and where the help is, and gives the exit code.
  [[nodiscard]] int refuse(std::string_view why) const;
};

/// The same for a part of a command that does not have it at hand.
int refuse_usage(std::string_view command, std::string_view why);

/// `--format` and `--json`, for the commands that print results.
class FormatOptions {
 public:
  /// The first of `formats` is the default.
  void add_to(std::vector<Option>& options, std::vector<std::string> formats = {"text", "json"});
  [[nodiscard]] std::string name() const { return json_ ? "json" : format_.value_or(default_); }
  [[nodiscard]] bool json() const { return name() == "json"; }

 private:
  std::string default_;
  std::optional<std::string> format_;
  bool json_ = false;
};

/// A front with an older tool's own flags, reached as `fabscope NAME` or through a link of that name.
struct DropIn {
  std::string_view name;
  std::string_view summary;
  /// Takes the arguments after the name, and gives the exit code.
  int (*run)(const std::vector<std::string>& arguments, Console& console);
};

struct Registry {
  static Registry& instance();
  /// In the order of their names.
  [[nodiscard]] std::vector<std::unique_ptr<Command>> make_commands() const;

  std::vector<std::unique_ptr<Command> (*)()> commands;
  std::vector<DropIn> drop_ins;
};

/// A command's file ends in `const Registered<Check> kCheck;`.
template <typename T>
struct Registered {
  Registered() {
    Registry::instance().commands.push_back(
        []() -> std::unique_ptr<Command> { return std::make_unique<T>(); });
  }
};

/// A drop-in's file ends in `const RegisteredDropIn kQperf({"qperf", "...", run_qperf});`.
struct RegisteredDropIn {
  explicit RegisteredDropIn(DropIn drop_in) { Registry::instance().drop_ins.push_back(drop_in); }
};

/// Parses the arguments and runs the command that they name.
int run(int argc, const char* const* argv);

}  // namespace fabscope::cli
