// A stream as text.
#pragma once

#include "base/text_file.h"
#include "input/stream.h"

namespace fabscope::input {

Lines lines_of(Stream stream);

/// Of one file, through any compression. "-" is standard input. An error leaves naming it to the caller.
Result<Lines> open_lines(const std::string& path);

}  // namespace fabscope::input
