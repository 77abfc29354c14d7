// What the unit tests share.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "support/recording.h"

namespace fabscope::test {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

}  // namespace fabscope::test
