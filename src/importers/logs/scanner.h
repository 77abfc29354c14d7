// Picks the lines that may hold a message out of a log's bytes, which may come in pieces cut anywhere.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

namespace fabscope::importers::logs {

/// Lines are numbered by line feeds, as grep and editors do. A carriage return, with which a progress bar
/// starts afresh, ends a message too.
class Scanner {
 public:
  using Handler = std::function<void(std::string_view line, std::uint64_t number)>;

  explicit Scanner(Handler handler) : handler_(std::move(handler)) {}

  void feed(std::string_view bytes);
  /// After the last bytes.
  void finish();

  [[nodiscard]] std::uint64_t lines() const { return line_feeds_ + (is_in_line_ ? 1 : 0); }
  /// The first and the last few lines, for their times and their form.
  [[nodiscard]] const std::string& head() const { return head_; }
  [[nodiscard]] const std::string& tail() const { return tail_; }

 private:
  void scan(std::string_view text);

  Handler handler_;

  std::string unfinished_, head_, tail_;
  std::uint64_t line_feeds_ = 0;
  bool is_in_line_ = false;
};

}  // namespace fabscope::importers::logs
