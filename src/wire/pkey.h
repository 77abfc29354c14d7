// Partition keys (IBA section 10.9).
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>

namespace fabscope::wire {

/// Two ports of a partition can talk only if at least one has this bit in its key.
inline constexpr std::uint16_t kFullMember = 0x8000;
inline constexpr std::uint16_t kDefaultPartition = 0x7fff;

/// Zero is no partition.
constexpr std::uint16_t partition_of(std::uint16_t pkey) { return pkey & (kFullMember - 1); }
constexpr bool is_full_member(std::uint16_t pkey) { return (pkey & kFullMember) != 0; }

/// Where a port's table has the partition of `pkey`, as a full member for choice.
inline std::optional<std::uint16_t> pkey_index(std::span<const std::uint16_t> table, std::uint16_t pkey) {
  auto entry = std::ranges::find(table, pkey | kFullMember);
  if (entry == table.end()) entry = std::ranges::find(table, partition_of(pkey));
  if (entry == table.end()) return std::nullopt;
  return static_cast<std::uint16_t>(entry - table.begin());
}

}  // namespace fabscope::wire
