// Text files as people and spreadsheets save them.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/file.h"

namespace fabscope {

/// The lines of a text, with any kind of line end, and without a byte-order mark.
class Lines {
 public:
  /// No line of any format that we read comes near this.
  static constexpr std::size_t kLongestLine = 1 << 20;

  explicit Lines(std::string_view text) : buffer_(text) {}
  explicit Lines(File file) : file_(std::move(file)) {}

  /// Trimmed, and valid until the next call. Nothing at the end, or once there is an `error`.
  std::optional<std::string_view> next();
  /// That line as it stands.
  [[nodiscard]] std::string_view untrimmed() const { return line_; }
  /// Of that line, from 1.
  [[nodiscard]] std::uint64_t number() const { return number_; }
  /// The start of what is still to come, about `size` bytes of it.
  std::string_view preview(std::size_t size);
  [[nodiscard]] const std::optional<Error>& error() const { return error_; }

 private:
  bool read_more();

  std::optional<File> file_;
  std::string buffer_;
  std::size_t start_ = 0;
  std::string_view line_;
  std::uint64_t number_ = 0;
  bool after_carriage_return_ = false;
  std::optional<Error> error_;
};

/// The trimmed cells of one row, with quotes as in RFC 4180, and without the empty ones at its end.
std::vector<std::string> cells_of(std::string_view row, char separator);

/// Whichever of comma, semicolon, tab and bar splits `row` into the most cells.
char separator_of(std::string_view row);

/// Has `write` fill a new file, which then takes the place of `path` in one step. So a full disk or a crash
/// leaves the old file whole. A pipe, a device or "-" is simply written to.
Result<> replace_file(const std::string& path, const std::function<Result<>(const File&)>& write);

}  // namespace fabscope
