#include "bench/server/unprivileged.h"

#include <sys/resource.h>
#include <sys/stat.h>

#include <filesystem>

#include "base/os/privilege.h"
#include "verbs/device.h"
#include "verbs/scatter.h"

namespace fabscope::bench {
namespace {

/// False if a limit remains, as in a container that has CAP_IPC_LOCK and not CAP_SYS_RESOURCE.
bool lift_locked_memory_limit() {
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  if (setrlimit(RLIMIT_MEMLOCK, &limit) == 0) return true;
  getrlimit(RLIMIT_MEMLOCK, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_MEMLOCK, &limit);
  return false;
}

struct DeviceAccess {
  /// Those through which the user can open the device files that are not open to all.
  std::vector<gid_t> groups;
  /// A device file that no group would open, if there is one.
  std::string closed_file;
};

/// Each test opens its device afresh, long after root is gone.
DeviceAccess device_access_of(uid_t user) {
  DeviceAccess access;
  std::error_code absent;
  for (const auto& entry : std::filesystem::directory_iterator("/dev/infiniband", absent)) {
    const std::string name = entry.path().filename();
    struct stat status{};
    if ((!name.starts_with("uverbs") && name != "rdma_cm") || stat(entry.path().c_str(), &status) != 0)
      continue;
    const auto grants = [&](mode_t bits) { return (status.st_mode & bits) == bits; };
    if (status.st_uid == user || grants(S_IROTH | S_IWOTH)) continue;
    if (grants(S_IRGRP | S_IWGRP)) {
      access.groups.push_back(status.st_gid);
    } else if (status.st_uid == 0) {
      access.closed_file = entry.path();
    }
  }
  return access;
}

/// Some distributions open NVIDIA's device files only to a group such as video.
void add_gpu_groups(std::vector<gid_t>& groups) {
  struct stat status{};
  for (const char* file : {"/dev/nvidiactl", "/dev/nvidia-uvm"}) {
    if (stat(file, &status) == 0 && (status.st_mode & (S_IWGRP | S_IWOTH)) == S_IWGRP && status.st_gid != 0)
      groups.push_back(status.st_gid);
  }
}

}  // namespace

Result<> give_up_root(const std::optional<std::string>& user,
                      const std::function<void(const std::string&)>& warn) {
  verbs::ScatterToCompletion::prepare();
  Result<std::optional<Account>> found = account_to_become(user);
  if (!found) return fail(found.error());
  std::optional<Account> account = std::move(*found);
  // Asking also loads the provider libraries, which may lie where only root can read.
  const bool has_rdma = !verbs::device_names().empty();
  KeptRights kept{.locks_memory = !lift_locked_memory_limit() && has_rdma};
  if (account) {
    const DeviceAccess access = device_access_of(account->user);
    kept.groups = access.groups;
    if (has_rdma) add_gpu_groups(kept.groups);
    if (!access.closed_file.empty()) {
      warn(fmt::format(
          "only root can open {}, so {}", access.closed_file,
          user ? "RDMA tests on it will fail" : "this process stays root, without root's capabilities"));
      if (!user) account.reset();
    }
  }
  Result<> dropped = give_up_privileges(account, kept);
  if (dropped || user) return dropped;
  warn(dropped.error().message);
  return {};
}

}  // namespace fabscope::bench
