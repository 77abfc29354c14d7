#include "store/format/block.h"

#include <algorithm>

namespace fabscope::store {
namespace {

constexpr std::uint64_t kTrackDeltas = 1;
constexpr std::uint64_t kTrackHasMarks = 2;

void put_number(Blob& out, std::uint64_t value) {
  for (; value >= 0x80; value >>= 7) out.push_back(static_cast<std::uint8_t>(value | 0x80));
  out.push_back(static_cast<std::uint8_t>(value));
}

class Numbers {
 public:
  explicit Numbers(Bytes bytes) : bytes_(bytes) {}

  /// Zero, and no longer `sound`, if it is missing or over `most`.
  std::uint64_t take(std::uint64_t most = UINT64_MAX) {
    std::uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && next_ < bytes_.size(); shift += 7) {
      const std::uint8_t byte = bytes_[next_++];
      value |= std::uint64_t{byte & 0x7fU} << shift;
      if (byte >= 0x80) continue;
      if (value <= most) return value;
      break;
    }
    sound = false;
    return 0;
  }
  [[nodiscard]] bool at_end() const { return next_ == bytes_.size(); }

  bool sound = true;

 private:
  Bytes bytes_;
  std::size_t next_ = 0;
};

class BitWriter {
 public:
  explicit BitWriter(Blob& out) : out_(out) {}

  void put(std::uint64_t value, unsigned bits) {
    word_ |= value << used_;
    used_ += bits;
    if (used_ < 64) return;
    append(8);
    used_ -= 64;
    word_ = used_ == 0 ? 0 : value >> (bits - used_);
  }
  void finish() { append((used_ + 7) / 8); }

 private:
  void append(std::size_t count) {
    std::array<std::uint8_t, 8> bytes{};
    put_bytes(bytes.data(), word_, std::endian::little);
    out_.insert(out_.end(), bytes.begin(), bytes.begin() + static_cast<std::ptrdiff_t>(count));
  }

  Blob& out_;
  std::uint64_t word_ = 0;
  unsigned used_ = 0;
};

bool needs_mark(const Cell& before, const Cell& cell) {
  return cell.flags != before.flags || cell.total != before.total + cell.delta;
}

struct TrackShape {
  void add(const Cell& before, const Cell& cell) {
    marks += needs_mark(before, cell) ? 1U : 0U;
    sum += cell.delta;
    least = std::min(least, cell.delta);
    most = std::max(most, cell.delta);
    bits_in_use |= cell.delta;
  }

  std::uint64_t marks = 0;
  std::uint64_t sum = 0;
  std::uint64_t least = UINT64_MAX;
  std::uint64_t most = 0;
  std::uint64_t bits_in_use = 0;
};

class Packer {
 public:
  Packer(std::span<const Cell> cells, std::size_t columns, std::span<const Cell> before)
      : cells_(cells), before_(before), slots_(kGroupPorts * columns), entries_(cells.size() / slots_) {
    put_number(block_.heads, entries_);
    put_number(block_.heads, columns);
    put_number(block_.heads, before.empty() ? 1 : 0);
  }

  PackedBlock run() {
    std::vector<TrackShape> shapes(slots_);
    for (std::size_t entry = 0; entry < entries_; ++entry) {
      for (std::size_t slot = 0; slot < slots_; ++slot)
        shapes[slot].add(previous(entry, slot), at(entry, slot));
    }
    std::size_t next = 0;
    for (std::size_t slot = 0; slot < slots_; ++slot) {
      const TrackShape& shape = shapes[slot];
      const std::uint64_t parts =
          (shape.most != 0 ? kTrackDeltas : 0) | (shape.marks != 0 ? kTrackHasMarks : 0);
      if (parts == 0) continue;
      put_number(block_.heads, ((slot - next) << 2) | parts);
      next = slot + 1;
      if (shape.most != 0) put_deltas(slot, shape);
      if (shape.marks != 0) put_marks(slot, shape);
    }
    bits_.finish();
    return std::move(block_);
  }

 private:
  [[nodiscard]] const Cell& at(std::size_t entry, std::size_t slot) const {
    return cells_[(entry * slots_) + slot];
  }
  [[nodiscard]] const Cell& previous(std::size_t entry, std::size_t slot) const {
    static constexpr Cell kNone;
    if (entry > 0) return at(entry - 1, slot);
    return before_.empty() ? kNone : before_[slot];
  }

  /// Traffic is noise around a level, so each delta takes the bits of its distance from the least.
  void put_deltas(std::size_t slot, const TrackShape& shape) {
    put_number(block_.heads, shape.sum);
    if (entries_ == 1) return;
    const auto shift = static_cast<unsigned>(std::countr_zero(shape.bits_in_use));
    const auto bits = static_cast<unsigned>(std::bit_width((shape.most - shape.least) >> shift));
    for (const std::uint64_t number : {shape.least, std::uint64_t{shift}, std::uint64_t{bits}})
      put_number(block_.heads, number);
    for (std::size_t entry = 0; entry < entries_ && bits > 0; ++entry)
      bits_.put((at(entry, slot).delta - shape.least) >> shift, bits);
  }

  void put_marks(std::size_t slot, const TrackShape& shape) {
    put_number(block_.heads, shape.marks);
    for (std::size_t entry = 0; entry < entries_; ++entry) {
      const Cell& cell = at(entry, slot);
      if (!needs_mark(previous(entry, slot), cell)) continue;
      for (const std::uint64_t number : {std::uint64_t{entry}, std::uint64_t{cell.flags}, cell.total})
        put_number(block_.heads, number);
    }
  }

  std::span<const Cell> cells_;
  std::span<const Cell> before_;
  std::size_t slots_;
  std::size_t entries_;
  PackedBlock block_;
  BitWriter bits_{block_.data};
};

}  // namespace

PackedBlock pack(std::span<const Cell> cells, std::size_t columns, std::span<const Cell> before) {
  return Packer(cells, columns, before).run();
}

Result<Block> Block::unpack(Bytes heads) {
  Numbers numbers(heads);
  Block block;
  block.entries_ = numbers.take(kMaxEntries);
  block.columns_ = numbers.take(kMaxColumns);
  block.stands_alone_ = numbers.take(1) != 0;
  if (block.entries_ == 0 || block.columns_ == 0) return fail("it has no size");
  block.tracks_.reserve(std::min(heads.size() / 2, kGroupPorts * block.columns_));
  for (std::uint64_t next = 0; numbers.sound && !numbers.at_end();) {
    const std::uint64_t head = numbers.take();
    const std::uint64_t slot = next + (head >> 2);
    if (slot >= kGroupPorts * block.columns_) return fail("a track is out of place");
    next = slot + 1;
    Track track{static_cast<std::uint16_t>(slot / block.columns_),
                static_cast<std::uint16_t>(slot % block.columns_)};
    if ((head & kTrackDeltas) != 0) track.sum = track.least = numbers.take();
    if ((head & kTrackDeltas) != 0 && block.entries_ > 1) {
      track.least = numbers.take();
      track.shift = static_cast<std::uint8_t>(numbers.take(63));
      track.bits = static_cast<std::uint8_t>(numbers.take(64));
      track.first_bit = block.data_bits_;
      block.data_bits_ += track.bits * block.entries_;
    }
    track.first_mark = static_cast<std::uint32_t>(block.marks_.size());
    for (auto left = (head & kTrackHasMarks) != 0 ? numbers.take(block.entries_) : 0; left > 0; --left) {
      Mark& mark = block.marks_.emplace_back();
      mark.entry = static_cast<std::uint8_t>(numbers.take(block.entries_ - 1));
      mark.flags = static_cast<std::uint8_t>(numbers.take(UINT8_MAX));
      mark.total = numbers.take();
    }
    track.end_mark = static_cast<std::uint32_t>(block.marks_.size());
    block.tracks_.push_back(track);
  }
  if (!numbers.sound) return fail("a number is missing or out of range");
  return block;
}

Result<> Block::attach(Blob data) {
  if (data.size() != data_size()) return fail("its data has {} bytes, not {}", data.size(), data_size());
  data_ = std::move(data);
  data_.resize(data_.size() + kDataPadding);
  return {};
}

void Block::keep_only(std::uint64_t ports) {
  std::erase_if(tracks_, [&](const Track& track) { return (ports >> track.port & 1U) == 0; });
}

std::uint64_t Block::delta(const Track& track, std::size_t entry) const {
  if (track.bits == 0) return track.least;
  const std::size_t bit = track.first_bit + (entry * track.bits);
  const std::uint8_t* at = &data_[bit / 8];
  const unsigned skip = bit % 8;
  std::uint64_t field = load<std::uint64_t>(at, std::endian::little) >> skip;
  if (skip + track.bits > 64) field |= std::uint64_t{at[8]} << (64 - skip);
  return track.least + ((field & (UINT64_MAX >> (64 - track.bits))) << track.shift);
}

void Block::apply(std::size_t entry, std::span<Cell> cells, std::size_t stride) {
  if (entry == 0 && stands_alone_) std::ranges::fill(cells, Cell{});
  if (entry == 0 && !stands_alone_) {
    for (Cell& cell : cells) cell.delta = 0;
  }
  for (Track& track : tracks_) {
    Cell& cell = cells[(track.port * stride) + track.column];
    cell.delta = delta(track, entry);
    cell.total += cell.delta;
    if (track.first_mark == track.end_mark || marks_[track.first_mark].entry != entry) continue;
    const Mark& mark = marks_[track.first_mark++];
    cell.total = mark.total;
    cell.flags = mark.flags;
  }
}

}  // namespace fabscope::store
