#include <fmt/format.h>

#include "base/text/text.h"
#include "cli/manual/manual.h"

namespace fabscope::cli {
namespace {

/// What a value can be, as bash's compgen and zsh's _arguments are told it.
struct Candidates {
  std::string bash = "-W ''";
  std::string zsh = " ";
};

Candidates candidates_for(const Option& option) {
  const std::vector<std::string>& words = option.choices.empty() ? option.suggestions : option.choices;
  const std::string& kind = option.is_positional() ? option.names : option.value_name;
  if (!words.empty())
    return {fmt::format("-W '{}'", fmt::join(words, " ")), fmt::format("({})", fmt::join(words, " "))};
  if (kind == "FILE" || kind == "PATH") return {"-f", "_files"};
  if (kind == "DIR") return {"-d", "_directories"};
  if (kind.starts_with("HOST")) return {"-A hostname", "_hosts"};
  if (kind.starts_with("NAME[:PORT]"))
    return {R"x(-W "$(command ls /sys/class/infiniband 2>/dev/null)")x",
            "_files -W /sys/class/infiniband -S \"\""};
  return {};
}

std::string bash_case(const CommandDescription& command) {
  std::string out = fmt::format("    {})\n      case $3 in\n", command.manual.name);
  std::vector<std::string> flags{"--help"};
  std::string arguments;
  for (const Option& option : command.options) {
    if (option.is_positional()) {
      arguments += candidates_for(option).bash + ' ';
      continue;
    }
    const std::vector<std::string> names = split_at_commas({&option.names, 1});
    flags.insert(flags.end(), names.begin(), names.end());
    if (!option.value_name.empty())
      out += fmt::format("        {}) offer=({}) ;;\n", fmt::join(names, " | "), candidates_for(option).bash);
  }
  return out +
         fmt::format(
             "        *) if [[ $2 == -* ]]; then offer=(-W '{}'); else offer=({}); fi ;;\n      esac ;;\n",
             fmt::join(flags, " "), arguments);
}

/// Within single quotes, and within the brackets or between the colons of a specification.
std::string zsh_text(std::string_view text) {
  std::string out;
  for (const char letter : text) {
    if (std::string_view("[]:\\").find(letter) != std::string_view::npos) out += '\\';
    out += letter == '\'' ? std::string(R"('\'')") : std::string(1, letter);
  }
  return out;
}

std::string zsh_case(const CommandDescription& command) {
  std::string out =
      fmt::format("    {}) _arguments -s '--help[Show the options, with examples]'", command.manual.name);
  for (const Option& option : command.options) {
    const std::string_view star = option.repeats() ? "*" : "";
    const std::string action = candidates_for(option).zsh;
    if (option.is_positional()) {
      out += fmt::format(" \\\n      '{}:{}:{}'", star, option.names, action);
      continue;
    }
    const std::string value =
        option.value_name.empty() ? "" : fmt::format(":{}:{}", zsh_text(option.value_name), action);
    for (const std::string& name : split_at_commas({&option.names, 1}))
      out += fmt::format(" \\\n      '{}{}[{}]{}'", star, name, zsh_text(option.help), value);
  }
  return out + " ;;\n";
}

}  // namespace

std::string bash_completion(std::span<const CommandDescription> commands) {
  std::string names;
  std::string cases;
  for (const CommandDescription& command : commands) {
    names += command.manual.name + ' ';
    cases += bash_case(command);
  }
  for (const DropIn& drop_in : Registry::instance().drop_ins) names += std::string(drop_in.name) + ' ';
  return fmt::format(R"x(# shellcheck shell=bash
_fabscope() {{
  local offer=(-f)
  case ${{COMP_WORDS[1]}} in
{}  esac
  ((COMP_CWORD > 1)) || offer=(-W '{}--help --version')
  mapfile -t COMPREPLY < <(compgen "${{offer[@]}}" -- "$2")
}}
complete -o filenames -F _fabscope fabscope
)x",
                     cases, names);
}

std::string zsh_completion(std::span<const CommandDescription> commands) {
  std::string names;
  std::string cases;
  for (const CommandDescription& command : commands) {
    names += fmt::format("    '{}:{}'\n", command.manual.name, zsh_text(command.manual.summary));
    cases += zsh_case(command);
  }
  for (const DropIn& drop_in : Registry::instance().drop_ins)
    names += fmt::format("    '{}:{}'\n", drop_in.name, zsh_text(drop_in.summary));
  return fmt::format(R"x(#compdef fabscope
if ((CURRENT == 2)); then
  local -a names=(
{}  )
  _describe command names
else
  shift words
  ((CURRENT--))
  case $words[1] in
{}    *) _files ;;
  esac
fi
)x",
                     names, cases);
}

}  // namespace fabscope::cli
