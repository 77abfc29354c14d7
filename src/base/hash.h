// Hashing for the tables that are consulted for every packet.
#pragma once

#include <cstddef>
#include <cstdint>

namespace fabscope {

/// Folds the 128-bit product of two words, so that every input bit reaches every output bit.
constexpr std::uint64_t mix(std::uint64_t a, std::uint64_t b) {
  const auto product = static_cast<__uint128_t>(a ^ 0x9e3779b97f4a7c15) * (b ^ 0xd1b54a32d192ed03);
  return static_cast<std::uint64_t>(product) ^ static_cast<std::uint64_t>(product >> 64);
}

/// Lets a standard container use a key's own `hash()`.
struct OwnHash {
  std::size_t operator()(const auto& key) const { return key.hash(); }
};

}  // namespace fabscope
