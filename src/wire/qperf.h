// The control protocol of qperf 0.4: fixed records, little-endian.
#pragma once

#include <array>
#include <string>

#include "base/bytes.h"

namespace fabscope::wire::qperf {

inline constexpr std::uint16_t kPort = 19765;
inline constexpr std::string_view kBeforeTest = "synchronization before test";
inline constexpr std::string_view kAfterTest = "synchronization after test";
/// Urgent bytes. Any but `kFinished` announces an error, whose text follows up to the end of the stream.
inline constexpr char kFinished = '.';
inline constexpr char kError = '?';
inline constexpr std::size_t kLongestError = 255;
inline constexpr std::size_t kTextSize = 64;
/// For RDS, each end tells the other its address as text in a field of this size.
inline constexpr std::size_t kHostSize = 1025;
inline constexpr std::uint32_t kQueueKey = 0x11111111;
inline constexpr std::uint32_t kDefaultMtu = 2048;
/// The first and last byte of a message in the write-poll tests.
inline constexpr std::uint8_t kClientMark = 0x55;
inline constexpr std::uint8_t kServerMark = 0xaa;

// Each record lists its members in wire order, once, for both directions. A number takes as many bytes
// as its type, and a string takes kTextSize.

struct Version {
  static constexpr std::size_t kSize = 6;
  std::uint16_t major = 0, minor = 4, patch = 11;

  static void members(auto& self, auto&& each) { each(self.major, self.minor, self.patch); }
};

/// What qperf lets one set for each end.
struct Settings {
  std::uint32_t access_recv = 0;
  std::uint32_t affinity = 0;  ///< the processor's number plus one
  std::uint32_t alt_port = 0, flip = 0, msg_size = 0, mtu_size = 0, no_msgs = 0, poll_mode = 0, port = 0;
  std::uint32_t rd_atomic = 0, sl = 0, sock_buf_size = 0, src_path_bits = 0;
  std::uint32_t time = 0, timeout = 0;  ///< in seconds
  std::uint32_t use_cm = 0;
  std::string id, static_rate;
};

struct Request {
  static constexpr std::size_t kSize = 200;
  Version version;
  std::uint16_t test = 0;
  Settings settings;

  static void members(auto& self, auto&& each) {
    Version::members(self.version, each);
    auto& set = self.settings;
    each(self.test, set.access_recv, set.affinity, set.alt_port, set.flip, set.msg_size, set.mtu_size,
         set.no_msgs, set.poll_mode, set.port, set.rd_atomic, set.sl, set.sock_buf_size, set.src_path_bits,
         set.time, set.timeout, set.use_cm, set.id, set.static_rate);
  }
};

struct Port {
  static constexpr std::size_t kSize = 4;
  std::uint32_t number = 0;

  static void members(auto& self, auto&& each) { each(self.number); }
};

struct Configuration {
  static constexpr std::size_t kSize = 4 * kTextSize;
  std::string node, cpu, os, qperf;

  static void members(auto& self, auto&& each) { each(self.node, self.cpu, self.os, self.qperf); }
};

/// How to reach a queue pair and its buffer. qperf sends its C structure whole, so padding follows.
struct Node {
  static constexpr std::size_t kSize = 40;
  std::uint64_t address = 0;
  std::uint32_t lid = 0, qp = 0, psn = 0, srq = 0, key = 0, alternate_lid = 0, read_depth = 0;

  static void members(auto& self, auto&& each) {
    each(self.address, self.lid, self.qp, self.psn, self.srq, self.key, self.alternate_lid, self.read_depth);
  }
};

struct Statistics {
  /// With four bytes of padding, which come last although the structure has them after its third member.
  static constexpr std::size_t kSize = 256;
  /// Real time, then the first eight columns of /proc/stat.
  using Ticks = std::array<std::uint64_t, 9>;
  struct Counts {
    std::uint64_t bytes = 0, messages = 0, errors = 0;
  };

  std::uint32_t processors = 0, ticks_per_second = 0, max_completions = 0;
  Ticks start{}, end{};
  /// The last two are kept for a peer that sees no completions. A server leaves them at zero.
  Counts sent, received, peer_sent, peer_received;

  static void members(auto& self, auto&& each) {
    each(self.processors, self.ticks_per_second, self.max_completions);
    for (auto& ticks : self.start) each(ticks);
    for (auto& ticks : self.end) each(ticks);
    for (auto* counts : {&self.sent, &self.received, &self.peer_sent, &self.peer_received})
      each(counts->bytes, counts->messages, counts->errors);
  }
};

template <std::unsigned_integral Number>
void put(MutableBytes& rest, Number number) {
  put_bytes(rest.data(), number, std::endian::little);
  rest = rest.subspan(sizeof number);
}

/// Always leaves a terminator, which qperf relies on.
inline void put(MutableBytes& rest, const std::string& text) {
  std::ranges::copy(up_to(as_bytes(text), kTextSize - 1), rest.begin());
  rest = rest.subspan(kTextSize);
}

template <std::unsigned_integral Number>
void take(Bytes& rest, Number& number) {
  number = load<Number>(rest.data(), std::endian::little);
  rest = rest.subspan(sizeof number);
}

inline void take(Bytes& rest, std::string& text) {
  text = padded_text(rest.first(kTextSize));
  rest = rest.subspan(kTextSize);
}

template <typename Record>
using Encoded = std::array<std::uint8_t, Record::kSize>;

template <typename Record>
Encoded<Record> encode(const Record& record) {
  Encoded<Record> bytes{};
  MutableBytes rest = bytes;
  Record::members(record, [&](const auto&... members) { (put(rest, members), ...); });
  return bytes;
}

template <typename Record>
Record decode(std::span<const std::uint8_t, Record::kSize> bytes) {
  Record record;
  Bytes rest = bytes;
  Record::members(record, [&](auto&... members) { (take(rest, members), ...); });
  return record;
}

}  // namespace fabscope::wire::qperf
