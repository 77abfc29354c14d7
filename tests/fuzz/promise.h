// What a fuzz target holds the code to. A broken promise ends the fuzzer, or fails the property test.
#pragma once

#include <algorithm>
#include <stdexcept>
#include <string_view>

namespace fabscope::fuzz {

inline void promise(bool holds, const char* what) {
  if (!holds) throw std::logic_error(what);
}

inline void has_no_controls_but(std::string_view allowed, std::string_view text) {
  const auto is_control = [&](char letter) {
    return (static_cast<unsigned char>(letter) < ' ' || letter == 0x7f) &&
           allowed.find(letter) == allowed.npos;
  };
  promise(std::ranges::none_of(text, is_control), "output holds no control characters");
}

inline void stays_text(std::string_view text) { has_no_controls_but("\n\t", text); }
inline void stays_one_line(std::string_view text) { has_no_controls_but("", text); }

}  // namespace fabscope::fuzz
