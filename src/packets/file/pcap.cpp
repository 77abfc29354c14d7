#include <fmt/core.h>

#include "packets/file/container.h"
#include "packets/file/pcap_format.h"

namespace fabscope::packets {
namespace {

template <std::endian Order>
class Pcap final : public Container {
 public:
  static bool starts_file(Bytes bytes) {
    const std::uint32_t magic = word(bytes, 0);
    return (magic == pcap::kMicrosecondMagic || magic == pcap::kNanosecondMagic) &&
           load<std::uint16_t>(bytes.data() + 4, Order) == 2;
  }

  Progress parse(Bytes window, std::vector<Record>& records) override {
    Bytes rest = window;
    const auto stop = [&](std::size_t needed, std::string damage = {}) {
      return Progress{window.size() - rest.size(), needed, std::move(damage)};
    };
    while (rest.size() >= pcap::kRecordHeaderSize) {
      // Also in mid-stream, where `cat` has joined the parts of a capture.
      if (word(rest, 0) >> 16 == pcap::kMicrosecondMagic >> 16 && starts_file(rest)) [[unlikely]] {
        if (rest.size() < pcap::kFileHeaderSize) return stop(pcap::kFileHeaderSize);
        nanoseconds_per_tick_ = word(rest, 0) == pcap::kNanosecondMagic ? 1 : 1000;
        link_type_ = static_cast<std::uint16_t>(word(rest, 20));
        rest = rest.subspan(pcap::kFileHeaderSize);
        continue;
      }
      const std::uint32_t captured = word(rest, 8);
      const std::uint32_t length = word(rest, 12);
      if (captured > kLargestRecord) [[unlikely]] {
        return stop(0,
                    fmt::format("a record claims {} bytes, above the limit of {}", captured, kLargestRecord));
      }
      if ((captured == 0 && length == 0) || length > kLongestPacket) [[unlikely]] {
        return stop(0, fmt::format("a record claims a packet of {} bytes", length));
      }
      const std::size_t size = pcap::kRecordHeaderSize + captured;
      if (rest.size() < size) return stop(size);

      latest_second_ = word(rest, 0);
      records.emplace_back(time_from(latest_second_, word(rest, 4) * nanoseconds_per_tick_),
                           rest.subspan(pcap::kRecordHeaderSize, captured), std::max(length, captured),
                           link_type_);
      rest = rest.subspan(size);
    }
    return stop(pcap::kRecordHeaderSize);
  }

  [[nodiscard]] Probe probe(Bytes bytes) const override {
    constexpr std::int64_t kDay = 86'400;
    const std::uint32_t captured = word(bytes, 8);
    const std::uint32_t length = word(bytes, 12);
    const bool timely =
        !latest_second_known() || std::abs(std::int64_t{word(bytes, 0)} - latest_second_) < kDay;
    return {timely && word(bytes, 4) * nanoseconds_per_tick_ < 1'000'000'000 && captured > 0 &&
                captured <= length && length <= kLargestRecord,
            pcap::kRecordHeaderSize + captured};
  }

 private:
  /// Offloads make packets longer than any record, but not this long.
  static constexpr std::uint32_t kLongestPacket = 1U << 24;
  static constexpr std::uint32_t kNoSecond = UINT32_MAX;

  static std::uint32_t word(Bytes bytes, std::size_t offset) {
    return load<std::uint32_t>(bytes.data() + offset, Order);
  }
  [[nodiscard]] bool latest_second_known() const { return latest_second_ != kNoSecond; }

  std::uint64_t nanoseconds_per_tick_ = 1;
  std::uint16_t link_type_ = 0;
  std::uint32_t latest_second_ = kNoSecond;
};

}  // namespace

std::unique_ptr<Container> recognise_pcap(Bytes start) {
  if (Pcap<std::endian::little>::starts_file(start)) return std::make_unique<Pcap<std::endian::little>>();
  if (Pcap<std::endian::big>::starts_file(start)) return std::make_unique<Pcap<std::endian::big>>();
  return nullptr;
}

}  // namespace fabscope::packets
