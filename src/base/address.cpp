#include "base/address.h"

#include <arpa/inet.h>

#include <array>

#include "base/text/parse.h"

namespace fabscope {

void append_ipv6(TextBuffer& out, Bytes bytes) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  out << inet_ntop(AF_INET6, bytes.data(), text.data(), text.size());
}

void Address::append_to(TextBuffer& out) const {
  if (is_ipv4()) {
    out.dotted_quad(static_cast<std::uint32_t>(low_));
  } else if (is_lid()) {
    out << "lid:" << low_;
  } else if (high_ == kMacPrefix) {
    for (int shift = 40; shift >= 0; shift -= 8) {
      out.hex_digits((low_ >> shift) & 0xff, 2);
      if (shift > 0) out << ':';
    }
  } else {
    std::array<std::uint8_t, 16> bytes{};
    put_bytes(bytes.data(), high_, std::endian::big);
    put_bytes(bytes.data() + 8, low_, std::endian::big);
    append_ipv6(out, bytes);
  }
}

std::optional<Address> Address::parse(const std::string& text) {
  std::array<std::uint8_t, 16> bytes{};
  if (inet_pton(AF_INET6, text.c_str(), bytes.data()) == 1) return gid(bytes);
  if (inet_pton(AF_INET, text.c_str(), bytes.data()) == 1)
    return ipv4(load<std::uint32_t>(bytes.data(), std::endian::big));
  const auto number = text.starts_with("lid:") ? whole_number(text.substr(4)) : std::nullopt;
  return number && *number <= UINT16_MAX ? std::optional(lid(static_cast<std::uint16_t>(*number)))
                                         : std::nullopt;
}

std::string Address::text() const {
  TextBuffer out;
  append_to(out);
  return std::string(out.view());
}

}  // namespace fabscope
