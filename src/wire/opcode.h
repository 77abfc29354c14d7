// What each BTH opcode means, and which headers follow it.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "wire/transport.h"

namespace fabscope::wire {

enum class Service : std::uint8_t { none, rc, uc, ud, xrc };

enum class Operation : std::uint8_t { unknown, send, write, read, atomic, flush, read_response, ack, cnp };

/// A packet's place in its message.
enum class Part : std::uint8_t { first, middle, last, only };

/// Extension headers, as bits in the order in which they follow the BTH.
namespace extension {
inline constexpr std::uint16_t kXrceth = 1 << 0;
inline constexpr std::uint16_t kDeth = 1 << 1;
inline constexpr std::uint16_t kFeth = 1 << 2;
inline constexpr std::uint16_t kReth = 1 << 3;
inline constexpr std::uint16_t kAtomicEth = 1 << 4;
inline constexpr std::uint16_t kAeth = 1 << 5;
inline constexpr std::uint16_t kAtomicAckEth = 1 << 6;
inline constexpr std::uint16_t kImmediate = 1 << 7;
inline constexpr std::uint16_t kIeth = 1 << 8;
}  // namespace extension

/// The layout for each bit of `extension`.
inline constexpr std::array kExtensionLayouts{&kXrceth, &kDeth,         &kFeth,      &kReth, &kAtomicEth,
                                              &kAeth,   &kAtomicAckEth, &kImmediate, &kIeth};

struct Opcode {
  [[nodiscard]] constexpr bool has(std::uint16_t header) const { return (extensions & header) != 0; }
  [[nodiscard]] constexpr bool is_reply() const { return operation >= Operation::read_response; }
  [[nodiscard]] constexpr bool starts_message() const { return part == Part::first || part == Part::only; }
  [[nodiscard]] constexpr bool ends_message() const { return part >= Part::last; }

  std::string_view name;
  Operation operation = Operation::unknown;
  Part part = Part::only;
  std::uint16_t extensions = 0;
  Service service = Service::none;
  std::uint8_t extension_size = 0;
  std::uint8_t target_offset = 0;  ///< of the RETH or AtomicETH, from the end of the BTH
};

/// By the BTH's first byte. Opcodes that we do not know have `Operation::unknown`.
extern const std::array<Opcode, 256> kOpcodes;

std::string_view name_of(Service service);

}  // namespace fabscope::wire
