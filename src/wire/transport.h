// InfiniBand's routing and transport headers (IBA volume 1, chapters 5, 7, 8 and 9).
#pragma once

#include "base/time.h"
#include "wire/field.h"

namespace fabscope::wire {

inline constexpr std::uint8_t kNextIsBth = 2;
inline constexpr std::uint8_t kNextIsGrh = 3;
inline constexpr std::uint8_t kGrhNextIsBth = 0x1b;
inline constexpr std::uint32_t kSmallestMtu = 256;
inline constexpr std::uint32_t kLargestMtu = 4096;

inline constexpr auto kNextHeaderCodes =
    std::to_array<Code>({{0, "raw"}, {1, "raw IPv6"}, {kNextIsBth, "BTH"}, {kNextIsGrh, "GRH"}});

inline constexpr auto kMtuCodes =
    std::to_array<Code>({{1, "256"}, {2, "512"}, {3, "1024"}, {4, "2048"}, {5, "4096"}});

constexpr std::optional<std::uint32_t> mtu_bytes(unsigned code) {
  return code >= 1 && code <= kMtuCodes.size() ? std::optional(128U << code) : std::nullopt;
}

/// `pktlen` counts four-byte words from the LRH through the ICRC.
inline constexpr std::array kLrhFields{
    hex("vl", 0, 4),    dec("lver", {0, 4}, 4),
    dec("sl", 1, 4),    hex("lnh", {1, 6}, 2).meaning(kNextHeaderCodes),
    dec("dlid", 2, 16), dec("pktlen", {4, 5}, 11),
    dec("slid", 6, 16),
};
inline constexpr Layout kLrh{"Local Route Header", "infiniband.lrh", 8, kLrhFields};

inline constexpr std::array kGrhFields{
    dec("ipver", 0, 4),   dec("tclass", {0, 4}, 8), dec("flowlabel", {1, 4}, 20),
    dec("paylen", 4, 16), dec("nxthdr", 6, 8),      dec("hoplmt", 7, 8),
    ipv6("sgid", 8),      ipv6("dgid", 24),
};
inline constexpr Layout kGrh{"Global Route Header", "infiniband.grh", 40, kGrhFields};

inline constexpr std::array kBthFields{
    dec("opcode", 0, 8),    dec("se", 1, 1),     dec("m", {1, 1}, 1),         dec("padcnt", {1, 2}, 2),
    dec("tver", {1, 4}, 4), dec("p_key", 2, 16), dec("fecn", 4, 1),           dec("becn", {4, 1}, 1),
    hex("destqp", 5, 24),   dec("a", 8, 1),      dec("reserved7", {8, 1}, 7), dec("psn", 9, 24),
};
inline constexpr Layout kBth{"Base Transport Header", "infiniband.bth", 12, kBthFields};

inline constexpr std::array kXrcethFields{hex("srq", 1, 24)};
inline constexpr Layout kXrceth{"XRC Extended Transport Header", "infiniband.xrceth", 4, kXrcethFields};

inline constexpr std::array kDethFields{hex("q_key", 0, 32, 16), hex("srcqp", 5, 24, 8)};
inline constexpr Layout kDeth{"Datagram Extended Transport Header", "infiniband.deth", 8, kDethFields};

inline constexpr std::array kFethFields{dec("selectivity", {3, 2}, 2), dec("placement", {3, 4}, 4)};
inline constexpr Layout kFeth{"Flush Extended Transport Header", "infiniband.feth", 4, kFethFields};

inline constexpr std::array kRethFields{hex("va", 0, 64), hex("r_key", 8, 32), dec("dmalen", 12, 32)};
inline constexpr Layout kReth{"RDMA Extended Transport Header", "infiniband.reth", 16, kRethFields};

inline constexpr std::array kAtomicEthFields{
    hex("va", 0, 64).known_as("infiniband.reth.va"),
    hex("r_key", 8, 32).known_as("infiniband.reth.r_key"),
    dec("swapdt", 12, 64),
    dec("cmpdt", 20, 64),
};
inline constexpr Layout kAtomicEth{"Atomic Extended Transport Header", "infiniband.atomiceth", 28,
                                   kAtomicEthFields};

inline constexpr std::array kAtomicAckEthFields{dec("origremdt", 0, 64)};
inline constexpr Layout kAtomicAckEth{"Atomic Acknowledge Extended Transport Header",
                                      "infiniband.atomicacketh", 8, kAtomicAckEthFields};

inline constexpr std::array kImmediateFields{raw("immdt", 0, 4)};
inline constexpr Layout kImmediate{"Immediate Data", "infiniband", 4, kImmediateFields};

inline constexpr std::array kIethFields{raw("ieth", 0, 4)};
inline constexpr Layout kIeth{"Invalidate Extended Transport Header", "infiniband", 4, kIethFields};

// The CRCs travel low byte first; they are shown in wire order, as tshark shows them.
inline constexpr std::array kIcrcFields{hex("crc", 0, 32)};
inline constexpr Layout kIcrc{"Invariant CRC", "infiniband.invariant", 4, kIcrcFields};

inline constexpr std::array kVcrcFields{hex("crc", 0, 16)};
inline constexpr Layout kVcrc{"Variant CRC", "infiniband.variant", 2, kVcrcFields};

enum class Answer : std::uint8_t { ack, rnr_nak, reserved, nak };

inline constexpr auto kAnswerCodes =
    std::to_array<Code>({{0, "ACK"}, {1, "RNR NAK"}, {2, "reserved"}, {3, "NAK"}});

inline constexpr std::uint8_t kNakSequenceError = 0;
inline constexpr auto kNakCodes = std::to_array<Code>({
    {kNakSequenceError, "PSN sequence error"},
    {1, "invalid request"},
    {2, "remote access error"},
    {3, "remote operational error"},
    {4, "invalid RD request"},
});

inline constexpr std::array kAethFields{
    dec("syndrome", 0, 8),
    dec("syndrome.opcode", {0, 1}, 2).meaning(kAnswerCodes),
    dec("msn", 1, 24),
};
inline constexpr Layout kAeth{"ACK Extended Transport Header", "infiniband.aeth", 4, kAethFields};

// The low five bits of the syndrome mean something else for each answer.
inline constexpr std::array kAckSyndromeFields{dec("credit_count", {0, 3}, 5)};
inline constexpr Layout kAckSyndrome{"ACK", "infiniband.aeth.syndrome", 1, kAckSyndromeFields};
inline constexpr std::array kRnrSyndromeFields{dec("timer", {0, 3}, 5)};
inline constexpr Layout kRnrSyndrome{"RNR NAK", "infiniband.aeth.syndrome", 1, kRnrSyndromeFields};
inline constexpr std::array kNakSyndromeFields{dec("error_code", {0, 3}, 5).meaning(kNakCodes)};
inline constexpr Layout kNakSyndrome{"NAK", "infiniband.aeth.syndrome", 1, kNakSyndromeFields};

/// The first byte of an AETH.
struct Syndrome {
  [[nodiscard]] constexpr Answer answer() const { return static_cast<Answer>((value >> 5) & 3); }
  /// The credit count, RNR timer or NAK code.
  [[nodiscard]] constexpr std::uint8_t detail() const { return value & 31; }

  std::uint8_t value = 0;
};

/// How long an RNR NAK asks the sender to wait. From code 2 on the steps alternate between
/// doubling's two halves (0.02, 0.03, 0.04, 0.06 ms ...), and code 0 stands for 32.
constexpr Duration rnr_wait(std::uint8_t code) {
  if (code == 1) return 10us;
  const unsigned step = code == 0 ? 32 : code;
  return (step % 2 == 0 ? 10us : 15us) * (1 << (step / 2));
}

}  // namespace fabscope::wire
