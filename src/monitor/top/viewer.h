// The state of `top`, and what each key does to it. It knows nothing of the terminal.
#pragma once

#include "monitor/top/port_ranking.h"

namespace fabscope::monitor {

enum class Key : std::uint8_t {
  up,
  down,
  page_up,
  page_down,
  open,
  close,
  earlier,
  later,
  much_earlier,
  much_later,
  oldest,
  newest,
  by_utilisation,
  by_errors,
  by_congestion,
};

struct ScreenLine {
  enum class Style : std::uint8_t { plain, bar, strong };

  std::string text;
  Style style = Style::plain;
};

class Viewer {
 public:
  Viewer(store::Location place, Order order, std::optional<Time> at)
      : place_(std::move(place)), order_(order), wanted_(at) {}

  /// Reads the store, if it has a new sweep or another is wanted. Nothing is kept open in between.
  Result<> refresh();
  void press(Key key);
  /// Exactly `height` lines. `notice` takes the place of the list of keys.
  std::vector<ScreenLine> frame(std::size_t width, std::size_t height, const std::string& notice);

 private:
  void step(std::ptrdiff_t sweeps);
  void move(std::ptrdiff_t lines);
  void resort();
  [[nodiscard]] std::string title() const;

  store::Location place_;
  Order order_;
  std::optional<Time> wanted_;
  std::vector<store::SweepEntry> sweeps_;
  /// Nothing while it follows the newest.
  std::optional<store::SweepId> held_;
  std::size_t shown_ = 0;  ///< an index into `sweeps_`
  std::optional<PortRanking> ranking_;
  std::string damage_;

  std::size_t selected_ = 0;
  std::size_t first_line_ = 0;
  std::size_t page_ = 1;
  /// The port whose cable is open.
  std::optional<store::Slot> opened_;
  std::vector<EndDetail> ends_;
  std::size_t detail_line_ = 0;
};

}  // namespace fabscope::monitor
