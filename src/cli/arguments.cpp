// The only file that includes CLI11.
#include <CLI/CLI.hpp>
#include <array>

#include "base/interrupt.h"
#include "cli/command.h"
#include "cli/console.h"

namespace fabscope::cli {
namespace {

void declare(CLI::App& app, const Option& option) {
  if (auto* const* flag = std::get_if<bool*>(&option.target)) {
    app.add_flag_callback(option.names, [flag = *flag] { *flag = true; }, option.help);
    return;
  }
  const auto store = [target = option.target](const CLI::results_t& values) {
    if (auto* const* one = std::get_if<std::optional<std::string>*>(&target)) **one = values.back();
    if (auto* const* many = std::get_if<std::vector<std::string>*>(&target)) **many = values;
    return true;
  };
  CLI::Option* declared = app.add_option(option.names, store, option.help)->type_name(option.value_name);
  if (std::holds_alternative<std::vector<std::string>*>(option.target)) {
    declared->take_all();
    if (declared->get_positional()) declared->expected(0, -1)->allow_extra_args();
  }
  if (!option.choices.empty())
    declared->transform(CLI::IsMember(option.choices, CLI::ignore_case).description(""));
}

}  // namespace

int run(int argc, const char* const* argv) {
  const std::array commands{check_command(), flows_command(), decode_command()};
  CLI::App app("fabscope finds what is wrong with an RDMA fabric, and names the host or flow.", "fabscope");
  app.set_version_flag("--version", "fabscope " FABSCOPE_VERSION);
  app.require_subcommand(0, 1);
  app.footer("Start with:\n  fabscope check job.pcap\n\n'fabscope COMMAND --help' has examples.");
  for (const auto& command : commands) {
    const Command::Manual manual = command->manual();
    CLI::App* parser = app.add_subcommand(manual.name, manual.summary)->footer(manual.footer);
    for (const Option& option : command->options()) declare(*parser, option);
  }
  const auto chosen = [&]() -> Command* {
    const auto* found = std::ranges::find_if(
        commands, [&](const auto& command) { return app.got_subcommand(command->manual().name); });
    return found == commands.end() ? nullptr : found->get();
  };
  const auto bad_usage = [&](const std::string& message) {
    const Command* command = chosen();
    Console::say(message + "; see 'fabscope " + (command != nullptr ? command->manual().name + ' ' : "") +
                 "--help'");
    return command != nullptr ? command->manual().bad_usage_code : kBadUsage;
  };

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return error.get_exit_code() == 0 ? app.exit(error) : bad_usage(error.what());
  }
  Command* command = chosen();
  if (command == nullptr) return bad_usage("name a command, such as 'check'");

  catch_interrupts();
  Console console;
  try {
    return command->run(console);
  } catch (const std::bad_alloc&) {
    Console::say("out of memory");
    return command->manual().failure_code;
  }
}

}  // namespace fabscope::cli
