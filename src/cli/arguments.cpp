// The only file that includes CLI11.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <filesystem>

#include "base/os/interrupt.h"
#include "cli/command.h"
#include "cli/console.h"
#include "cli/key_option.h"
#include "cli/wildcard_slip.h"

namespace fabscope::cli {
namespace {

void declare(CLI::App& app, const Option& option) {
  if (auto* const* flag = std::get_if<bool*>(&option.target)) {
    app.add_flag_callback(option.names, [flag = *flag] { *flag = true; }, option.help);
    return;
  }
  const auto store = [target = option.target, name = option.names](const CLI::results_t& values) {
    if (const auto* parse = std::get_if<ValueParser>(&target)) {
      for (const std::string& value : values) {
        if (const Result<> parsed = (*parse)(value); !parsed)
          throw CLI::ValidationError(name.substr(name.find(',') + 1), parsed.error().message);
      }
    }
    if (auto* const* one = std::get_if<std::optional<std::string>*>(&target)) **one = values.back();
    if (auto* const* many = std::get_if<std::vector<std::string>*>(&target)) **many = values;
    return true;
  };
  CLI::Option* declared = app.add_option(option.names, store, option.help)->type_name(option.value_name);
  if (std::holds_alternative<ValueParser>(option.target)) declared->take_all();
  if (option.repeats()) {
    declared->take_all();
    if (declared->get_positional()) declared->expected(0, -1)->allow_extra_args();
  }
  if (!option.choices.empty())
    declared->transform(CLI::IsMember(option.choices, CLI::ignore_case).description(""));
}

/// `command` is null for a drop-in.
int guarded(const Command* command, const std::function<int(Console&)>& body) {
  catch_interrupts();
  Console console;
  try {
    return body(console);
  } catch (const std::bad_alloc&) {
    Console::say("out of memory");
    if (command == nullptr) return kFailure;
    command->report_failure("out of memory");
    return command->manual().failure_code;
  }
}

/// Nothing, unless the program's name or its first argument is a drop-in's.
std::optional<int> run_drop_in(std::span<const char* const> words) {
  for (std::size_t index = 0; index < std::min<std::size_t>(2, words.size()); ++index) {
    std::string_view word = words[index];
    if (index == 0) word.remove_prefix(word.rfind('/') + 1);
    for (const DropIn& drop_in : Registry::instance().drop_ins) {
      if (word != drop_in.name) continue;
      const auto rest = words.subspan(index + 1);
      return guarded(nullptr,
                     [&](Console& console) { return drop_in.run({rest.begin(), rest.end()}, console); });
    }
  }
  return std::nullopt;
}

/// The first file that the shell may have taken from the inputs, and made the one to write.
std::optional<std::string> output_from_wildcard(const std::vector<std::string>& words) {
  constexpr std::array<std::string_view, 3> kOutputFlags{"-w", "--write", "--save"};
  const auto flag = std::ranges::find_first_of(words, kOutputFlags);
  if (flag == words.end() || !starts_as_expanded_wildcard({flag + 1, words.end()})) return std::nullopt;
  // `--save baseline.json cluster.txt` is also what * would give in a folder with nothing else in it.
  using Path = std::filesystem::path;
  if (*flag == "--save" && Path(flag[1]).extension() != Path(flag[2]).extension()) return std::nullopt;
  return flag[1];
}

}  // namespace

void FormatOptions::add_to(std::vector<Option>& options, std::vector<std::string> formats) {
  default_ = formats.front();
  std::string help = default_ + " (the default)";
  for (std::size_t index = 1; index < formats.size(); ++index)
    help += (index + 1 < formats.size() ? ", " : " or ") + formats[index];
  options.push_back({"--format", "FORMAT", help, &format_, std::move(formats)});
  options.push_back({"--json", "", "Short for --format json", &json_});
}

Registry& Registry::instance() {
  static Registry registry;
  return registry;
}

std::vector<std::unique_ptr<Command>> Registry::make_commands() const {
  std::vector<std::unique_ptr<Command>> made;
  made.reserve(commands.size());
  for (const auto make : commands) made.push_back(make());
  std::ranges::sort(made, {}, [](const auto& command) { return command->manual().name; });
  return made;
}

int refuse_usage(std::string_view command, std::string_view why) {
  Console::say(fmt::format("{}; see 'fabscope {}{}--help'", why, command, command.empty() ? "" : " "));
  return kBadUsage;
}

int Command::refuse(std::string_view why) const {
  refuse_usage(manual().name, why);
  report_failure(why);
  return manual().bad_usage_code;
}

int run(int argc, const char* const* argv) {
  if (const auto status = run_drop_in({argv, static_cast<std::size_t>(argc)})) return *status;

  const std::vector<std::unique_ptr<Command>> commands = Registry::instance().make_commands();
  CLI::App app("fabscope finds what is wrong with an RDMA fabric, and names the cable, host or flow.",
               "fabscope");
  app.set_version_flag("--version", "fabscope " FABSCOPE_VERSION);
  app.require_subcommand(0, 1);
  app.footer(
      "Start with:\n  fabscope check\n  fabscope check job.pcap\n\n'fabscope COMMAND --help' has examples.");
  for (const auto& command : commands) {
    const Command::Manual manual = command->manual();
    CLI::App* parser = app.add_subcommand(manual.name, manual.summary)->footer(manual.footer);
    for (const Option& option : command->options()) declare(*parser, option);
  }
  for (const DropIn& drop_in : Registry::instance().drop_ins)
    app.add_subcommand(std::string(drop_in.name), std::string(drop_in.summary))->group("Drop-ins");
  const auto chosen = [&]() -> Command* {
    const auto found = std::ranges::find_if(
        commands, [&](const auto& command) { return app.got_subcommand(command->manual().name); });
    return found == commands.end() ? nullptr : found->get();
  };
  const auto bad_usage = [&](const std::string& message) {
    const Command* command = chosen();
    return command != nullptr ? command->refuse(message) : refuse_usage("", message);
  };

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() == 0) return app.exit(error);
    // The library's own message would repeat a key.
    return bad_usage(refusal_of_key_flags({argv, argv + argc}).value_or(error.what()));
  }
  Command* command = chosen();
  if (command == nullptr) return bad_usage("name a command, such as 'check'");
  if (const auto output = output_from_wildcard({argv, argv + argc}))
    return bad_usage(
        fmt::format("{} was left alone: it seems to be the first of the files that a wildcard matched. To "
                    "replace it all the same, put the option after the inputs",
                    *output));

  return guarded(command, [&](Console& console) { return command->run(console); });
}

}  // namespace fabscope::cli
