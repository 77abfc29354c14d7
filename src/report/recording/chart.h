// Series drawn in a terminal.
#pragma once

#include <span>

#include "model/series.h"
#include "report/style.h"

namespace fabscope::report {

/// `height` lines, the top one first, with a column for each value and the largest at full height. Anything
/// above zero shows, and a value that is not known is a dot.
std::vector<std::string> bars(std::span<const std::optional<double>> values, std::size_t height,
                              bool in_ascii = false);

/// Gathers rows, and draws each counter of each port that moved.
class SeriesChart {
 public:
  static constexpr std::size_t kMaxPorts = 64;

  /// `rows` is how many times there will be.
  SeriesChart(model::SeriesShape shape, std::size_t rows, Style style);

  void add(const model::SeriesRow& row);
  [[nodiscard]] std::string text() const;

 private:
  struct Bucket {
    std::optional<double> value;
    Duration span{};
  };
  struct Plot {
    std::string title;
    std::vector<std::vector<Bucket>> counters;
  };

  [[nodiscard]] std::string draw(const std::string& title, const std::vector<Bucket>& buckets) const;

  model::SeriesShape shape_;
  Style style_;
  std::size_t times_in_column_;
  std::size_t times_ = 0;
  Time first_;
  Time last_;
  std::map<const model::NamedPort*, std::size_t> places_;
  std::vector<Plot> plots_;
};

}  // namespace fabscope::report
