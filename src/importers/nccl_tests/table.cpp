#include "importers/nccl_tests/table.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "base/text/parse.h"

namespace fabscope::importers::nccl {
namespace {

constexpr std::string_view kUnchecked = "N/A";
constexpr std::string_view kBadRow = "a row of the table cannot be read";
/// Time, two bandwidths and the check.
constexpr std::size_t kCellsOfAHalf = 4;
constexpr std::size_t kMaxColumns = 64;
constexpr double kMaxGigabytesPerSecond = 1e6;

/// Zero for a word that is no data type.
std::uint64_t bytes_of_type(std::string_view word) {
  constexpr auto kTypes = std::to_array<std::pair<std::string_view, std::uint64_t>>({{"int8", 1},
                                                                                     {"uint8", 1},
                                                                                     {"char", 1},
                                                                                     {"half", 2},
                                                                                     {"bfloat16", 2},
                                                                                     {"int", 4},
                                                                                     {"int32", 4},
                                                                                     {"uint32", 4},
                                                                                     {"float", 4},
                                                                                     {"int64", 8},
                                                                                     {"uint64", 8},
                                                                                     {"double", 8}});
  if (word.starts_with("f8") || word.starts_with("fp8")) return 1;
  const auto* found = std::ranges::find_if(kTypes, [&](const auto& type) { return type.first == word; });
  return found == kTypes.end() ? 0 : found->second;
}

/// rccl-tests marks a deviation that is too large with an asterisk.
bool is_cell(std::string_view word) {
  if (word.ends_with('*')) word.remove_suffix(1);
  return word == kUnchecked || word == "inf" || word == "nan" || word == "-nan" || real_number(word);
}

/// From the first place that looks like half a row. Empty if there is none.
Words from_first_figures(Words words) {
  for (; words.size() >= kCellsOfAHalf; words = words.subspan(1)) {
    if (words[2].find('.') != std::string_view::npos &&
        std::ranges::all_of(words.first(kCellsOfAHalf), is_cell))
      return words;
  }
  return {};
}

}  // namespace

std::optional<Table> Table::with_header(Words words) {
  const auto has = [&](std::string_view name) { return std::ranges::count(words, name) > 0; };
  const auto first_rate = std::ranges::find(words, "algbw");
  if (first_rate == words.end() || first_rate == words.begin() || !has("type")) return std::nullopt;
  const Words columns(first_rate - 1, words.end());
  Table table;
  for (std::size_t index = 0; index + 1 < std::min(columns.size(), kMaxColumns); ++index) {
    if (columns[index] == "busbw") table.halves_.push_back({index, index + 1});
    if (columns[index + 1] != "#wrong" || table.halves_.empty()) continue;
    table.halves_.back().check = index + 1;
    table.counts_wrong_values_ = true;
  }
  table.has_root_column_ = has("root");
  table.has_operation_column_ = has("redop") || has("op");
  return table.halves_.empty() ? std::nullopt : std::optional(std::move(table));
}

void Table::add(Words words, topology::Reading& reading) {
  if (start_row(words, reading)) return;
  const Words figures = from_first_figures(words);
  if (figures.empty()) return;
  if (std::ranges::any_of(words, bytes_of_type)) return reading.reject(kBadRow);
  if (row_.line != 0) add_cells(figures);
}

void Table::end(bool has_finished, topology::Reading& reading) {
  if (row_.line != 0 && !use_row(has_finished) && has_finished) reading.reject(row_.line, kBadRow);
  row_ = {};
}

double Table::bus_bytes_per_second() const { return 1e9 * sum_of_rates_ / std::max(rows_of_largest_, 1.0); }

bool Table::start_row(Words words, topology::Reading& reading) {
  const auto type = std::ranges::find_if(words, bytes_of_type);
  if (type == words.end() || type - words.begin() < 2) return false;
  const auto bytes = whole_number(type[-2]);
  const auto count = whole_number(type[-1]);
  if (!bytes || !count) return false;
  end(true, reading);
  row_ = {reading.lines().number(), *bytes, *count > 0 && *bytes / *count > bytes_of_type(*type)};

  // Either of these two may be blank under its heading.
  Words rest(type + 1, words.end());
  if (!rest.empty() && std::isalpha(static_cast<unsigned char>(rest.front().front())) != 0) {
    row_.reduces = rest.front() != "none";
    rest = rest.subspan(1);
  }
  if (has_root_column_ && !rest.empty() && (rest.front() == "-1" || whole_number(rest.front()))) {
    row_.has_root = rest.front() != "-1";
    rest = rest.subspan(1);
  }
  add_cells(rest);
  return true;
}

void Table::add_cells(Words words) {
  for (const std::string_view word : words) {
    if (row_.cells.size() > halves_.back().check) return;
    row_.cells.emplace_back(word);
  }
}

bool Table::use_row(bool is_whole) {
  // A figure in the wrong column must not be taken for a count of wrong values.
  if (!std::ranges::all_of(row_.cells, is_cell)) return false;
  double rate = 0;
  for (const Half& half : halves_) {
    if (half.check >= row_.cells.size()) {
      // Some builds run only one half, under the headings of both.
      if (is_whole && row_.cells.size() == halves_.front().check + 1) break;
      return false;
    }
    const std::string& check = row_.cells[half.check];
    const double wrong = counts_wrong_values_ ? real_number(check).value_or(0) : 0;
    if (wrong > 0 && check.find('.') != std::string::npos && check.find('e') == std::string::npos)
      return false;
    if ((wrong > 0 || check.ends_with('*')) && !wrong_line_) wrong_line_ = row_.line;
    has_checked_values_ = has_checked_values_ || check != kUnchecked;
    rate = std::max(rate, real_number(row_.cells[half.bus_bandwidth]).value_or(0));
  }
  if (rate > kMaxGigabytesPerSecond) return false;
  if (row_.bytes < largest_bytes_) return true;
  if (row_.bytes != largest_bytes_) sum_of_rates_ = rows_of_largest_ = 0;
  largest_bytes_ = row_.bytes;
  sum_of_rates_ += rate;
  ++rows_of_largest_;
  collective_ = collective_of_row();
  return true;
}

std::string_view Table::collective_of_row() const {
  if (row_.has_root && row_.reduces) return "reduce";
  if (row_.has_root) return row_.is_split ? "gather or scatter" : "broadcast";
  // Only alltoall and sendrecv leave their in-place results unchecked, and once left their operation blank.
  const bool is_checked = row_.cells[halves_.front().check] != kUnchecked && halves_.size() > 1 &&
                          halves_.back().check < row_.cells.size();
  const bool is_exchange = (is_checked && row_.cells[halves_.back().check] == kUnchecked) ||
                           (has_operation_column_ && !has_root_column_ && !row_.reduces);
  if (is_exchange) return row_.is_split ? "alltoall" : "sendrecv";
  if (row_.is_split && row_.reduces) return "reduce_scatter";
  if (row_.is_split) return is_checked || !has_root_column_ ? "all_gather" : "all_gather or alltoall";
  if (!row_.reduces) return "sendrecv";
  const std::size_t bus = halves_.front().bus_bandwidth;
  const bool is_scaled = row_.cells[bus] != row_.cells[bus - 1];
  return is_checked || is_scaled || !has_root_column_ ? "all_reduce" : "all_reduce or sendrecv";
}

}  // namespace fabscope::importers::nccl
