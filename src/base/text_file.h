// Text files as people and spreadsheets save them.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/os/file.h"

namespace fabscope {

/// The lines of a text, with any kind of line end, and without what cannot be seen: byte-order marks, a
/// terminal's colour codes, NULs and zero-width spaces. A no-break space is a space.
class Lines {
 public:
  /// No line of any format that we read comes near this.
  static constexpr std::size_t kLongestLine = 1 << 20;

  /// Gives at least one byte, or none at the end.
  using ReadBytes = std::function<Result<std::size_t>(MutableBytes)>;

  explicit Lines(std::string_view text) : buffer_(text) {}
  explicit Lines(File file);
  explicit Lines(ReadBytes read) : read_(std::move(read)) {}

  /// Trimmed, and valid until the next call. Nothing at the end, or where an `error` stopped the reading.
  std::optional<std::string_view> next();
  /// Passes over those of the lines at hand that come before the next with the `mark`, and counts them.
  void skip_to(std::string_view mark);
  /// That line as it stands.
  [[nodiscard]] std::string_view untrimmed() const { return line_; }
  /// The text ended in that line, with no line end.
  [[nodiscard]] bool is_unterminated() const { return is_unterminated_; }
  /// Of that line, from 1.
  [[nodiscard]] std::uint64_t number() const { return number_; }
  /// The start of what is still to come, about `size` bytes of it.
  std::string_view preview(std::size_t size);
  [[nodiscard]] const std::optional<Error>& error() const { return error_; }

 private:
  bool read_more();
  void check_start();
  /// Gives no further line.
  void stop(std::string why);

  ReadBytes read_;  ///< empty at the end
  std::string buffer_;
  std::size_t start_ = 0;
  std::string_view line_;
  std::string visible_;  ///< holds the line, if anything was taken out of it
  std::uint64_t number_ = 0;
  bool after_carriage_return_ = false;
  bool is_unterminated_ = false;
  std::optional<Error> error_;
};

/// A line without what cannot be seen, as `Lines` gives it.
std::string visible_part(std::string_view text);

/// The trimmed cells of one row, with quotes as in RFC 4180, and without the empty ones at its end.
std::vector<std::string> cells_of(std::string_view row, char separator);

/// Whether `row` ends inside a quoted cell, which then goes on in the next line.
bool ends_inside_quotes(std::string_view row, char separator);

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
