#include "importers/logs/scanner.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/text/text.h"
#include "importers/logs/matcher.h"

namespace fabscope::importers::logs {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;
constexpr std::size_t kKeptAtStart = 1 << 16;
constexpr std::size_t kKeptAtEnd = 2048;

/// What follows the last line end.
std::string_view last_line_of(std::string_view text) {
  for (const char end : {'\n', '\r'}) {
    const void* found = text.empty() ? nullptr : ::memrchr(text.data(), end, text.size());
    if (found != nullptr)
      text.remove_prefix(static_cast<std::size_t>(static_cast<const char*>(found) - text.data()) + 1);
  }
  return text;
}

std::string_view first_line_of(std::string_view text) {
  text = text.substr(0, text.find('\n'));
  return text.substr(0, text.find('\r'));
}

}  // namespace

void Scanner::feed(std::string_view bytes) {
  constexpr std::size_t kLongestHeldLine = 1 << 20;
  if (bytes.empty()) return;
  is_in_line_ = bytes.back() != '\n';
  head_ += bytes.substr(0, kKeptAtStart - head_.size());
  tail_ += bytes.substr(bytes.size() - std::min(bytes.size(), kKeptAtEnd));
  tail_.erase(0, tail_.size() - std::min(tail_.size(), kKeptAtEnd));

  const std::string_view rest = last_line_of(bytes);
  const std::string_view whole = bytes.substr(0, bytes.size() - rest.size());
  if (!whole.empty()) {
    const std::string_view end_of_held = first_line_of(whole);
    scan(unfinished_ += end_of_held);
    unfinished_.clear();
    scan(whole.substr(end_of_held.size()));
  }
  unfinished_ += rest;
  if (unfinished_.size() < kLongestHeldLine) return;
  // A message may lie across the cut.
  scan(unfinished_);
  unfinished_.erase(0, unfinished_.size() - (kLongestMatchedLine / 8));
}

void Scanner::finish() { scan(std::exchange(unfinished_, {})); }

void Scanner::scan(std::string_view text) {
  constexpr std::size_t kHalf = kLongestMatchedLine / 2;
  std::size_t counted = 0;
  for (std::size_t from = 0, hit = 0; (hit = Matcher::find_candidate(text, from)) != kNowhere;) {
    const std::size_t earliest = std::max(from, hit - std::min(hit, kHalf));
    const std::size_t start = hit - last_line_of(text.substr(earliest, hit - earliest)).size();
    from = hit + first_line_of(text.substr(hit, kHalf)).size();
    line_feeds_ += count_of('\n', text.substr(counted, start - counted));
    counted = from;
    handler_(text.substr(start, from - start), line_feeds_ + 1);
  }
  line_feeds_ += count_of('\n', text.substr(counted));
}

}  // namespace fabscope::importers::logs
