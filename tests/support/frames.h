// Builds RoCEv2 frames for tests and benchmarks.
#pragma once

#include <initializer_list>
#include <vector>

#include "wire/field.h"

namespace fabscope::test {

using Buffer = std::vector<std::uint8_t>;

namespace op {
inline constexpr std::uint8_t kSendFirst = 0x00;
inline constexpr std::uint8_t kSendLast = 0x02;
inline constexpr std::uint8_t kSendOnly = 0x04;
inline constexpr std::uint8_t kWriteFirst = 0x06;
inline constexpr std::uint8_t kWriteMiddle = 0x07;
inline constexpr std::uint8_t kWriteLast = 0x08;
inline constexpr std::uint8_t kWriteOnly = 0x0a;
inline constexpr std::uint8_t kRead = 0x0c;
inline constexpr std::uint8_t kResponseFirst = 0x0d;
inline constexpr std::uint8_t kResponseMiddle = 0x0e;
inline constexpr std::uint8_t kResponseLast = 0x0f;
inline constexpr std::uint8_t kResponseOnly = 0x10;
inline constexpr std::uint8_t kAck = 0x11;
inline constexpr std::uint8_t kUcSendOnly = 0x24;
inline constexpr std::uint8_t kUdSendOnly = 0x64;
inline constexpr std::uint8_t kCnp = 0x81;
}  // namespace op

namespace syndrome {
inline constexpr std::uint8_t kAck = 0x1f;
inline constexpr std::uint8_t kNotReady = 0x20 + 14;  // 1.28 ms
inline constexpr std::uint8_t kSequenceError = 0x60;
inline constexpr std::uint8_t kInvalidRequest = 0x61;
inline constexpr std::uint8_t kAccessError = 0x62;
}  // namespace syndrome

/// A header with these fields set, and zeros elsewhere.
Buffer header(const wire::Layout& layout,
              std::initializer_list<std::pair<std::string_view, std::uint64_t>> values);

Buffer joined(std::initializer_list<Buffer> parts);

/// "0a ff" as bytes.
Buffer from_hex(std::string_view digits);

/// Host `n` has the address 10.0.0.0 + n. Extension headers follow from the opcode.
struct Roce {
  std::uint32_t src = 1;
  std::uint32_t dst = 2;
  std::uint8_t opcode = op::kSendOnly;
  std::uint32_t qp = 0x20;
  std::uint32_t psn = 0;
  std::uint32_t size = 0;  ///< of a payload of zeros, if `payload` is empty
  bool ack_request = false;
  std::uint8_t syndrome = syndrome::kAck;
  std::uint32_t msn = 0;
  std::uint32_t dma_length = 0;
  std::uint32_t src_qp = 0;
  std::uint32_t q_key = 0;
  std::uint16_t port = 49152;
  std::uint8_t ecn = 2;
  std::uint8_t ttl = 64;
  Buffer payload;
};

/// An Ethernet frame with a correct ICRC.
Buffer frame_of(const Roce& packet);

}  // namespace fabscope::test
