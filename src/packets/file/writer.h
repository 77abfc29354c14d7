// Writes packets as pcap or pcapng, both with nanosecond times.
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

  explicit Writer(Format format);

  /// Fails if pcap is asked to hold a second link type.
  Result<> add(const Record& record);
  /// Makes the file valid even if it holds no packet.
  void finish();

  [[nodiscard]] Bytes pending() const { return pending_; }
  void clear_pending() { pending_.clear(); }

 private:
  template <std::unsigned_integral T>
  void put(T value);
  void start_pcap(std::uint16_t link_type);
  std::uint32_t pcapng_interface(const Record& record);

  Format format_;
  std::vector<std::uint8_t> pending_;
  std::optional<std::uint16_t> pcap_link_type_;
  /// From the link type and interface of a record to its number in our file.
  std::map<std::pair<std::uint16_t, std::uint16_t>, std::uint32_t> interfaces_;
};

}  // namespace fabscope::packets
