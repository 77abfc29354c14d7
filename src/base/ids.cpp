#include "base/ids.h"

#include "base/parse.h"

namespace fabscope {

std::optional<Guid> Guid::parse(std::string_view text) {
  std::string digits(text);
  if (text.starts_with("0x") || text.starts_with("0X")) {
    digits.erase(0, 2);
  } else {
    std::erase(digits, ':');
    if (digits.size() != 16) return std::nullopt;
  }
  const auto number = whole_number(digits, 16);
  return number ? std::optional(Guid{*number}) : std::nullopt;
}

std::string Guid::text() const { return fmt::format("0x{:016x}", value); }

}  // namespace fabscope
