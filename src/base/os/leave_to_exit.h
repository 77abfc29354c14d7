// Memory that the system takes back faster than a destructor would.
#pragma once

#include <utility>

namespace fabscope {

/// For what a command needs no more, and would take long to free piece by piece just before it exits.
template <typename Value>
void leave_to_exit(Value value) {
  [[maybe_unused]] static const Value* volatile kept = nullptr;
  kept = new Value(std::move(value));
}

}  // namespace fabscope
