// A stream as text.
#pragma once

#include "base/text_file.h"
#include "input/stream.h"

namespace fabscope::input {

/// `onlooker` sees each byte as it is read.
Lines lines_of(Stream stream, std::function<void(std::string_view)> onlooker = {});

/// Of one file, through any compression. "-" is standard input. An error leaves naming it to the caller.
Result<Lines> open_lines(const std::string& path);

}  // namespace fabscope::input
