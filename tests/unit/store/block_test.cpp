#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <random>

#include "store/format/block.h"
#include "unit/expect.h"

namespace fabscope::test {
namespace {

using store::Block;
using store::Cell;
using store::kGroupPorts;

std::vector<Cell> unpacked(const store::PackedBlock& packed, std::vector<Cell> entry) {
  Block block = Block::unpack(packed.heads).value();
  EXPECT_TRUE(block.attach(packed.data));
  entry.resize(kGroupPorts * block.columns());
  std::vector<Cell> all;
  for (std::size_t index = 0; index < block.entries(); ++index) {
    block.apply(index, entry, block.columns());
    all.insert(all.end(), entry.begin(), entry.end());
  }
  return all;
}

TEST(StoreBlock, HasTheBytesThatTheFormatPageShows) {
  constexpr std::uint8_t kIncreased = Cell::kPresent | Cell::kHasDelta;
  std::vector<Cell> cells(3 * kGroupPorts * 2);
  cells[1] = {108, 8, kIncreased};
  cells[1 + (kGroupPorts * 2)] = {128, 20, kIncreased};
  cells[1 + (kGroupPorts * 4)] = {140, 12, kIncreased};
  const store::PackedBlock packed = pack(cells, 2, {});
  EXPECT_THAT(packed.heads, ElementsAre(3, 2, 1, 7, 40, 8, 2, 2, 1, 0, 3, 108));
  EXPECT_THAT(packed.data, ElementsAre(0b01'11'00));
  EXPECT_EQ(unpacked(packed, {}), cells);
}

TEST(StoreBlock, PortsThatStayAsTheyWereTakeNoRoom) {
  const std::vector<Cell> idle(kGroupPorts * 20, {12345, 0, Cell::kPresent | Cell::kHasDelta});
  EXPECT_THAT(pack(idle, 20, idle).heads, ElementsAre(1, 20, 0));
}

RC_GTEST_PROP(StoreBlock, AnyCellsComeBackAsTheyWere, (std::uint64_t seed, bool continues)) {
  std::mt19937_64 random(seed);
  const std::size_t columns = 1 + (random() % 3);
  const std::size_t slots = kGroupPorts * columns;
  const std::size_t entries = random() % 16 == 0 ? store::kMaxEntries : 1 + (random() % 6);
  std::vector<Cell> cells((entries + 1) * slots);
  for (std::size_t slot = random() % 8; slot < slots; slot += 1 + (random() % 8)) {
    const std::uint64_t mask = (UINT64_MAX >> (random() % 64)) << (random() % 4);
    Cell cell;
    for (std::size_t entry = 0; entry <= entries; ++entry) {
      cell.delta = random() & mask;
      cell.total += cell.delta;
      if (random() % 8 == 0) cell = {random() & mask, cell.delta, static_cast<std::uint8_t>(random() % 32)};
      cells[(entry * slots) + slot] = cell;
    }
  }
  const auto second = cells.begin() + static_cast<std::ptrdiff_t>(slots);
  const std::vector<Cell> before(cells.begin(), continues ? second : cells.begin());
  const std::vector<Cell> own(second, cells.end());
  RC_ASSERT(unpacked(pack(own, columns, before), before) == own);
}

TEST(StoreBlock, AFrameThatWouldSwellPastItsLimitIsRefused) {
  const store::Blob frame = compressed(store::Blob(1 << 20), store::Effort::least);
  EXPECT_TRUE(store::decompressed(frame, 1 << 20));
  EXPECT_THAT(store::decompressed(frame, 1000).error().message, HasSubstr("at most 1000 bytes"));
}

}  // namespace
}  // namespace fabscope::test
