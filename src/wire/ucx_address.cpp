#include "wire/ucx_address.h"

#include <array>

#include "base/address.h"
#include "wire/transport.h"

namespace fabscope::wire {
namespace {

// The first byte says which parts follow. The last three mean something else on Ethernet.
constexpr unsigned kHasGidIndex = 1 << 0;
constexpr unsigned kHasMtu = 1 << 1;
constexpr unsigned kHasPkey = 1 << 2;
constexpr unsigned kIsEthernet = 1 << 3;
constexpr unsigned kHasShortSubnet = 1 << 4;
constexpr unsigned kHasSubnet = 1 << 5;
constexpr unsigned kHasInterfaceId = 1 << 6;

/// Takes parts off the front, and remembers whether one was missing.
struct Cursor {
  void copy_to(MutableBytes into) {
    whole = whole && rest.size() >= into.size();
    std::ranges::copy(up_to(rest, into.size()), into.begin());
    rest = after(rest, into.size());
  }

  template <typename T>
  T number() {
    std::array<std::uint8_t, sizeof(T)> bytes{};
    copy_to(bytes);
    return load<T>(bytes.data(), std::endian::little);
  }

  Bytes rest;
  bool whole = true;
};

}  // namespace

std::string ucx_address_text(Bytes packed) {
  Cursor cursor{packed};
  const unsigned flags = cursor.number<std::uint8_t>();
  const auto has = [flags](unsigned flag) { return (flags & flag) != 0; };

  TextBuffer out;
  std::array<std::uint8_t, 16> storage{0xfe, 0x80};
  const MutableBytes gid(storage);
  if (has(kIsEthernet)) {
    cursor.copy_to(gid);
  } else {
    if (const auto lid = cursor.number<std::uint16_t>(); lid != 0) out << "lid " << lid << ' ';
    if (has(kHasInterfaceId)) cursor.copy_to(gid.last(8));
    if (has(kHasShortSubnet) && has(kHasSubnet)) cursor.whole = false;
    if (has(kHasSubnet)) cursor.copy_to(gid.first(8));
    if (has(kHasShortSubnet)) {
      gid[1] = 0xc0;  // site-local
      cursor.copy_to(gid.subspan(6, 2));
    }
  }
  const unsigned mtu_code = has(kHasMtu) ? cursor.number<std::uint8_t>() : 0;

  append_ipv6(out, gid);
  if (has(kHasGidIndex)) out << " gid index " << cursor.number<std::uint8_t>();
  if (const auto mtu = mtu_bytes(mtu_code)) out << " mtu " << *mtu;
  out << " pkey " << Hex{has(kHasPkey) ? cursor.number<std::uint16_t>() : 0xffffU};
  return std::string(cursor.whole ? out.view() : "<invalid address>");
}

}  // namespace fabscope::wire
