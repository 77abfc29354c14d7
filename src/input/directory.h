// From the paths that the user named to the files under them.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

namespace fabscope::input {

struct Entry {
  enum class Type : std::uint8_t {
    file,
    /// Standard input, or a pipe or device that the user named. It may keep its reader waiting.
    stream,
    /// A directory that is read as a whole, and not entered.
    whole_directory,
    /// In a directory, and never opened: an empty file, a pipe, a device, a socket, or a link to no file.
    no_content,
    /// Another of the user's paths leads to it too, and has it.
    repeated,
    /// `error` says why.
    unreadable,
  };

  std::string path;
  Type type = Type::file;
  /// The user named it, and not a directory above it.
  bool is_named = false;
  /// Which of the user's paths led to it.
  std::size_t root = 0;
  std::string error;
};

/// In the order of `paths`, and under each sorted by path. A file that several paths or links lead to is
/// listed once. A link to a directory is followed only if the user named it, so there are no loops, and a
/// link in someone's report cannot lead into this machine's own directories.
std::vector<Entry> list_entries(std::span<const std::string> paths,
                                const std::function<bool(const std::string& directory)>& is_read_whole);

}  // namespace fabscope::input
