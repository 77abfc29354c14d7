#include "cli/key_option.h"

#include <algorithm>
#include <cstdlib>

#include "base/text/key_file.h"
#include "base/text/text.h"

namespace fabscope::cli {
namespace {

Result<std::uint64_t> read_key_file(const std::string& path, const KeyKind& kind) {
  Result<File> file = File::open(path);
  if (!file && parse_key(path)) return fail("it takes the name of a file that holds the key, not the key");
  if (!file) return fail("{}: {}", path, file.error().message);
  Lines lines(std::move(*file));
  Result<std::uint64_t> key = read_key(lines, kind.setting);
  if (!key) return fail("{}: {}", path, key.error().message);
  return key;
}

}  // namespace

void KeyOption::add_to(std::vector<Option>& options) {
  options.push_back(
      {fmt::format("{}-file", kind_->flag), "FILE",
       fmt::format("Holds {} (or set {})", kind_->help, kind_->variable),
       into(from_file_, [kind = kind_](const std::string& path) { return read_key_file(path, *kind); })});
}

Result<std::optional<std::uint64_t>> KeyOption::key() const {
  const char* text = secure_getenv(kind_->variable);
  if (from_file_ || text == nullptr || *text == '\0') return from_file_;
  const Result<std::uint64_t> parsed = parse_key(text);
  if (!parsed) return fail("{}: {}", kind_->variable, parsed.error().message);
  return *parsed;
}

std::optional<std::string> refusal_of_key_flags(std::span<const char* const> arguments) {
  // Also as infiniband-diags spell them: --m_key and --smkey.
  const auto letters_of = [](std::string_view word) {
    std::string letters = lower_case(word.substr(0, word.find_first_of("= ")));
    std::erase_if(letters, [](char letter) { return letter == '-' || letter == '_'; });
    return letters;
  };
  for (const std::string_view word : arguments) {
    for (const KeyKind* kind : {&kMKey, &kSmKey}) {
      if (!word.starts_with("--") || letters_of(word) != letters_of(kind->flag)) continue;
      return fmt::format(
          "{0} is refused, since other users can read a command line: put the key in a file and name that "
          "with {0}-file, or set {1}",
          kind->flag, kind->variable);
    }
  }
  return std::nullopt;
}

}  // namespace fabscope::cli
