#include <filesystem>

#include "base/os/output.h"
#include "cli/console.h"
#include "cli/manual/manual.h"

namespace fabscope::cli {
namespace {

/// We choose these names, so what has one is ours.
constexpr OutputKind kManualOutput{"a manual", [](File /*file*/) { return true; }};

class Generate final : public Command {
 public:
  [[nodiscard]] Manual manual() const override {
    return {"generate", "Write the man pages, and completion for bash and zsh",
            "Examples:\n"
            "  fabscope generate ~/.local/share\n\n"
            "An installed fabscope has them already. Exits 0, 1 on failure, or 2 on bad usage."};
  }

  std::vector<Option> options() override {
    return {{"DIR", "", "They go into its man, bash-completion and zsh folders", &folder_}};
  }

  int run(Console& /*console*/) override {
    if (!folder_) return refuse("name a folder");
    std::vector<CommandDescription> commands;
    for (const auto& command : Registry::instance().make_commands())
      commands.push_back({command->manual(), command->options()});
    std::vector<std::pair<std::string, std::string>> files{
        {"man/man1/fabscope.1", main_man_page(commands)},
        {"bash-completion/completions/fabscope", bash_completion(commands)},
        {"zsh/vendor-completions/_fabscope", zsh_completion(commands)}};
    for (const CommandDescription& command : commands)
      files.emplace_back("man/man1/fabscope-" + command.manual.name + ".1", man_page(command));
    for (const auto& [name, text] : files) {
      if (!write(std::filesystem::path(*folder_) / name, text)) return kFailure;
    }
    return kSuccess;
  }

 private:
  static bool write(const std::filesystem::path& path, std::string_view text) {
    std::error_code error;
    std::filesystem::create_directories(path.parent_path(), error);
    const Result<> written =
        error ? fail("{}: {}", path.string(), error.message()) : write_output(path, kManualOutput, text);
    if (!written) Console::say(written.error().message);
    return written.has_value();
  }

  std::optional<std::string> folder_;
};

const Registered<Generate> kGenerate;

}  // namespace
}  // namespace fabscope::cli
