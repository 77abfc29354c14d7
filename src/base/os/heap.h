// The heap, when it is about to hold a large model.
#pragma once

#include <cstddef>
#include <utility>

namespace fabscope {

/// Asks for huge pages for about so many bytes to come. Those that are never used cost nothing.
void expect_allocations(std::size_t bytes);

/// For what a command needs no more, and would take long to free piece by piece just before it exits.
template <typename Value>
void leave_to_exit(Value value) {
  [[maybe_unused]] static const Value* volatile kept = nullptr;
  kept = new Value(std::move(value));
}

}  // namespace fabscope
