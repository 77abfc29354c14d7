// Axes, and the place of a value between them.
#pragma once

#include <functional>
#include <vector>

#include "base/time.h"
#include "page/html.h"

namespace fabscope::page {

/// Of a drawing that fills its column, in units that are about a pixel.
inline constexpr double kWidth = 760;
/// On average, in a drawing's type.
inline constexpr double kLetterWidth = 6.4;

inline std::size_t letters_in(double width) { return static_cast<std::size_t>(width / kLetterWidth); }

struct Axis {
  struct Tick {
    double value = 0;
    std::string label;
  };

  /// About `count` ticks at round numbers that are at least `finest` apart.
  static Axis of_numbers(double min, double max, unsigned count, double finest,
                         const std::function<std::string(double)>& label);
  /// Its values are seconds after `first`, and its ticks are at round times of day.
  static Axis of_times(Time first, Time last);

  double min = 0;
  double max = 1;
  std::vector<Tick> ticks;
};

class Plot {
 public:
  struct Box {
    double left, top, right, bottom;
  };

  Plot(Box area, Axis across, Axis up) : box(area), across_(std::move(across)), up_(std::move(up)) {}

  /// A value beyond an axis lies on its end.
  [[nodiscard]] double x(double value) const { return place(across_, value, box.left, box.right); }
  [[nodiscard]] double y(double value) const { return place(up_, value, box.bottom, box.top); }
  /// The grid, with its labels to the left and below.
  [[nodiscard]] Html frame() const;

  Box box;

 private:
  static double place(const Axis& axis, double value, double start, double end);

  Axis across_, up_;
};

/// "2026-12-25 11:50:05 UTC"
std::string to_the_second(Time time);

/// As short as an axis needs it: "0.25", "12", "1.5k", "40M"
std::string compact(double value);

}  // namespace fabscope::page
