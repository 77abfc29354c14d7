#include "packets/file/writer.h"

#include "packets/file/pcap_format.h"
#include "wire/link.h"

namespace fabscope::packets {

template <std::unsigned_integral T>
void Writer::put(T value) {
  pending_.resize(pending_.size() + sizeof value);
  store(&pending_[pending_.size() - sizeof value], value, std::endian::little);
}

Writer::Writer(Format format) : format_(format) {
  if (format_ != Format::pcapng) return;
  constexpr std::uint32_t kSize = pcapng::kBlockOverhead + 16;
  put(pcapng::kSectionBlock);
  put(kSize);
  put(pcapng::kByteOrderMagic);
  put<std::uint16_t>(1);  // version 1.0
  put<std::uint16_t>(0);
  put<std::uint64_t>(UINT64_MAX);  // the section's length is not given
  put(kSize);
}

void Writer::start_pcap(std::uint16_t link_type) {
  pcap_link_type_ = link_type;
  put(pcap::kNanosecondMagic);
  put<std::uint16_t>(2);  // version 2.4
  put<std::uint16_t>(4);
  put<std::uint64_t>(0);  // two fields that are no longer used
  put(kLargestRecord);
  put<std::uint32_t>(link_type);
}

std::uint32_t Writer::pcapng_interface(const Record& record) {
  const auto [entry, is_new] = interfaces_.try_emplace({record.link_type, record.interface},
                                                       static_cast<std::uint32_t>(interfaces_.size()));
  if (is_new) {
    constexpr std::uint32_t kSize = pcapng::kBlockOverhead + 20;
    put(pcapng::kInterfaceBlock);
    put(kSize);
    put<std::uint32_t>(record.link_type);
    put(kLargestRecord);
    put(pcapng::kTimeResolution);
    put<std::uint16_t>(1);
    put<std::uint32_t>(9);  // nanoseconds, and padding
    put<std::uint32_t>(pcapng::kEndOfOptions);
    put(kSize);
  }
  return entry->second;
}

Result<> Writer::add(const Record& record) {
  const auto nanoseconds = static_cast<std::uint64_t>(record.time.time_since_epoch().count());
  const auto captured = static_cast<std::uint32_t>(record.data.size());
  const auto put_lengths_and_data = [&] {
    put(captured);
    put(record.length);
    pending_.insert(pending_.end(), record.data.begin(), record.data.end());
  };

  if (format_ == Format::pcap) {
    if (!pcap_link_type_) start_pcap(record.link_type);
    if (pcap_link_type_ != record.link_type) {
      return fail("pcap cannot hold a second link type ({}); give the file a name that ends in .pcapng",
                  record.link_type);
    }
    put(static_cast<std::uint32_t>(nanoseconds / 1'000'000'000));
    put(static_cast<std::uint32_t>(nanoseconds % 1'000'000'000));
    put_lengths_and_data();
    return {};
  }

  const std::uint32_t interface = pcapng_interface(record);
  const auto size = static_cast<std::uint32_t>(pcapng::kBlockOverhead + pcapng::kPacketFieldsSize +
                                               pcapng::padded(captured));
  put(pcapng::kPacketBlock);
  put(size);
  put(interface);
  put(static_cast<std::uint32_t>(nanoseconds >> 32));
  put(static_cast<std::uint32_t>(nanoseconds));
  put_lengths_and_data();
  pending_.resize(pending_.size() + pcapng::padded(captured) - captured);
  put(size);
  return {};
}

void Writer::finish() {
  if (format_ == Format::pcap && !pcap_link_type_) start_pcap(wire::link_type::kEthernet);
  // libpcap refuses a pcapng file that describes no interface.
  if (format_ == Format::pcapng && interfaces_.empty())
    pcapng_interface({.link_type = wire::link_type::kEthernet});
}

}  // namespace fabscope::packets
