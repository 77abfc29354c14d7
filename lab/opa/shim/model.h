/* Connections to the fabric model; opasim/server.py has the other end. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define INTERNAL __attribute__((visibility("hidden")))

#define DEVICE_NAME "hfi1_0"
enum { PORT_NUMBER = 1, PKEY_COUNT = 16 };

/* A connection starts with a hello, which the model answers with a port_status. */
enum purpose { FOR_PORT_STATUS, FOR_MADS, FOR_EVENTS, FOR_CLAIMING_SM };

struct hello {
  uint32_t purpose;
  char host[64]; /* empty for the SM's host */
};

struct port_status {
  uint64_t guid, subnet_prefix;
  uint32_t lid, sm_lid, state, physical_state, capabilities, padding;
  uint16_t pkeys[PKEY_COUNT];
};

/* FOR_MADS then carries these to the model, and plain ib_user_mad records back. */
enum message_kind { REGISTER, UNREGISTER, SEND };

struct message {
  uint32_t kind, agent, body_size;
};

struct registration {
  uint64_t methods[2];
  uint8_t mad_class, class_version, kernel_rmpp, padding[5];
};

/* Returns a socket, or -ENODEV. No DEVICE, or PORT 0, means any. STATUS may be NULL. */
INTERNAL int model_connect(const char* device, int port, enum purpose purpose, struct port_status* status);

/* These move all SIZE bytes or fail. */
INTERNAL bool model_write(int fd, const void* data, size_t size);
INTERNAL bool model_read(int fd, void* data, size_t size);

/* Sets errno and returns its negative, as libibumad does. */
INTERNAL int fail(int error);
