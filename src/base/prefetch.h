// Asking for memory before it is needed.
#pragma once

#include <cstddef>

namespace fabscope {

inline constexpr std::size_t kCacheLine = 64;

template <std::size_t Lines>
void prefetch(const void* start) {
  for (std::size_t line = 0; line < Lines; ++line)
    __builtin_prefetch(static_cast<const char*>(start) + (line * kCacheLine), 1);
}

}  // namespace fabscope
