#include "compat/fastfabric/extract_table.h"

#include <ctime>

#include "base/text/text_buffer.h"
#include "model/counters/port_counters.h"
#include "report/csv.h"

namespace fabscope::fastfabric {

std::string calendar_text(Time time) {
  const std::time_t seconds = std::chrono::system_clock::to_time_t(time);
  std::tm local{};
  if (localtime_r(&seconds, &local) == nullptr) return {};
  std::array<char, 64> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%a %b %e %H:%M:%S %Y", &local)};
}

void ExtractTable::add(const mgmt::ImageReading& reading) {
  Line totals{reading.image.start};
  for (const mgmt::ImagePort& port : reading.ports) {
    const auto [place, is_new] = places_.try_emplace({port.guid, port.number}, titles_.size());
    if (is_new) titles_.push_back(fmt::format("{}:{}", port.description, port.number));
    totals.cells.resize(titles_.size());
    if (port.counters()) totals.cells[place->second] = read_number(counter_, std::endian::big, port.record);
  }
  if (!deltas_) return lines_.push_back(std::move(totals));

  if (last_totals_) {
    Line& line = lines_.emplace_back(Line{totals.time});
    const bool forward = last_totals_->time < totals.time;
    for (std::size_t column = 0; column < std::min(totals.cells.size(), last_totals_->cells.size());
         ++column) {
      const std::optional<std::uint64_t> earlier = (forward ? *last_totals_ : totals).cells[column];
      const std::optional<std::uint64_t> later = (forward ? totals : *last_totals_).cells[column];
      line.cells.push_back(earlier && later ? std::optional(model::delta(*earlier, *later)) : std::nullopt);
    }
  }
  last_totals_ = std::move(totals);
}

std::string ExtractTable::header() const {
  std::string text = "time";
  for (const std::string& title : titles_)
    text += ',' + (for_terminal_ ? report::printable_csv_cell(title) : report::csv_cell(title));
  return text + '\n';
}

void ExtractTable::drain(const std::function<void(std::string_view)>& sink) {
  TextBuffer out;
  for (Line& line : std::exchange(lines_, {})) {
    out.clear();
    out << calendar_text(line.time);
    line.cells.resize(columns());
    for (const std::optional<std::uint64_t>& cell : line.cells) {
      out << ',';
      if (cell) out << *cell;
    }
    sink((out << '\n').view());
  }
}

}  // namespace fabscope::fastfabric
