// Giving up root once the source is open.
#pragma once

#include <sys/types.h>

#include <optional>

#include "base/result.h"

namespace fabscope::capture {

struct Account {
  std::string name;
  uid_t user = 0;
  gid_t group = 0;
  /// Named or behind sudo, so that the files are meant for it too.
  bool owns_files = false;
};

/// Whom to go on as: the user named, else the one who ran sudo, else nobody. None if the process is not root.
Result<std::optional<Account>> account_to_become(const std::optional<std::string>& name);

/// Drops every capability for good, even if it fails to change the user. The process must have one thread.
Result<> give_up_privileges(const std::optional<Account>& account);

}  // namespace fabscope::capture
