// What the unit tests share.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "support/recording.h"

namespace fabscope::test {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

inline model::Counter counter(std::string_view key) { return model::find_counter(key)->counter; }

}  // namespace fabscope::test
