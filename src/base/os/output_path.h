// Where a path that is to be written leads.
#pragma once

#include <sys/stat.h>

#include <optional>
#include <string>

#include "base/os/descriptor.h"
#include "base/result.h"

namespace fabscope {

/// A name in an open folder. Whatever happens to the path afterwards, it stays in that folder.
struct OutputPath {
  /// Follows only the symbolic links of trusted users: in a folder that others can write to, a link
  /// could point at any file of ours. The last name need not exist.
  static Result<OutputPath> resolve(const std::string& path);

  Descriptor folder;
  std::string name;
  /// The path of `folder` with a slash at its end, or empty for the working folder. For messages.
  std::string folder_path;
  /// Of what has that name, if anything does. It is never that of a link.
  std::optional<struct stat> status;
  /// The name stands for something that a process has open, as /dev/stdout and /dev/fd/63 do.
  bool is_descriptor = false;
};

/// Root, the user that the process runs as, and the one who ran sudo.
bool is_trusted_user(uid_t user);

}  // namespace fabscope
