#include "model/link_test.h"

#include <fmt/core.h>

#include <array>

#include "base/address.h"

namespace fabscope::model {

std::string TestGid::text() const {
  TextBuffer out;
  append_ipv6(out, bytes);
  return std::string(out.view());
}

std::string TestPort::name() const { return fmt::format("{}:{}", device, number); }

std::string TestEnd::text() const {
  std::string words = host.empty() ? address : host;
  if (!address.empty() && address != words) words += fmt::format(" ({})", address);
  if (!interface.empty()) words += ' ' + interface;
  if (!port) return words;
  words += ' ' + port->name();
  if (!port->is_ethernet()) words += fmt::format(" LID {}", port->lid);
  if (const auto& gid = port->gid)
    words += fmt::format(" GID {} {} ({})", gid->index, gid->text(), name_of(gid->type));
  return words + fmt::format(" MTU {}", port->mtu);
}

RailTotal::RailTotal(std::span<const TestResult> results) : rails(results.size()) {
  for (const TestResult& result : results) {
    failed += result.failure ? 1U : 0U;
    if (result.bytes_per_second) bytes_per_second = bytes_per_second.value_or(0) + *result.bytes_per_second;
    if (result.messages_per_second)
      messages_per_second = messages_per_second.value_or(0) + *result.messages_per_second;
  }
}

std::string_view name_of(GidType type) {
  return std::array{"InfiniBand", "RoCE v1", "RoCE v2"}.at(static_cast<std::size_t>(type));
}

std::string_view name_of(TestFailure::Kind kind) {
  constexpr std::array kNames{"error",    "unsupported", "unreachable", "refused",
                              "mismatch", "silent",      "corrupt",     "interrupted"};
  return kNames.at(static_cast<std::size_t>(kind));
}

}  // namespace fabscope::model
