#include "wire/opcode.h"

namespace fabscope::wire {
namespace {

namespace x = extension;

/// The low five bits of an opcode, which mean the same for every service that has them.
constexpr std::array<Opcode, 32> kOperations{{
    {"SEND first", Operation::send, Part::first},
    {"SEND middle", Operation::send, Part::middle},
    {"SEND last", Operation::send, Part::last},
    {"SEND last with immediate", Operation::send, Part::last, x::kImmediate},
    {"SEND only", Operation::send, Part::only},
    {"SEND only with immediate", Operation::send, Part::only, x::kImmediate},
    {"WRITE first", Operation::write, Part::first, x::kReth},
    {"WRITE middle", Operation::write, Part::middle},
    {"WRITE last", Operation::write, Part::last},
    {"WRITE last with immediate", Operation::write, Part::last, x::kImmediate},
    {"WRITE only", Operation::write, Part::only, x::kReth},
    {"WRITE only with immediate", Operation::write, Part::only, x::kReth | x::kImmediate},
    {"READ request", Operation::read, Part::only, x::kReth},
    {"READ response first", Operation::read_response, Part::first, x::kAeth},
    {"READ response middle", Operation::read_response, Part::middle},
    {"READ response last", Operation::read_response, Part::last, x::kAeth},
    {"READ response only", Operation::read_response, Part::only, x::kAeth},
    {"acknowledge", Operation::ack, Part::only, x::kAeth},
    {"atomic acknowledge", Operation::ack, Part::only, x::kAeth | x::kAtomicAckEth},
    {"compare and swap", Operation::atomic, Part::only, x::kAtomicEth},
    {"fetch and add", Operation::atomic, Part::only, x::kAtomicEth},
    {},
    {"SEND last with invalidate", Operation::send, Part::last, x::kIeth},
    {"SEND only with invalidate", Operation::send, Part::only, x::kIeth},
    {},
    {},
    {},
    {},
    {"flush", Operation::flush, Part::only, x::kFeth | x::kReth},
    {"atomic WRITE", Operation::write, Part::only, x::kReth},
}};

constexpr Opcode for_service(Opcode opcode, Service service, std::uint16_t more_extensions) {
  if (opcode.operation == Operation::unknown) return {};
  opcode.service = service;
  opcode.extensions |= more_extensions;
  for (unsigned bit = 0; bit < kExtensionLayouts.size(); ++bit) {
    const auto header = static_cast<std::uint16_t>(1U << bit);
    if (!opcode.has(header)) continue;
    if (header == x::kReth || header == x::kAtomicEth) opcode.target_offset = opcode.extension_size;
    opcode.extension_size = static_cast<std::uint8_t>(opcode.extension_size + kExtensionLayouts[bit]->size);
  }
  return opcode;
}

constexpr std::array<Opcode, 256> all_opcodes() {
  std::array<Opcode, 256> table{};
  for (unsigned low = 0; low < kOperations.size(); ++low) {
    const Opcode& operation = kOperations[low];
    table[low] = for_service(operation, Service::rc, 0);
    if (low <= 0x0b) table[0x20 + low] = for_service(operation, Service::uc, 0);
    if (low == 0x04 || low == 0x05) table[0x60 + low] = for_service(operation, Service::ud, x::kDeth);
    table[0xa0 + low] = for_service(operation, Service::xrc, operation.is_reply() ? 0 : x::kXrceth);
  }
  table[0x80] = {"CNP", Operation::cnp};  // InfiniBand congestion control
  table[0x81] = {"CNP", Operation::cnp};  // RoCEv2
  return table;
}

}  // namespace

constexpr std::array<Opcode, 256> kOpcodes = all_opcodes();

std::string_view name_of(Service service) {
  constexpr std::array<std::string_view, 5> kNames{"", "RC", "UC", "UD", "XRC"};
  return kNames.at(static_cast<std::size_t>(service));
}

}  // namespace fabscope::wire
