#include "wire/field.h"

namespace fabscope::wire {
namespace {

/// The bytes that hold one element of a field, and where the element lies in their value.
struct ByteRange {
  ByteRange(const Field& field, unsigned index)
      : first((field.offset + (index * field.stride)) / 8),
        size(field.end(index) - first),
        shift((field.end(index) * 8) - (field.offset + (index * field.stride)) - field.width),
        mask(UINT64_MAX >> (64 - field.width)) {}

  /// The place of the byte that is `rank` from the most significant.
  [[nodiscard]] std::size_t byte(std::size_t rank, std::endian order) const {
    return first + (order == std::endian::big ? rank : size - 1 - rank);
  }

  [[nodiscard]] std::uint64_t read(Bytes header, std::endian order) const {
    std::uint64_t word = 0;
    for (std::size_t rank = 0; rank < size; ++rank) word = (word << 8) | header[byte(rank, order)];
    return word;
  }

  std::size_t first;
  std::size_t size;
  std::size_t shift;
  std::uint64_t mask;
};

}  // namespace

std::uint64_t read_number(const Field& field, std::endian order, Bytes header, unsigned index) {
  const ByteRange cover(field, index);
  return (cover.read(header, order) >> cover.shift) & cover.mask;
}

void write_number(const Field& field, std::endian order, MutableBytes header, std::uint64_t value) {
  const ByteRange cover(field, 0);
  std::uint64_t word = cover.read(header, order) & ~(cover.mask << cover.shift);
  word |= (value & cover.mask) << cover.shift;
  for (std::size_t rank = cover.size; rank > 0; word >>= 8) {
    header[cover.byte(--rank, order)] = static_cast<std::uint8_t>(word);
  }
}

}  // namespace fabscope::wire
