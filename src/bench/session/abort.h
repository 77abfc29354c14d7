// How a test ends early.
#pragma once

#include <string>

#include "base/result.h"
#include "model/link_test.h"

namespace fabscope::bench {

using Failure = model::TestFailure;

/// Any of a test's dozens of steps can fail, on any of its threads, and the answer is always the same: undo
/// it all and tell the peer. So they throw this. It never leaves the layer.
struct Abort {
  Failure failure;
  bool from_peer = false;
};

[[noreturn]] inline void give_up(Failure::Kind kind, std::string_view step, std::string cause,
                                 std::string advice = {}) {
  throw Abort{{kind, std::string(step), std::move(cause), std::move(advice)}};
}

[[noreturn]] inline void give_up(std::string_view step, std::string cause, std::string advice = {}) {
  give_up(Failure::Kind::error, step, std::move(cause), std::move(advice));
}

template <typename T>
T need(Result<T> result, std::string_view step, std::string_view advice = {}) {
  if (!result) give_up(step, std::move(result.error().message), std::string(advice));
  if constexpr (!std::is_void_v<T>) return std::move(*result);
}

}  // namespace fabscope::bench
