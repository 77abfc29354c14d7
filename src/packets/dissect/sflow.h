// Finds the sampled packets in an sFlow datagram.
#pragma once

#include <optional>

#include "packets/dissect/packet.h"
#include "wire/sflow.h"

namespace fabscope::packets {

/// A flow sample that holds the start of a packet, or a sample that cannot be read.
struct SflowSample {
  /// Where it starts in the datagram, and where the next sample does.
  std::size_t start = 0;
  std::size_t end = 0;
  /// The members below `problem` are set only if this is `ok`.
  Status status = Status::ok;
  const char* problem = "";

  /// The whole sample, as far as it was captured.
  Layer layer;
  /// Its `wire::kSflowHeader`.
  Bytes description;
  std::uint32_t source_index = 0;
  std::uint32_t sampling_rate = 0;
  std::uint32_t protocol = 0;
  /// On the wire, without the frame check sequence; never less than `data.size()`.
  std::uint32_t length = 0;
  Bytes data;
};

/// Borrows the bytes.
class SflowDatagram {
 public:
  /// `captured` is the start of a UDP payload of `length` bytes. None unless it has a whole header of
  /// version 5.
  static std::optional<SflowDatagram> of(Bytes captured, std::size_t length);

  [[nodiscard]] Bytes captured() const { return captured_; }
  /// Tells one switch from another.
  [[nodiscard]] std::uint32_t agent() const;
  /// Where the first sample starts. The datagram's `wire::kSflowContents` ends there.
  [[nodiscard]] std::size_t header_size() const { return header_size_; }

  /// The first from `offset` on. Counters, drop notifications and vendors' own samples are passed over.
  [[nodiscard]] std::optional<SflowSample> sample_from(std::size_t offset) const;

 private:
  SflowDatagram(Bytes captured, std::size_t length, std::size_t header_size)
      : captured_(captured), length_(length), header_size_(header_size) {}

  template <const wire::Layout& Kind>
  bool read_flow_sample(SflowSample& sample) const;
  void read_header(SflowSample& sample, std::size_t start, std::size_t end) const;
  template <const wire::Layout& Header>
  wire::MaybeView<Header> view(SflowSample& sample, std::size_t start, std::size_t end) const;

  Bytes captured_;
  std::size_t length_;
  std::size_t header_size_;
};

/// Turns each sample of a datagram into zeros of format 0, which readers pass over. Their lengths stay.
void blank_sflow_samples(MutableBytes datagram);

}  // namespace fabscope::packets
