// The adapter behind the fake libibverbs and the fake mstflint. Its environment:
//
//   FAKE_ADAPTER           a folder with `state`, `log` and `traffic`, a pcap file of what the port carries
//   FAKE_ADAPTER_PACKETS   how many packets to deliver, going round the traffic (default: each once)
//   FAKE_ADAPTER_DELAY_MS  from attaching until they come
//   FAKE_ADAPTER_FAULT     a call that fails, by its name in the log, or one of those that the code names
//   FAKE_ADAPTER_ID        the hardware id (default: ConnectX-5's)
//   FAKE_ADAPTER_NULL      fill each buffer once and never again, so as to cost next to nothing
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace fake_adapter {

/// Shared by all processes, and it outlives them, as the firmware's state does.
struct Hardware {
  std::uint32_t ready_queue_pair;
  std::array<std::uint32_t, 2> sniffer_queue_pair;  ///< for receiving, and for transmitting
};

Hardware& hardware();

std::string path_of(std::string_view file);
std::uint64_t setting(const char* name, std::uint64_t otherwise);
bool has_fault(std::string_view name);

/// Logs the call. False, with `errno` set, if it is to fail.
bool call(const std::string& name, const std::string& details = "");
/// Logs a line that no test may find, unless the rule holds.
void require(bool holds, std::string_view rule);

}  // namespace fake_adapter
