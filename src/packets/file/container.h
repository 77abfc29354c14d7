// A capture file format: how a stream divides into records.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "packets/file/record.h"

namespace fabscope::packets {

class Container {
 public:
  /// How far `parse` got, and why it stopped.
  struct Progress {
    std::size_t consumed = 0;
    std::size_t needed = 0;  ///< the window that it takes to go on, counted from `consumed`
    std::string damage;      ///< if not empty, what is wrong with the bytes at `consumed`
  };

  /// What `probe` makes of some bytes.
  struct Probe {
    bool plausible = false;
    std::size_t size = 0;  ///< of the record, if plausible
  };

  /// No format needs more than this to judge a record's start.
  static constexpr std::size_t kProbeSize = 16;

  Container() = default;
  Container(const Container&) = delete;
  Container& operator=(const Container&) = delete;
  virtual ~Container() = default;

  /// Appends the packets of all whole records at the start of `window`. They borrow its bytes.
  virtual Progress parse(Bytes window, std::vector<Record>& records) = 0;

  /// Whether a record could start at these `kProbeSize` bytes. It is stricter than `parse`, because
  /// it is asked at every byte after damage.
  [[nodiscard]] virtual Probe probe(Bytes bytes) const = 0;

  /// Packets that the capture says it dropped, if it says.
  [[nodiscard]] virtual std::optional<std::uint64_t> dropped() const { return std::nullopt; }
  /// Packets that passed unrecorded between the previous part of the capture and this one.
  [[nodiscard]] virtual std::uint64_t left_out_before() const { return 0; }
  /// The link's speed in bits a second, if the capture says.
  [[nodiscard]] virtual std::optional<std::uint64_t> link_speed(std::uint16_t /*interface*/) const {
    return std::nullopt;
  }
  /// Whether one file of this format can hold only one link type.
  [[nodiscard]] virtual bool has_one_link_type() const { return true; }
};

// Each takes the first `kProbeSize` bytes of a stream, and gives null if it is not of that format.
std::unique_ptr<Container> recognise_pcap(Bytes start);
std::unique_ptr<Container> recognise_pcapng(Bytes start);
std::unique_ptr<Container> recognise_erf(Bytes start);

}  // namespace fabscope::packets
