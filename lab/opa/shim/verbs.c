/* The little of libibverbs that libopamgt needs, to learn that its port has changed. */
#include "model.h"

#include <errno.h>
#include <infiniband/verbs.h>
#include <stdlib.h>
#include <unistd.h>

static struct ibv_device device = {.node_type = IBV_NODE_CA, .name = DEVICE_NAME};
static struct ibv_device* devices[] = {&device, NULL};

struct ibv_device** ibv_get_device_list(int* count) {
  if (count) *count = 1;
  return devices;
}

void ibv_free_device_list(struct ibv_device** list) { (void)list; }

struct ibv_context* ibv_open_device(struct ibv_device* chosen) {
  struct ibv_context* context = calloc(1, sizeof *context);
  if (!context) return NULL;
  context->device = chosen;
  context->async_fd = model_connect(chosen->name, PORT_NUMBER, FOR_EVENTS, NULL);
  if (context->async_fd < 0) {
    free(context);
    return NULL;
  }
  return context;
}

int ibv_close_device(struct ibv_context* context) {
  close(context->async_fd);
  free(context);
  return 0;
}

/* Every change is reported as the same event, on which libopamgt rereads the port. */
int ibv_get_async_event(struct ibv_context* context, struct ibv_async_event* event) {
  char byte;
  if (read(context->async_fd, &byte, 1) != 1) return -1;
  event->event_type = IBV_EVENT_PORT_ACTIVE;
  event->element.port_num = PORT_NUMBER;
  return 0;
}

void ibv_ack_async_event(struct ibv_async_event* event) { (void)event; }

/* There are no queue pairs. Failing here makes libopamgt's notice subscription fail cleanly. */
struct ibv_comp_channel* ibv_create_comp_channel(struct ibv_context* context) {
  (void)context;
  errno = EOPNOTSUPP;
  return NULL;
}
