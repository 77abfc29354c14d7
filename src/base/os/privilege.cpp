#include "base/os/privilege.h"

#include <grp.h>
#include <linux/capability.h>
#include <pwd.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>

namespace fabscope {
namespace {

std::optional<Account> find_account(const char* name) {
  const passwd* entry = getpwnam(name);  // NOLINT(concurrency-mt-unsafe): there is one thread so far
  if (entry == nullptr) return std::nullopt;
  return Account{name, entry->pw_uid, entry->pw_gid, true};
}

Result<> change_user(const Account& account, const KeptRights& kept) {
  // The kernel forgets this when the user changes, and a launcher may rely on it to end the process.
  int parent_death_signal = 0;
  prctl(PR_GET_PDEATHSIG, &parent_death_signal);
  const pid_t parent = getppid();
  prctl(PR_SET_KEEPCAPS, kept.locks_memory ? 1 : 0);
  if (setgroups(kept.groups.size(), kept.groups.data()) != 0 ||
      setresgid(account.group, account.group, account.group) != 0 ||
      setresuid(account.user, account.user, account.user) != 0) {
    return fail("cannot become user {}: {}", account.name, errno_text());
  }
  prctl(PR_SET_PDEATHSIG, parent_death_signal);
  if (getppid() != parent) kill(getpid(), parent_death_signal);
  return {};
}

}  // namespace

Result<std::optional<Account>> account_to_become(const std::optional<std::string>& name) {
  if (name) {
    const auto named = find_account(name->c_str());
    if (!named) return fail("--user: there is no user {}", *name);
    if (geteuid() != 0 && geteuid() != named->user) return fail("--user: only root can become {}", *name);
    if (geteuid() == 0) return named;
  }
  if (geteuid() != 0) return std::nullopt;
  if (const char* invoker = secure_getenv("SUDO_USER")) {
    if (auto account = find_account(invoker); account && account->user != 0) return account;
  }
  constexpr uid_t kOverflowId = 65534;
  return Account{"nobody", kOverflowId, kOverflowId};
}

Result<> give_up_privileges(const std::optional<Account>& account, const KeptRights& kept) {
  Result<> changed = account && account->user != 0 ? change_user(*account, kept) : Result<>();
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> held{};
  syscall(SYS_capget, &header, held.data());
  const std::uint32_t left = kept.locks_memory ? held[0].permitted & (1U << CAP_IPC_LOCK) : 0;
  held = {{{.effective = left, .permitted = left}}};
  if (syscall(SYS_capset, &header, held.data()) != 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0)
    return fail("cannot give up capabilities: {}", errno_text());
  return changed;
}

}  // namespace fabscope
