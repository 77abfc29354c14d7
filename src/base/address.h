// Where a packet comes from or goes to.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>

#include "base/bytes.h"
#include "base/hash.h"
#include "base/text/text_buffer.h"

namespace fabscope {

/// An IPv4 or IPv6 address, a GID, a LID or a MAC address, in 16 bytes so that it hashes quickly.
/// An IPv4 address equals the GID that RoCE derives from it.
class Address {
 public:
  constexpr Address() = default;

  static constexpr Address ipv4(std::uint32_t value) { return {0, kIpv4Mapped | value}; }
  static constexpr Address lid(std::uint16_t value) { return {kLidPrefix, value}; }
  static constexpr Address mac(std::uint64_t value) { return {kMacPrefix, value}; }
  /// An IPv6 address or a GID, from 16 bytes.
  static Address gid(Bytes bytes) {
    return {load<std::uint64_t>(bytes.data(), std::endian::big),
            load<std::uint64_t>(bytes.data() + 8, std::endian::big)};
  }

  /// What `text` gives, but for a MAC address.
  static std::optional<Address> parse(const std::string& text);

  /// The low half of a GID.
  [[nodiscard]] constexpr std::uint64_t interface_id() const { return low_; }
  [[nodiscard]] constexpr bool is_set() const { return *this != Address(); }
  [[nodiscard]] constexpr bool is_lid() const { return high_ == kLidPrefix; }
  [[nodiscard]] constexpr bool is_ipv4() const { return high_ == 0 && (low_ >> 32 << 32) == kIpv4Mapped; }
  [[nodiscard]] constexpr std::uint64_t hash(std::uint64_t seed = 0) const { return mix(high_ + seed, low_); }

  /// "192.0.2.1", "2001:db8::1", "lid:4" or "02:00:00:00:00:01".
  void append_to(TextBuffer& out) const;
  [[nodiscard]] std::string text() const;

  constexpr auto operator<=>(const Address&) const = default;

 private:
  static constexpr std::uint64_t kIpv4Mapped = 0xffffULL << 32;
  // In 0200::/7, which IPv6 keeps reserved, so that no real address is taken for one of these.
  static constexpr std::uint64_t kLidPrefix = 0x0200'0000'004c'4944;
  static constexpr std::uint64_t kMacPrefix = 0x0200'0000'004d'4143;

  constexpr Address(std::uint64_t high, std::uint64_t low) : high_(high), low_(low) {}

  std::uint64_t high_ = 0;
  std::uint64_t low_ = 0;
};

/// Appends 16 bytes in IPv6 notation, an IPv4-mapped address as "::ffff:192.0.2.1".
void append_ipv6(TextBuffer& out, Bytes bytes);

}  // namespace fabscope
