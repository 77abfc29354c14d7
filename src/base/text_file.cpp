#include "base/text_file.h"

#include <algorithm>
#include <utility>

#include "base/interrupt.h"
#include "base/text.h"

namespace fabscope {

bool Lines::read_more() {
  constexpr std::size_t kChunk = 1 << 16;
  if (!file_ || error_) return false;
  buffer_.erase(0, std::exchange(start_, 0));
  const std::size_t held = buffer_.size();
  buffer_.resize(held + kChunk);
  const auto count = file_->read({reinterpret_cast<std::uint8_t*>(&buffer_[held]), kChunk});
  buffer_.resize(held + count.value_or(0));
  if (!count) error_ = count.error();
  if (interrupted()) error_ = {"reading was interrupted"};
  if (count.value_or(0) == 0) file_.reset();
  return buffer_.size() > held;
}

std::string_view Lines::preview(std::size_t size) {
  while (buffer_.size() - start_ < size && read_more()) {
  }
  return std::string_view(buffer_).substr(start_, size);
}

std::optional<std::string_view> Lines::next() {
  if (number_ == 0) {
    if (preview(3) == "\xef\xbb\xbf") start_ += 3;
    if (preview(2) == "\xff\xfe" || preview(2) == "\xfe\xff") error_ = {"is UTF-16; save it as UTF-8"};
  }
  if (std::exchange(after_carriage_return_, false) && preview(1) == "\n") ++start_;
  std::size_t length = 0;
  do {
    const auto rest = std::string_view(buffer_).substr(start_ + length);
    length += static_cast<std::size_t>(
        std::ranges::find_if(rest, [](char letter) { return letter == '\n' || letter == '\r'; }) -
        rest.begin());
    if (length > kLongestLine) error_ = {fmt::format("line {} is longer than 1 MiB", number_ + 1)};
  } while (start_ + length == buffer_.size() && read_more());
  if (error_ || start_ == buffer_.size()) return std::nullopt;

  line_ = std::string_view(buffer_).substr(start_, length);
  start_ += length;
  if (start_ < buffer_.size()) after_carriage_return_ = buffer_[start_++] == '\r';
  ++number_;
  return trimmed(line_);
}

std::vector<std::string> cells_of(std::string_view row, char separator) {
  std::vector<std::string> cells(1);
  bool quoted = false;
  for (std::size_t at = 0; at < row.size(); ++at) {
    if (row[at] == '"' && quoted && row.substr(at + 1).starts_with('"')) {
      cells.back() += row[++at];
    } else if (row[at] == '"' && (quoted || cells.back().empty())) {
      quoted = !quoted;
    } else if (row[at] == separator && !quoted) {
      cells.emplace_back();
    } else if (row[at] != ' ' || !cells.back().empty()) {
      cells.back() += row[at];
    }
  }
  for (std::string& cell : cells) cell = std::string(trimmed(cell));
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells;
}

char separator_of(std::string_view row) {
  return std::ranges::max({',', ';', '\t', '|'}, {},
                          [&](char separator) { return cells_of(row, separator).size(); });
}

}  // namespace fabscope
