// What a fuzz target holds the code to. A broken promise ends the fuzzer, or fails the property test.
#pragma once

#include <algorithm>
#include <stdexcept>
#include <string_view>

namespace fabscope::fuzz {

inline void promise(bool holds, const char* what) {
  if (!holds) throw std::logic_error(what);
}

inline void stays_text(std::string_view text) {
  const auto is_control = [](char letter) {
    return (static_cast<unsigned char>(letter) < ' ' && letter != '\n' && letter != '\t') || letter == 0x7f;
  };
  promise(std::ranges::none_of(text, is_control), "output holds no control characters");
}

}  // namespace fabscope::fuzz
