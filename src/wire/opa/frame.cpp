#include "wire/opa/frame.h"

#include "wire/exchange.h"
#include "wire/mad.h"

namespace fabscope::wire::opa {

std::vector<std::uint8_t> framed(Bytes mad) {
  std::vector<std::uint8_t> frame(kFrame.size + mad.size());
  put<kFrame, "magic">(frame, kFrameMagic);
  put<kFrame, "frame_length">(frame, frame.size());
  put<kFrame, "version">(frame, kOmniPathVersion);
  put<kFrame, "mad_length">(frame, mad.size());
  std::ranges::copy(mad, frame.begin() + kFrame.size);
  return frame;
}

void FrameReader::feed(Bytes bytes) {
  buffer_.erase(buffer_.begin(), buffer_.begin() + static_cast<std::ptrdiff_t>(std::exchange(start_, 0)));
  buffer_.insert(buffer_.end(), bytes.begin(), bytes.end());
}

Result<std::optional<Bytes>> FrameReader::next() {
  const Bytes rest = after(buffer_, start_);
  const auto header = View<kFrame>::of(rest);
  if (!header) return std::nullopt;

  const std::size_t length = header->get<"frame_length">();
  const std::size_t mad_length = header->get<"mad_length">();
  if (header->get<"magic">() != kFrameMagic)
    return fail("a reply begins {:#010x}, which is not a Fabric Executive's frame", header->get<"magic">());
  if (header->get<"version">() != kOmniPathVersion)
    return fail("a reply has the unknown version {:#x}", header->get<"version">());
  if (length > kLongestFrame) return fail("a reply claims {} bytes, over the limit of 1 GiB", length);
  if (mad_length < kMad.size || kFrame.size + mad_length > length)
    return fail("a frame of {} bytes claims a MAD of {}", length, mad_length);
  if (rest.size() < length) return std::nullopt;
  start_ += length;
  return rest.subspan(kFrame.size, mad_length);
}

}  // namespace fabscope::wire::opa
