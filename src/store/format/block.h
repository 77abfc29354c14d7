// The cells of a group of ports over some sweeps, packed. docs/store-format.md gives the bytes.
#pragma once

#include "store/format/cell.h"
#include "store/format/compression.h"

namespace fabscope::store {

inline constexpr std::size_t kGroupPorts = 64;
inline constexpr std::size_t kMaxColumns = 1024;
inline constexpr std::size_t kMaxEntries = 128;

/// Uncompressed. Sums and marks are in `heads`, so a ranking need not read `data`.
struct PackedBlock {
  Blob heads;
  Blob data;
};

/// `cells` holds whole entries, each of `kGroupPorts` ports of `columns` cells. The block continues from the
/// entry `before`; if that is empty, it stands alone.
PackedBlock pack(std::span<const Cell> cells, std::size_t columns, std::span<const Cell> before);

class Block {
 public:
  /// What `attach` adds to the data, so that any field can be read as whole words.
  static constexpr std::size_t kDataPadding = 16;

  /// One counter of one port. One that never increased and has no marks has no track.
  struct Track {
    std::uint16_t port = 0;
    std::uint16_t column = 0;
    std::uint8_t shift = 0;
    std::uint8_t bits = 0;
    std::uint32_t first_mark = 0;
    std::uint32_t end_mark = 0;
    std::size_t first_bit = 0;
    std::uint64_t sum = 0;
    std::uint64_t least = 0;
  };

  static Result<Block> unpack(Bytes heads);
  /// Needed by `delta` and `apply`, unless `data_size` is zero.
  Result<> attach(Blob data);

  [[nodiscard]] std::size_t entries() const { return entries_; }
  [[nodiscard]] std::size_t columns() const { return columns_; }
  [[nodiscard]] bool stands_alone() const { return stands_alone_; }
  [[nodiscard]] std::size_t data_size() const { return (data_bits_ + 7) / 8; }
  [[nodiscard]] const std::vector<Track>& tracks() const { return tracks_; }

  /// Forgets the ports whose bits are not in `ports`.
  void keep_only(std::uint64_t ports);
  [[nodiscard]] std::uint64_t delta(const Track& track, std::size_t entry) const;
  /// Turns the entry before into this one; take them in order. `cells` has `stride` cells for each port,
  /// which is at least `columns`.
  void apply(std::size_t entry, std::span<Cell> cells, std::size_t stride);

 private:
  /// Where a cell is not the one before plus its delta.
  struct Mark {
    std::uint64_t total = 0;
    std::uint8_t entry = 0;
    std::uint8_t flags = 0;
  };

  std::size_t entries_ = 0;
  std::size_t columns_ = 0;
  bool stands_alone_ = false;
  std::size_t data_bits_ = 0;
  std::vector<Track> tracks_;
  std::vector<Mark> marks_;
  Blob data_;
};

}  // namespace fabscope::store
