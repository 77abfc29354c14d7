// Text files as people and spreadsheets save them.
#pragma once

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

/// An error names the file.
template <typename Value>
Result<Value> read_text_file(const std::string& path, Result<Value> (*read)(Lines&)) {
  Result<File> file = File::open(path);
  if (!file) return fail("{}: {}", path, file.error().message);
  Lines lines(std::move(*file));  // NOLINT(misc-const-correctness): `read` changes it
  Result<Value> result = read(lines);
  if (!result) return fail("{}: {}", path, result.error().message);
  return result;
}

}  // namespace fabscope
