// Giving up root once it has done what only root can.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "base/result.h"

namespace fabscope {

struct Account {
  std::string name;
  uid_t user = 0;
  gid_t group = 0;
  /// Named or behind sudo, so that the files are meant for it too.
  bool owns_files = false;
};

/// The little of root's power that a process may still need.
struct KeptRights {
  /// Besides the account's own.
  std::vector<gid_t> groups;
  /// CAP_IPC_LOCK, if the process has it.
  bool locks_memory = false;
};

/// Whom to go on as: the user named, else the one who ran sudo, else nobody. None if the process is not root.
Result<std::optional<Account>> account_to_become(const std::optional<std::string>& name);

/// Drops every other capability for good, even if it fails to change the user. The process must have one
/// thread.
Result<> give_up_privileges(const std::optional<Account>& account, const KeptRights& kept = {});

}  // namespace fabscope
