#include "monitor/top/layout.h"

#include <langinfo.h>

#include <cwchar>

#include "base/text/text.h"
#include "base/text/units.h"
#include "model/series.h"
#include "report/recording/chart.h"

namespace fabscope::monitor {
namespace {

constexpr std::size_t kNumberWidth = 9;

/// The port, its peer, and then the figures: use, sent, received, errors and congestion.
using LineCells = std::array<std::string, 7>;

std::size_t column_of(Order order) {
  constexpr std::array<std::size_t, 3> kColumns{2, 5, 6};
  return kColumns.at(static_cast<std::size_t>(order));
}

/// A narrow screen keeps the port and the figure that is sorted by, and gains the rest as there is room.
/// Names differ most at their ends, so they are cut last.
std::string arranged(const LineCells& cells, const PortRanking& ranking, std::size_t width, Order order) {
  const std::size_t whole_name = std::clamp<std::size_t>(ranking.longest_name + 1, 14, 40);
  const std::size_t name_width =
      std::clamp<std::size_t>(width - std::min(width, kNumberWidth), 2, whole_name);
  std::array<bool, 7> shown{true};
  std::size_t used = name_width + kNumberWidth;
  shown.at(column_of(order)) = true;
  for (const std::size_t column : {5U, 2U, 6U, 1U, 3U, 4U}) {
    const std::size_t need = column == 1 ? name_width : kNumberWidth;
    if (shown.at(column) || used + need > width) continue;
    shown.at(column) = true;
    used += need;
  }
  std::string line;
  for (std::size_t column = 0; column < cells.size(); ++column) {
    if (!shown.at(column)) continue;
    line += column < 2 ? fitted(cells.at(column), name_width - 1) + ' '
                       : fmt::format("{:>{}}", cells.at(column), kNumberWidth);
  }
  return line;
}

std::string port_name(const PortRanking& ranking, std::optional<store::Slot> slot) {
  return slot && *slot < ranking.ports.size() ? printable(short_text(ranking.ports[*slot])) : "";
}

}  // namespace

std::string fitted(std::string_view text, std::size_t width) {
  std::string out;
  std::mbstate_t state{};
  while (!text.empty()) {
    wchar_t letter = 0;
    // NOLINTNEXTLINE(concurrency-mt-unsafe): it is given a state of its own
    const std::size_t size = std::mbrtowc(&letter, text.data(), text.size(), &state);
    const bool is_shown = size > 0 && size <= text.size() && ::wcwidth(letter) >= 0;
    const auto columns = is_shown ? static_cast<std::size_t>(::wcwidth(letter)) : 1;
    if (columns > width) break;
    out += is_shown ? text.substr(0, size) : "?";
    if (!is_shown) state = {};
    text.remove_prefix(is_shown ? size : 1);
    width -= columns;
  }
  return out.append(width, ' ');
}

std::string table_heading(const PortRanking& ranking, std::size_t width, Order order) {
  LineCells cells{"PORT", "PEER", "USE", "TX B/s", "RX B/s", "ERRORS", "WAIT/s"};
  cells.at(column_of(order)).insert(0, "*");
  return arranged(cells, ranking, width, order);
}

std::string table_line(const PortRanking& ranking, const PortRanking::Row& row, std::size_t width,
                       Order order) {
  return arranged(
      {port_name(ranking, row.slot), port_name(ranking, ranking.ports[row.slot].peer),
       row.utilisation ? fmt::format("{:.1f}%", *row.utilisation * 100) : "-", with_prefix(row.sent),
       with_prefix(row.received), with_prefix(static_cast<double>(row.errors)), with_prefix(row.congestion)},
      ranking, width, order);
}

std::vector<std::string> detail_lines(const PortRanking& ranking, std::span<const EndDetail> ends,
                                      std::size_t width) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): the locale is set once, before there are threads
  const bool in_ascii = ::nl_langinfo(CODESET) != std::string_view("UTF-8");
  const std::size_t name_width = std::clamp<std::size_t>(width / 3, 8, 34);
  const std::size_t room = width - std::min(width, name_width + (2 * kNumberWidth) + 3);
  std::vector<std::string> lines;
  for (const EndDetail& end : ends) {
    const store::PortEntry& port = ranking.ports.at(end.slot);
    std::string title =
        fmt::format("{}  {}", port_name(ranking, end.slot), port.guid ? port.guid.text() : "");
    if (const auto bits = port.bits_per_second)
      title += fmt::format("  {:g} Gb/s", static_cast<double>(*bits) / 1e9);
    lines.push_back(std::move(title));
    lines.push_back(
        fmt::format("  {}{:>9}{:>9} {}", fitted("COUNTER", name_width), "TOTAL", "RATE/s", "RECENT"));
    for (const EndDetail::Counter& counter : end.counters) {
      const std::optional<double> rate = counter.rates.back();
      const auto total = counter.cell.known_total();
      const std::string unknown = counter.cell.has(store::Cell::kSaturated) ? "stuck" : "-";
      lines.push_back(fmt::format(
          "  {}{:>9}{:>9} {}", fitted(counter.name, name_width),
          total ? with_prefix(static_cast<double>(*total)) : "-", rate ? with_prefix(*rate) : unknown,
          report::bars(std::span(counter.rates).last(std::min(room, counter.rates.size())), 1, in_ascii)
              .front()));
    }
    if (end.counters.empty()) lines.emplace_back("  none has counted anything");
    lines.emplace_back();
  }
  return lines;
}

}  // namespace fabscope::monitor
