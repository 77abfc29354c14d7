#include "report/recording/chart.h"

#include <fmt/format.h>

#include <cmath>

#include "base/text/text.h"
#include "base/text/units.h"
#include "report/recording/series.h"

namespace fabscope::report {
namespace {

constexpr std::size_t kChartHeight = 5;
constexpr std::size_t kAxisWidth = 9;

double largest(std::span<const std::optional<double>> values) {
  double most = 0;
  for (const auto& value : values) most = std::max(most, value.value_or(0));
  return most;
}

}  // namespace

std::vector<std::string> bars(std::span<const std::optional<double>> values, std::size_t height,
                              bool in_ascii) {
  constexpr std::array<std::string_view, 9> kBlocks{" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  constexpr std::string_view kLetters = " _-=+*%@#";
  const double most = largest(values);
  std::vector<std::string> lines(height);
  for (const auto& value : values) {
    const auto eighths =
        value > 0.0
            ? static_cast<std::size_t>(std::ceil(value.value_or(0) / most * 8 * static_cast<double>(height)))
            : 0;
    for (std::size_t level = 0; level < height; ++level) {
      const std::size_t filled = std::min<std::size_t>(eighths - std::min(eighths, 8 * level), 8);
      const std::string_view cell = in_ascii ? kLetters.substr(filled, 1) : kBlocks.at(filled);
      lines[height - 1 - level] += !value && level == 0 ? "." : cell;
    }
  }
  return lines;
}

SeriesChart::SeriesChart(model::SeriesShape shape, std::size_t rows, Style style)
    : shape_(std::move(shape)),
      style_(style),
      times_in_column_(
          ((rows - 1) /
           (std::max<std::size_t>(style.width == 0 ? 80 : style.width, 2 * kAxisWidth) - kAxisWidth - 1)) +
          1) {}

void SeriesChart::add(const model::SeriesRow& row) {
  if (times_ == 0) first_ = row.time;
  if (times_ == 0 || row.time != last_) ++times_;
  last_ = row.time;
  const std::size_t column = (times_ - 1) / times_in_column_;
  for (const model::SeriesRow::End& end : row.ends) {
    const auto [place, is_new] = places_.try_emplace(end.port, plots_.size());
    if (is_new)
      plots_.push_back(
          {printable(short_text(*end.port)), std::vector<std::vector<Bucket>>(end.values.size())});
    for (std::size_t index = 0; index < end.values.size(); ++index) {
      std::vector<Bucket>& buckets = plots_[place->second].counters[index];
      buckets.resize(column + 1);
      const std::optional<std::uint64_t> value = end.values[index];
      if (!value) continue;
      const bool adds_up = shape_.measure != model::Measure::totals;
      buckets[column].value = static_cast<double>(*value) + (adds_up ? buckets[column].value.value_or(0) : 0);
      accumulate(buckets[column].span, end.span.value_or(Duration::zero()));
    }
  }
}

std::string SeriesChart::draw(const std::string& title, const std::vector<Bucket>& buckets) const {
  std::vector<std::optional<double>> values;
  for (const Bucket& bucket : buckets) {
    std::optional<double> value = bucket.value;
    if (value && shape_.measure == model::Measure::rates)
      value = bucket.span > Duration::zero() ? std::optional(*value / in_seconds(bucket.span)) : std::nullopt;
    values.push_back(value);
  }
  if (largest(values) == 0) return {};
  std::string out = '\n' + style_.paint(Style::Colour::bold, title) + '\n';
  const std::vector<std::string> lines = bars(values, kChartHeight);
  for (std::size_t line = 0; line < lines.size(); ++line) {
    const std::string label =
        line == 0 ? with_prefix(largest(values)) : (line + 1 == lines.size() ? "0" : "");
    out += fmt::format("{:>{}} |{}\n", label, kAxisWidth - 2, lines[line]);
  }
  return out;
}

std::string SeriesChart::text() const {
  const std::vector<std::string> keys = series_keys(shape_);
  std::string charts;
  for (const Plot& plot : plots_) {
    for (std::size_t index = 0; index < keys.size(); ++index)
      charts += draw(plot.title + ' ' + keys[index], plot.counters[index]);
  }
  if (times_ == 0) return "No sweep in that time has a reading to compare.\n";
  return fmt::format("From {} to {}, {} a column.\n{}", readable(first_), readable(last_),
                     counted(times_in_column_, "sweep"),
                     charts.empty() ? "\nNothing is above zero.\n" : charts);
}

}  // namespace fabscope::report
