#include "collect/host/attributes.h"

#include <arpa/inet.h>

#include <array>

#include "base/text/parse.h"
#include "base/text/text.h"

namespace fabscope::host {

std::string state_name(std::string_view text) {
  return std::string(trimmed(text.substr(text.find(':') + 1)));
}

std::optional<double> leading_number(std::string_view text) {
  constexpr double kAboveAnyRate = 1e6;
  const auto number = real_number(text.substr(0, text.find(' ')));
  return number < kAboveAnyRate ? number : std::nullopt;
}

std::pair<model::LinkRate, std::optional<std::uint64_t>> port_rate(std::string_view text) {
  model::LinkRate rate;
  if (const std::size_t open = text.find('('); open != std::string_view::npos && text.ends_with(')')) {
    rate = model::LinkRate::parse(text.substr(open + 1, text.size() - open - 2));
    // Older kernels leave the slowest speed unnamed.
    if (rate.speed.empty()) rate.speed = "SDR";
  }
  const double gigabits = leading_number(text).value_or(0);
  if (gigabits == 0) return {rate, std::nullopt};
  return {rate, static_cast<std::uint64_t>(gigabits * 1e9)};
}

std::optional<Address> gid_in_use(const std::string& text) {
  std::array<std::uint8_t, 16> bytes{};
  if (::inet_pton(AF_INET6, text.c_str(), bytes.data()) != 1) return std::nullopt;
  // InfiniBand gives an empty entry the subnet's prefix.
  const bool link_local = bytes[0] == 0xfe && bytes[1] == 0x80;
  const Address address = Address::gid(bytes);
  if (!address.is_set() || (link_local && load<std::uint64_t>(&bytes[8], std::endian::big) == 0))
    return std::nullopt;
  return address;
}

}  // namespace fabscope::host
