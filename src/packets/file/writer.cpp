#include "packets/file/writer.h"

#include "packets/file/pcap_format.h"
#include "wire/link.h"

namespace fabscope::packets {
namespace {

/// Gives the place after them.
template <typename... Words>
std::uint8_t* store_words(std::uint8_t* at, Words... words) {
  ((put_bytes(at, static_cast<std::uint32_t>(words), std::endian::little), at += 4), ...);
  return at;
}

std::uint64_t ticks_of(Time time) { return static_cast<std::uint64_t>(time.time_since_epoch().count()); }

}  // namespace

void Writer::reserve(std::size_t size) {
  if (storage_.size() < size) storage_.resize(size);
}

std::uint8_t* Writer::extend(std::size_t size) {
  if (size_ + size > storage_.size()) [[unlikely]] {
    storage_.resize(2 * (size_ + size));
  }
  size_ += size;
  return storage_.data() + size_ - size;
}

void Writer::exchange_pending(std::vector<std::uint8_t>& storage) {
  storage_.swap(storage);
  size_ = 0;
}

template <std::unsigned_integral T>
void Writer::put(T value) {
  put_bytes(extend(sizeof value), value, std::endian::little);
}

void Writer::put_option(std::uint16_t code, Bytes value) {
  if (value.empty()) return;
  value = up_to(value, UINT16_MAX);
  put(code);
  put(static_cast<std::uint16_t>(value.size()));
  const MutableBytes room(extend(pcapng::padded(value.size())), pcapng::padded(value.size()));
  std::fill(std::ranges::copy(value, room.begin()).out, room.end(), 0);
}

void Writer::put_option(std::uint16_t code, std::uint64_t value) {
  put(code);
  put<std::uint16_t>(sizeof value);
  put(value);
}

/// The body ends with options.
template <typename PutBody>
void Writer::put_block(std::uint32_t type, PutBody put_body) {
  const std::size_t start = size_;
  extend(8);
  put_body();
  put<std::uint32_t>(pcapng::kEndOfOptions);
  const auto size = static_cast<std::uint32_t>(size_ + 4 - start);
  put(size);
  store_words(&storage_[start], type, size);
}

Writer::Writer(Format format, Header header) : format_(format), header_(std::move(header)) {
  if (format_ != Format::pcapng) return;
  put_block(pcapng::kSectionBlock, [&] {
    put(pcapng::kByteOrderMagic);
    put<std::uint16_t>(1);  // version 1.0
    put<std::uint16_t>(0);
    put<std::uint64_t>(UINT64_MAX);  // the section's length is not given
    if (header_.left_out > 0)
      put_option(pcapng::kComment, as_bytes(fmt::format("{}{}", pcapng::kLeftOutComment, header_.left_out)));
  });
}

void Writer::put_pcap_header(std::uint16_t link_type) {
  put(header_.microseconds ? pcap::kMicrosecondMagic : pcap::kNanosecondMagic);
  put<std::uint16_t>(2);  // version 2.4
  put<std::uint16_t>(4);
  put<std::uint64_t>(0);  // two fields that are no longer used
  put(header_.snap_length);
  put<std::uint32_t>(link_type);
}

void Writer::put_interface(std::uint16_t link_type) {
  put_block(pcapng::kInterfaceBlock, [&] {
    constexpr std::array<std::uint8_t, 1> kNanoseconds{9};
    put<std::uint32_t>(link_type);
    put(header_.snap_length);
    put_option(pcapng::kInterfaceName, as_bytes(header_.interface_name));
    put_option(pcapng::kTimeResolution, kNanoseconds);
  });
}

Result<> Writer::describe(std::uint16_t link_type, std::uint16_t interface) {
  if (format_ == Format::pcapng) {
    const auto [entry, is_new] =
        interfaces_.try_emplace({link_type, interface}, static_cast<std::uint32_t>(interfaces_.size()));
    if (is_new) put_interface(link_type);
    latest_number_ = entry->second;
  } else if (!latest_key_) {
    put_pcap_header(link_type);
  } else if (latest_key_->first != link_type) {
    return fail("pcap cannot hold a second link type ({}); give the file a name that ends in .pcapng",
                link_type);
  }
  latest_key_ = {link_type, interface};
  return {};
}

std::size_t Writer::record_size(std::size_t captured) const {
  if (format_ == Format::pcap) return pcap::kRecordHeaderSize + captured;
  return pcapng::kBlockOverhead + pcapng::kPacketFieldsSize + pcapng::padded(captured);
}

Result<> Writer::add(const Record& record, Bytes prefix) {
  if (latest_key_ != InterfaceKey(record.link_type, record.interface)) [[unlikely]] {
    if (Result<> described = describe(record.link_type, record.interface); !described) return described;
  }
  const std::uint64_t ticks = ticks_of(record.time);
  const std::size_t captured = prefix.size() + record.data.size();
  const std::size_t length = prefix.size() + record.length;
  const std::size_t size = record_size(captured);
  std::uint8_t* at = extend(size);
  if (format_ == Format::pcap) {
    const std::uint64_t fraction = ticks % 1'000'000'000;
    at = store_words(at, ticks / 1'000'000'000, header_.microseconds ? fraction / 1000 : fraction, captured,
                     length);
  } else {
    // The padding is less than a word, and the data overwrites the rest of that word.
    store_words(at + size - 8, 0, size);
    at = store_words(at, pcapng::kPacketBlock, size, latest_number_, ticks >> 32, ticks, captured, length);
  }
  // Not `ranges::copy`, which GCC 12 does not turn into memcpy here.
  std::copy_n(record.data.data(), record.data.size(), std::copy_n(prefix.data(), prefix.size(), at));
  return {};
}

void Writer::add_statistics(const Statistics& statistics) {
  if (format_ != Format::pcapng) return;
  put_block(pcapng::kStatisticsBlock, [&] {
    const std::uint64_t ticks = ticks_of(statistics.time);
    store_words(extend(12), 0, ticks >> 32, ticks);
    put_option(pcapng::kComment, as_bytes(statistics.comment));
    if (statistics.dropped_by_interface)
      put_option(pcapng::kInterfaceDrops, *statistics.dropped_by_interface);
    if (statistics.dropped_by_system) put_option(pcapng::kSystemDrops, *statistics.dropped_by_system);
  });
}

void Writer::finish() {
  // libpcap refuses a pcapng file that describes no interface. The first one cannot be refused.
  if (!latest_key_) static_cast<void>(describe(wire::link_type::kEthernet, 0));
}

}  // namespace fabscope::packets
