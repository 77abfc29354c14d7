#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <random>

#include "store/format/cell.h"
#include "unit/expect.h"

namespace fabscope::test {
namespace {

/// A port with one counter of eight bits, which stops at its top and may be cleared.
struct NarrowCounter {
  void count(std::uint64_t amount) {
    shown = std::min<std::uint64_t>(shown + amount, UINT8_MAX);
    unread += amount;
    is_exact = is_exact && shown < UINT8_MAX;
  }
  void clear() {
    shown = 0;
    is_exact = false;
  }
  [[nodiscard]] store::Reading reading() const {
    using store::Cell;
    return {shown, static_cast<std::uint8_t>(Cell::kPresent | (shown == UINT8_MAX ? Cell::kSaturated : 0))};
  }

  std::uint64_t shown = 0;
  /// What truly happened since the last reading.
  std::uint64_t unread = 0;
  Duration unread_time{};
  bool is_exact = false;
};

RC_GTEST_PROP(StoreCell, ADeltaIsNeverMoreThanHappenedAndIsExactWhenNothingInterfered, (std::uint64_t seed)) {
  std::mt19937_64 random(seed);
  NarrowCounter counter;
  std::array<store::Cell, 2> port{};
  Duration clock{};
  for (int sweep = 0; sweep < 200; ++sweep) {
    const Duration span = std::chrono::seconds(1 + (random() % 20));
    const bool restarted = random() % 30 == 0;
    if (restarted || random() % 15 == 0) counter.clear();
    counter.count(random() % 40);
    counter.unread_time += span;
    const bool is_read = random() % 4 != 0;
    advance(port, std::array{store::Reading{}, is_read ? counter.reading() : store::Reading{}},
            {std::exchange(clock, clock + span), restarted});

    RC_ASSERT(port[1].known_total() == (is_read ? std::optional(counter.shown) : std::nullopt));
    RC_ASSERT(port[1].known_delta().value_or(0) <= (is_read ? counter.unread : 0));
    if (!is_read) continue;
    RC_ASSERT(!counter.is_exact || port[1].known_delta() == counter.unread);
    RC_ASSERT(!port[1].known_delta() || span_of(port, span) == counter.unread_time);
    counter = {counter.shown, 0, {}, true};
  }
}

TEST(StoreCell, AfterARestartEvenAHigherTotalIsCountedFromZero) {
  using store::Cell;
  std::array<Cell, 2> port{};
  advance(port, std::array{store::Reading{}, store::Reading{5, Cell::kPresent}}, {});
  advance(port, std::array{store::Reading{}, store::Reading{9, Cell::kPresent}}, {.restarted = true});
  EXPECT_EQ(port[1], (Cell{9, 9, Cell::kPresent | Cell::kHasDelta | Cell::kReset}));
}

}  // namespace
}  // namespace fabscope::test
