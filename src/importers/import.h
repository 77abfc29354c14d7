// From the paths that the user names to what they hold. docs/input.md has the rules.
#pragma once

#include "importers/imported.h"

namespace fabscope::importers {

/// Each path is a file, a directory, an archive, or "-" for standard input. The result does not depend on
/// threads, nor on the order of an archive's members. What cannot be read is among its problems.
Imported import_paths(std::span<const std::string> paths, const Request& request = {});

/// As if `source` were a pipe that the user named.
Imported import_stream(const std::string& name, std::unique_ptr<input::Source> source,
                       const Request& request = {});

/// "12 files, such as a, b, c". `names` must not be empty.
std::string some_files(std::span<const std::string> names, std::string_view noun = "file");

}  // namespace fabscope::importers
