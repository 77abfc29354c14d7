/* libibumad's calls that would use /dev/infiniband/umadN. A port ID is a socket.
 *
 * Calls that only touch a buffer, such as umad_set_addr and umad_status, are
 * left to the real library.
 */
#include "model.h"

#include <errno.h>
#include <infiniband/umad.h>
#include <poll.h>
#include <pthread.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum { MAX_FD = 4096, MAD_HEADER_SIZE = 24, OUI_CLASS_VERSION = 1 };

/* The sockets are streams, so threads must take turns at whole messages. */
static pthread_mutex_t send_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t receive_lock = PTHREAD_MUTEX_INITIALIZER;
static bool registered[MAX_FD][UMAD_CA_MAX_AGENTS]; /* changed under send_lock */

/* The real library picks an older, shorter header unless it has opened a device. */
size_t umad_size(void) { return sizeof(ib_user_mad_t); }
void* umad_get_mad(void* umad) { return ((ib_user_mad_t*)umad)->data; }
int umad_get_pkey(void* umad) { return ((ib_user_mad_t*)umad)->addr.pkey_index; }

int umad_set_pkey(void* umad, int index) {
  ((ib_user_mad_t*)umad)->addr.pkey_index = (uint16_t)index;
  return 0;
}

int umad_open_port(const char* name, int port) {
  int fd = model_connect(name, port, FOR_MADS, NULL);
  if (fd >= MAX_FD) {
    close(fd);
    return fail(EMFILE);
  }
  if (fd >= 0) memset(registered[fd], 0, sizeof registered[fd]);
  return fd;
}

int umad_close_port(int fd) { return close(fd); }
int umad_get_fd(int fd) { return fd; }

static bool is_port(int fd) { return fd >= 0 && fd < MAX_FD; }

static bool is_agent(int fd, int agent) {
  return is_port(fd) && agent >= 0 && agent < UMAD_CA_MAX_AGENTS && registered[fd][agent];
}

/* The caller holds send_lock. */
static int post(int fd, enum message_kind kind, int agent, const void* body, size_t size) {
  const struct message header = {kind, (uint32_t)agent, (uint32_t)size};
  return model_write(fd, &header, sizeof header) && model_write(fd, body, size) ? 0 : fail(EIO);
}

/* Returns the agent's ID. METHODS is a 128-bit mask, or NULL for a pure client. */
static int add_agent(int fd, int mad_class, int version, bool kernel_rmpp, const void* methods) {
  struct registration registration = {
      .mad_class = (uint8_t)mad_class, .class_version = (uint8_t)version, .kernel_rmpp = kernel_rmpp};
  if (!is_port(fd)) return fail(EINVAL);
  if (methods) memcpy(registration.methods, methods, sizeof registration.methods);

  pthread_mutex_lock(&send_lock);
  int agent = 0;
  while (is_agent(fd, agent)) agent++;
  int result = agent < UMAD_CA_MAX_AGENTS ? post(fd, REGISTER, agent, &registration, sizeof registration)
                                          : fail(ENOMEM);
  if (result == 0) registered[fd][agent] = true;
  pthread_mutex_unlock(&send_lock);
  return result < 0 ? result : agent;
}

int umad_register(int fd, int mad_class, int version, uint8_t rmpp_version, long methods[16 / sizeof(long)]) {
  return add_agent(fd, mad_class, version, rmpp_version != 0, methods);
}

int umad_register_oui(int fd, int mad_class, uint8_t rmpp_version, uint8_t oui[3],
                      long methods[16 / sizeof(long)]) {
  (void)oui;
  return add_agent(fd, mad_class, OUI_CLASS_VERSION, rmpp_version != 0, methods);
}

/* Unlike the others, this reports failure with a positive errno value. */
int umad_register2(int fd, struct umad_reg_attr* attr, uint32_t* id) {
  bool kernel_rmpp = attr->rmpp_version && !(attr->flags & UMAD_USER_RMPP);
  int agent = add_agent(fd, attr->mgmt_class, attr->mgmt_class_version, kernel_rmpp, attr->method_mask);
  if (agent < 0) return -agent;
  *id = (uint32_t)agent;
  return 0;
}

int umad_unregister(int fd, int agent) {
  pthread_mutex_lock(&send_lock);
  int result = is_agent(fd, agent) ? post(fd, UNREGISTER, agent, NULL, 0) : fail(EINVAL);
  if (result == 0) registered[fd][agent] = false;
  pthread_mutex_unlock(&send_lock);
  return result;
}

int umad_send(int fd, int agent, void* umad, int length, int timeout_ms, int retries) {
  ib_user_mad_t* header = umad;
  header->agent_id = (uint32_t)agent;
  header->timeout_ms = (uint32_t)timeout_ms;
  header->retries = (uint32_t)retries;

  pthread_mutex_lock(&send_lock);
  int result = is_agent(fd, agent) && length >= MAD_HEADER_SIZE
                   ? post(fd, SEND, agent, umad, sizeof *header + (size_t)length)
                   : fail(EINVAL);
  pthread_mutex_unlock(&send_lock);
  return result;
}

int umad_poll(int fd, int timeout_ms) {
  struct pollfd wanted = {.fd = fd, .events = POLLIN};
  int ready = poll(&wanted, 1, timeout_ms);
  return ready > 0 ? 0 : fail(ready == 0 ? ETIMEDOUT : EIO);
}

/* The caller holds receive_lock. A MAD that does not fit is left to be read again. */
static int take(int fd, ib_user_mad_t* umad, int* length) {
  const size_t room = sizeof *umad + (size_t)*length;
  if (umad_poll(fd, 0) < 0) return fail(EWOULDBLOCK);
  if (recv(fd, umad, sizeof *umad, MSG_PEEK | MSG_WAITALL) != sizeof *umad) return fail(EIO);
  *length = (int)(umad->length - sizeof *umad);
  if (umad->length > room) {
    recv(fd, umad, room, MSG_PEEK); /* callers may look at the start */
    return fail(ENOSPC);
  }
  return model_read(fd, umad, umad->length) ? (int)umad->agent_id : fail(EIO);
}

int umad_recv(int fd, void* umad, int* length, int timeout_ms) {
  if (!umad || !length || *length < 0) return fail(EINVAL);
  int result = timeout_ms ? umad_poll(fd, timeout_ms) : 0;
  if (result < 0) return result;
  pthread_mutex_lock(&receive_lock);
  result = take(fd, umad, length);
  pthread_mutex_unlock(&receive_lock);
  return result;
}
