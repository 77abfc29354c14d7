// OpenSM's log.
#include <array>

#include "importers/logs/messages.h"

namespace fabscope::importers::logs {

std::span<const Message> manager_messages() {
  using enum model::Sign;
  using enum Message::Trait;
  // clang-format off
  static constexpr auto kMessages = std::to_array<Message>({
      {manager_start, R"(OpenSM \d+\.\d+.*)", "", kIsCommon},
      {manager_state, R"(Entering (?P<detail>MASTER|STANDBY) state)"},
      {subnet_up, R"(SUBNET UP)"},
      {manager_error, R"(SM port is down)", "its own port is down"},
      {manager_error, R"(Errors during initialization)", "it cannot finish setting the subnet up"},
      {trap, R"(Received Generic Notice type:\w+ num:{code} .* from LID:(?P<lid>(?:0x)?[[:xdigit:]]+)(?: Port {number})?)"},
      {node_guid, R"(Reporting Urgent Notice .* LID {lid}, GUID {guid})"},
      {port_removed, R"(Removed port with GUID:{guid} LID range \[(?P<lid>\w+), ?\w+\] of node: ?(?P<detail>.*))"},
      {port_added, R"(Discovered new port with GUID:{guid} LID range \[(?P<lid>\w+), ?\w+\] of node: ?(?P<detail>.*))"},
      {link_state, R"(Switch {guid} (?P<detail>.*) port {number}(?:\(\S+\))? changed state from \w+ to {group})"},
      {duplicate_guid, R"(ERR 0D\d\d: Found duplicated node.*)"},
      {query_timeout, R"(MAD completed in error \(IB_TIMEOUT\).*)"},
  });
  // clang-format on
  return kMessages;
}

}  // namespace fabscope::importers::logs
