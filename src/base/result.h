// A value, or the reason why there is none.
#pragma once

#include <fmt/core.h>

#include <cerrno>
#include <string>
#include <system_error>
#include <tl/expected.hpp>
#include <utility>

namespace fabscope {

/// One line for the operator that names the cause and the place.
struct Error {
  std::string message;
};

template <typename T = void>
class [[nodiscard]] Result : public tl::expected<T, Error> {
 public:
  using tl::expected<T, Error>::expected;
};

template <typename... Args>
tl::unexpected<Error> fail(fmt::format_string<Args...> format, Args&&... args) {
  return tl::unexpected(Error{fmt::format(format, std::forward<Args>(args)...)});
}

inline tl::unexpected<Error> fail(Error error) { return tl::unexpected(std::move(error)); }

/// The system's words for the current `errno`.
inline std::string errno_text() { return std::generic_category().message(errno); }

}  // namespace fabscope
