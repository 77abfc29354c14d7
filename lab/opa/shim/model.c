#include "model.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define SOCKET_NAME "\0opa-sim/device"

int fail(int error) {
  errno = error;
  return -error;
}

bool model_write(int fd, const void* data, size_t size) {
  for (size_t done = 0; done < size;) {
    ssize_t count = send(fd, (const char*)data + done, size - done, MSG_NOSIGNAL);
    if (count > 0)
      done += (size_t)count;
    else if (errno != EINTR && errno != EAGAIN)
      return false;
  }
  return true;
}

bool model_read(int fd, void* data, size_t size) {
  for (size_t done = 0; done < size;) {
    ssize_t count = recv(fd, (char*)data + done, size - done, 0);
    if (count > 0)
      done += (size_t)count;
    else if (count == 0 || (errno != EINTR && errno != EAGAIN))
      return false;
  }
  return true;
}

int model_connect(const char* device, int port, enum purpose purpose, struct port_status* status) {
  const struct sockaddr_un address = {AF_UNIX, SOCKET_NAME};
  const socklen_t length = offsetof(struct sockaddr_un, sun_path) + sizeof SOCKET_NAME - 1;
  const char* host = getenv("OPA_SIM_HOST");
  struct hello hello = {.purpose = purpose};
  struct port_status unwanted;

  if ((device && strcmp(device, DEVICE_NAME) != 0) || (port && port != PORT_NUMBER)) return fail(ENODEV);
  snprintf(hello.host, sizeof hello.host, "%s", host ? host : "");
  int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (fd < 0) return fail(ENODEV);
  if (connect(fd, (const struct sockaddr*)&address, length) == 0 && model_write(fd, &hello, sizeof hello) &&
      model_read(fd, status ? status : &unwanted, sizeof *status))
    return fd;
  close(fd);
  return fail(ENODEV);
}
