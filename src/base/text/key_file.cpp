#include "base/text/key_file.h"

#include "base/text/parse.h"
#include "base/text/text.h"

namespace fabscope {

Result<std::uint64_t> parse_key(std::string_view text) {
  const std::string lower = lower_case(trimmed(text));
  const bool is_hex = lower.starts_with("0x");
  const std::optional<std::uint64_t> key = is_hex ? whole_number(lower.substr(2), 16) : whole_number(lower);
  // Leading zeros may be hexadecimal without its 0x, and OpenSM would take them for octal.
  if (!key || (!is_hex && lower.starts_with('0') && *key != 0))
    return fail("a key is 0x and up to 16 hexadecimal digits, or a decimal number");
  return *key;
}

Result<std::uint64_t> read_key(Lines& lines, std::string_view setting) {
  constexpr std::uint64_t kMaxLines = 10'000;
  std::optional<std::uint64_t> found;
  while (const auto line = lines.next()) {
    if (lines.number() > kMaxLines) return fail("it is too long to be a key or an opensm.conf");
    std::string_view value = trimmed(line->substr(0, line->find('#')));
    if (const std::size_t gap = value.find_first_of(" \t"); gap != std::string_view::npos) {
      if (value.substr(0, gap) != setting) continue;
      value.remove_prefix(gap);
    } else if (value.empty() || value.find('_') != std::string_view::npos) {
      continue;  // A setting of OpenSM's with no value.
    }
    const Result<std::uint64_t> key = parse_key(value);
    if (!key) return fail("line {}: {}", lines.number(), key.error().message);
    if (found && *found != *key) return fail("line {}: there is a second key", lines.number());
    found = *key;
  }
  if (const std::optional<Error>& error = lines.error()) return fail(*error);
  if (!found) return fail("it holds no key, alone on a line or after '{}'", setting);
  return *found;
}

}  // namespace fabscope
