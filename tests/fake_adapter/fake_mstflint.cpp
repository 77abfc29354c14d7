// The part of mstflint's ccmdif.so that switches the sniffer.
#include <unistd.h>

#include <algorithm>

#include "adapter.h"

namespace fake_adapter {
namespace {

constexpr std::uint32_t kConnectX5 = 0x20d;

struct SnifferCommand {
  std::uint16_t gvmi;
  std::uint8_t sx_rx;
  std::uint8_t attach_detach;
  std::uint8_t port;
  std::uint32_t sniffer_qpn;
};

struct Handle {
  bool open = false;
  bool identified = false;
  bool unlocked = false;
} handle;

}  // namespace

extern "C" {

void* mopen(const char* name) {
  handle.open = call("mopen", name);
  return handle.open ? &handle : nullptr;
}

int mclose(void* /*file*/) {
  call("mclose");
  handle = {};
  return 0;
}

int mread4(void* /*file*/, unsigned address, std::uint32_t* value) {
  constexpr std::uint32_t kRevision = 0xa00000;
  require(handle.open && address == 0xf0014, "only the hardware id is read");
  handle.identified = call("read_id");
  *value = kRevision | static_cast<std::uint32_t>(setting("FAKE_ADAPTER_ID", kConnectX5));
  return handle.identified ? 4 : -1;
}

int mwrite4(void* /*file*/, unsigned address, std::uint32_t value) {
  const std::uint64_t id = setting("FAKE_ADAPTER_ID", kConnectX5);
  require(handle.identified, "nothing is written to an adapter that has not been identified");
  require(address == (id == 0x21e || id == 0x224 ? 0x1a023f0 : 0x23f0) && value == 0xbadc0ffe,
          "only this adapter's unlocking register is written");
  handle.unlocked = call("unlock");
  return 4;
}

int gcif_set_port_sniffer(void* /*file*/, SnifferCommand* command) {
  const bool attaches = command->attach_detach != 0;
  std::uint32_t& attached = hardware().sniffer_queue_pair.at(command->sx_rx);
  require(handle.unlocked && geteuid() == 0, "the sniffer is switched by root, after unlocking");
  require(command->gvmi == 0 && command->port == 1, "the command names our own function and port");
  require(!attaches || (attached == 0 && command->sniffer_qpn == hardware().ready_queue_pair),
          "a free sniffer is attached to a queue pair that is ready to receive");
  require(attaches || attached == 0 || attached == command->sniffer_qpn, "what was attached is detached");
  constexpr int kTimedOut = 8;
  constexpr int kBusy = 9;
  if (has_fault("slow_firmware")) {
    if (attaches) attached = command->sniffer_qpn;
    return attaches ? kTimedOut : kBusy;
  }
  if (!call(std::string(attaches ? "attach_" : "detach_") + (command->sx_rx != 0 ? "tx" : "rx"))) return 1;
  attached = attaches ? command->sniffer_qpn : 0;
  return 0;
}

int connectib_icmd_set_port_sniffer_size() { return 16; }

void connectib_icmd_set_port_sniffer_pack(const SnifferCommand* command, std::uint8_t* packed) {
  const auto put = [&](int last_byte, std::uint32_t value) {
    for (; value != 0; value >>= 8) packed[last_byte--] = static_cast<std::uint8_t>(value);
  };
  put(3, command->gvmi);
  put(5, command->attach_detach);
  put(7, command->sx_rx);
  put(has_fault("layout") ? 9 : 8, command->port);
  put(15, command->sniffer_qpn);
}

const char* gcif_err_str(int /*status*/) { return "bad parameter"; }

}  // extern "C"

}  // namespace fake_adapter
