#include "base/text_file.h"

#include <algorithm>
#include <cstring>
#include <memory>
#include <utility>

#include "base/os/interrupt.h"
#include "base/packing.h"
#include "base/text/text.h"

namespace fabscope {

namespace {

/// The length of the invisible sequence that `text` starts with, or zero.
std::size_t invisible_length(std::string_view text) {
  if (text.front() == '\0') return 1;
  if (text.starts_with("\xef\xbb\xbf") || text.starts_with("\xe2\x80\x8b")) return 3;
  if (!text.starts_with("\x1b[")) return 0;
  const std::size_t end = text.find_first_not_of("0123456789;", 2);
  return end != std::string_view::npos && text[end] == 'm' ? end + 1 : 0;
}

/// How many bytes at the start of `text` are printable ASCII, in steps of eight. Every byte of every file
/// passes here.
std::size_t plain_length(std::string_view text) {
  constexpr std::uint64_t kEachByte = 0x0101010101010101;
  std::size_t length = 0;
  for (std::uint64_t word = 0; length + sizeof word <= text.size(); length += sizeof word) {
    std::memcpy(&word, &text[length], sizeof word);
    if ((((word - (kEachByte * ' ')) | word) & (kEachByte * 0x80)) != 0) break;
  }
  return length;
}

/// Up to the first line end. Sets `is_unusual` at a control byte or one beyond ASCII.
std::size_t line_length(std::string_view text, bool& is_unusual) {
  for (const char& letter : text.substr(plain_length(text))) {
    if (static_cast<signed char>(letter) >= ' ' || letter == '\t') continue;
    if (letter == '\n' || letter == '\r') return static_cast<std::size_t>(&letter - text.data());
    is_unusual = true;
  }
  return text.size();
}

struct SplitRow {
  std::vector<std::string> cells = std::vector<std::string>(1);
  bool quoted = false;  ///< at its end
};

SplitRow split_row(std::string_view row, char separator) {
  SplitRow split;
  auto& [cells, quoted] = split;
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
  return split;
}

}  // namespace

std::string visible_part(std::string_view text) {
  std::string visible;
  while (!text.empty()) {
    std::size_t length = invisible_length(text);
    if (length == 0) {
      length = text.starts_with("\xc2\xa0") ? 2 : 1;
      // Excel on Windows saves a no-break space as this one byte, which in UTF-8 cannot follow ASCII.
      const bool is_lone_space =
          text.front() == '\xa0' && (visible.empty() || static_cast<unsigned char>(visible.back()) < 0x80);
      visible += length == 2 || is_lone_space ? ' ' : text.front();
    }
    text.remove_prefix(length);
  }
  return visible;
}

Lines::Lines(File file)
    : read_([shared = std::make_shared<File>(std::move(file))](MutableBytes into) {
        return shared->read(into);
      }) {}

void Lines::stop(std::string why) {
  error_ = {std::move(why)};
  read_ = nullptr;
  buffer_.resize(start_);
}

bool Lines::read_more() {
  constexpr std::size_t kChunk = 1 << 16;
  if (!read_) return false;
  buffer_.erase(0, std::exchange(start_, 0));
  const std::size_t held = buffer_.size();
  buffer_.resize(held + kChunk);
  const auto count = read_({reinterpret_cast<std::uint8_t*>(&buffer_[held]), kChunk});
  buffer_.resize(held + count.value_or(0));
  if (count.value_or(0) == 0) read_ = nullptr;
  if (!count) {
    error_ = count.error();
    // The whole lines before the damage are still good.
    buffer_.resize(buffer_.find_last_of("\r\n") + 1);
  }
  if (interrupted()) stop("reading was interrupted");
  return buffer_.size() > held;
}

void Lines::check_start() {
  if (preview(2) == "\xff\xfe" || preview(2) == "\xfe\xff") stop("is UTF-16; save it as UTF-8");
  // Text on a pipe may come slowly, so this does not wait for more than has come.
  if (const auto packing = packing_of(std::string_view(buffer_).substr(start_))) stop(refusal_of(*packing));
}

std::string_view Lines::preview(std::size_t size) {
  while (buffer_.size() - start_ < size && read_more()) {
  }
  return std::string_view(buffer_).substr(start_, size);
}

std::optional<std::string_view> Lines::next() {
  if (number_ == 0) check_start();
  if (std::exchange(after_carriage_return_, false) && preview(1) == "\n") ++start_;
  std::size_t length = 0;
  bool is_unusual = false;
  do {
    length += line_length(std::string_view(buffer_).substr(start_ + length), is_unusual);
    if (length > kLongestLine) stop(fmt::format("line {} is longer than 1 MiB", number_ + 1));
  } while (start_ + length == buffer_.size() && read_more());
  if (start_ == buffer_.size()) return std::nullopt;

  line_ = std::string_view(buffer_).substr(start_, length);
  start_ += length;
  is_unterminated_ = start_ == buffer_.size();
  if (!is_unterminated_) after_carriage_return_ = buffer_[start_++] == '\r';
  ++number_;
  if (is_unusual) line_ = visible_ = visible_part(line_);
  return trimmed(line_);
}

void Lines::skip_to(std::string_view mark) {
  if (std::exchange(after_carriage_return_, false) && preview(1) == "\n") ++start_;
  const std::string_view rest = std::string_view(buffer_).substr(start_);
  const std::string_view skipped = rest.substr(0, rest.substr(0, rest.find(mark)).rfind('\n') + 1);
  number_ += count_of('\n', skipped);
  for (std::size_t at = skipped.find('\r'); at != std::string_view::npos; at = skipped.find('\r', at + 1))
    number_ += skipped[at + 1] == '\n' ? 0U : 1U;
  start_ += skipped.size();
}

std::vector<std::string> cells_of(std::string_view row, char separator) {
  std::vector<std::string> cells = split_row(row, separator).cells;
  for (std::string& cell : cells) cell = std::string(trimmed(cell));
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells;
}

bool ends_inside_quotes(std::string_view row, char separator) {
  return row.find('"') != std::string_view::npos && split_row(row, separator).quoted;
}

char separator_of(std::string_view row) {
  return std::ranges::max({',', ';', '\t', '|'}, {},
                          [&](char separator) { return cells_of(row, separator).size(); });
}

}  // namespace fabscope
