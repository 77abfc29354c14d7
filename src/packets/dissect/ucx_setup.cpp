#include "packets/dissect/ucx_setup.h"

namespace fabscope::packets {
namespace {

// Together these bound the memory at 256 MiB; a real WIREUP message is about a hundred bytes.
constexpr std::size_t kMaxHostPairs = 65'536;
constexpr std::size_t kMaxBytesKept = 4096;

}  // namespace

void UcxSetup::observe(const Packet& packet, const UcxUdView& ucx) {
  const auto message = ucx.active_message();
  if (!message || message->id != wire::kUcpWireup || message->ucp_handler() == nullptr) return;
  if (announcements_.size() == kMaxHostPairs && !announcements_.contains({packet.src, packet.dst})) return;

  Announcements& known = announcements_[{packet.src, packet.dst}];
  known.some_were_cut = known.some_were_cut || message->body.size() < message->length;
  known.addresses += as_text(after(message->body, message->ucp_handler()->header.size));
  if (known.addresses.size() > kMaxBytesKept)
    known.addresses.erase(0, known.addresses.size() - kMaxBytesKept);
}

bool UcxSetup::announced(Address owner, Address peer, std::uint32_t qp) const {
  const auto found = announcements_.find({owner, peer});
  if (found == announcements_.end()) return false;
  std::array<std::uint8_t, 4> number{};
  put_bytes(number.data(), qp, std::endian::little);
  return found->second.some_were_cut ||
         found->second.addresses.find(as_text(Bytes(number).first(3))) != std::string::npos;
}

}  // namespace fabscope::packets
