#include "base/ids.h"

#include "base/text/parse.h"

namespace fabscope {

std::optional<Guid> Guid::parse(std::string_view text) {
  std::optional<std::uint64_t> number;
  if (text.starts_with("0x") || text.starts_with("0X")) {
    number = whole_number(text.substr(2), 16);
  } else {
    std::string digits(text);
    std::erase(digits, ':');
    if (digits.size() == 16) number = whole_number(digits, 16);
  }
  return number ? std::optional(Guid{*number}) : std::nullopt;
}

std::optional<Lid> Lid::parse(std::string_view text) {
  constexpr std::uint64_t kLongest = 0xff'ffff;
  const Result<std::uint64_t> number =
      parse_count(text.starts_with("lid:") ? text.substr(4) : text, 1, kLongest);
  if (!number || text.size() >= 16) return std::nullopt;
  return Lid{static_cast<std::uint32_t>(*number)};
}

std::string Guid::text() const { return fmt::format("0x{:016x}", value); }

}  // namespace fabscope
