// Loaded with LD_PRELOAD: socket() answers as on a kernel that was booted with ipv6.disable=1.
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>

int socket(int domain, int type, int protocol) noexcept {
  if (domain != AF_INET6) return static_cast<int>(syscall(SYS_socket, domain, type, protocol));
  errno = EAFNOSUPPORT;
  return -1;
}
