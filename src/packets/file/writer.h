// Writes packets as pcap or pcapng.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "base/result.h"
#include "packets/file/record.h"

namespace fabscope::packets {

/// Builds the file in memory, for the caller to take piece by piece. Every piece ends on a whole record.
class Writer {
 public:
  enum class Format : std::uint8_t { pcap, pcapng };

  struct Header {
    std::uint32_t snap_length = kLargestRecord;
    /// pcap's older kind of time. Otherwise, and always in pcapng, times are in nanoseconds.
    bool microseconds = false;
    // Only pcapng has room for the rest.
    std::string interface_name;
    /// Packets that passed between the previous part of the capture and this one.
    std::uint64_t left_out = 0;
  };

  /// Totals since the start of the file. An unknown count is not written.
  struct Statistics {
    Time time;
    std::optional<std::uint64_t> dropped_by_interface;
    std::optional<std::uint64_t> dropped_by_system;
    std::string comment;
  };

  explicit Writer(Format format) : Writer(format, Header()) {}
  Writer(Format format, Header header);

  /// Announces an interface ahead of its packets. Fails if pcap is asked to hold a second link type.
  Result<> describe(std::uint16_t link_type, std::uint16_t interface);

  /// `prefix` goes before the record's data, and counts toward both of its lengths. Fails as `describe` does.
  Result<> add(const Record& record, Bytes prefix = {});
  /// At most how much a packet of this size adds to a file that has described its interface.
  [[nodiscard]] std::size_t record_size(std::size_t captured) const;

  /// Needs a described interface. pcap has no place for them.
  void add_statistics(const Statistics& statistics);
  /// Makes the file valid even if it holds no packet.
  void finish();

  [[nodiscard]] Bytes pending() const { return {storage_.data(), size_}; }
  void clear_pending() { size_ = 0; }
  /// Hands over the memory that starts with the pending bytes, and goes on in what `storage` had.
  void exchange_pending(std::vector<std::uint8_t>& storage);
  /// Takes the memory for this many pending bytes now.
  void reserve(std::size_t size);

 private:
  using InterfaceKey = std::pair<std::uint16_t, std::uint16_t>;

  std::uint8_t* extend(std::size_t size);
  template <std::unsigned_integral T>
  void put(T value);
  void put_option(std::uint16_t code, Bytes value);
  void put_option(std::uint16_t code, std::uint64_t value);
  template <typename PutBody>
  void put_block(std::uint32_t type, PutBody put_body);
  void put_pcap_header(std::uint16_t link_type);
  void put_interface(std::uint16_t link_type);

  Format format_;
  Header header_;
  std::vector<std::uint8_t> storage_;
  std::size_t size_ = 0;
  /// From the link type and interface of a record to its number in our file.
  std::map<InterfaceKey, std::uint32_t> interfaces_;
  std::optional<InterfaceKey> latest_key_;
  std::uint32_t latest_number_ = 0;
};

}  // namespace fabscope::packets
