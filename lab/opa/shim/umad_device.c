/* libibumad's device queries, which would read sysfs: one adapter with one port. */
#include "model.h"

#include <endian.h>
#include <errno.h>
#include <infiniband/umad.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { NODE_TYPE_HOST = 1, GIGABITS_PER_SECOND = 100 };

int umad_init(void) { return 0; }
int umad_done(void) { return 0; }

int umad_get_cas_names(char names[][UMAD_CA_NAME_LEN], int max) {
  if (max < 1) return 0;
  strcpy(names[0], DEVICE_NAME);
  return 1;
}

struct umad_device_node* umad_get_ca_device_list(void) {
  struct umad_device_node* list = calloc(1, sizeof *list);
  if (list) list->ca_name = DEVICE_NAME;
  return list;
}

void umad_free_ca_device_list(struct umad_device_node* list) { free(list); }

int umad_get_port(const char* name, int number, umad_port_t* port) {
  struct port_status status;
  int fd = model_connect(name, number, FOR_PORT_STATUS, &status);
  if (fd < 0) return fd;
  close(fd);

  *port = (umad_port_t){
      .ca_name = DEVICE_NAME,
      .portnum = PORT_NUMBER,
      .base_lid = status.lid,
      .sm_lid = status.sm_lid,
      .state = status.state,
      .phys_state = status.physical_state,
      .rate = GIGABITS_PER_SECOND,
      .capmask = htobe32(status.capabilities),
      .gid_prefix = htobe64(status.subnet_prefix),
      .port_guid = htobe64(status.guid),
      .pkeys_size = PKEY_COUNT,
      .pkeys = malloc(sizeof status.pkeys),
      .link_layer = "InfiniBand",
  };
  if (!port->pkeys) return fail(ENOMEM);
  memcpy(port->pkeys, status.pkeys, sizeof status.pkeys);
  for (int index = 0; index < PKEY_COUNT; ++index) {
    // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing here sets the environment
    if (port->pkeys[index] == 0xffff && getenv("OPA_SIM_LIMITED")) port->pkeys[index] = 0;
  }
  return 0;
}

int umad_release_port(umad_port_t* port) {
  free(port->pkeys);
  port->pkeys = NULL;
  return 0;
}

int umad_get_ca(const char* name, umad_ca_t* ca) {
  umad_port_t* port = malloc(sizeof *port);
  int result = port ? umad_get_port(name, PORT_NUMBER, port) : fail(ENOMEM);
  if (result < 0) {
    free(port);
    return result;
  }
  *ca = (umad_ca_t){
      .ca_name = DEVICE_NAME,
      .node_type = NODE_TYPE_HOST,
      .numports = 1,
      .node_guid = port->port_guid,
      .system_guid = port->port_guid,
      .ports[PORT_NUMBER] = port,
  };
  return 0;
}

int umad_release_ca(umad_ca_t* ca) {
  if (ca->ports[PORT_NUMBER]) umad_release_port(ca->ports[PORT_NUMBER]);
  free(ca->ports[PORT_NUMBER]);
  ca->ports[PORT_NUMBER] = NULL;
  return 0;
}

/* The list is indexed by port number, so it starts with a zero. */
int umad_get_ca_portguids(const char* name, __be64* guids, int max) {
  umad_port_t port;
  if (max <= PORT_NUMBER) return fail(ENOMEM);
  int result = umad_get_port(name, PORT_NUMBER, &port);
  if (result < 0) return result;
  guids[0] = 0;
  guids[PORT_NUMBER] = port.port_guid;
  umad_release_port(&port);
  return PORT_NUMBER + 1;
}

/* An SM opens this file to mark its port. Here, asking for the name is enough. */
int umad_get_issm_path(const char* name, int port, char path[], int max) {
  int fd = model_connect(name, port, FOR_CLAIMING_SM, NULL);
  if (fd < 0) return fd;
  close(fd);
  snprintf(path, (size_t)max, "/dev/null");
  return 0;
}
