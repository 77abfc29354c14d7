/* Preloaded into fe alone.
 *
 * fe reads TCP_USER_TIMEOUT from each new connection with an uninitialised
 * length, and drops the connection when that happens to be negative.
 */
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

int getsockopt(int fd, int level, int option, void* value, socklen_t* length) {
  if (level == IPPROTO_TCP && option == TCP_USER_TIMEOUT) *length = sizeof(int);
  return (int)syscall(SYS_getsockopt, fd, level, option, value, length);
}
