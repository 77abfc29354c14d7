// An open file, or standard input or output.
#pragma once

#include <functional>
#include <string>

#include "base/bytes.h"
#include "base/result.h"

namespace fabscope {

/// Errors carry the system's words and leave naming the file to the caller.
class File {
 public:
  /// "-" is standard input.
  static Result<File> open(const std::string& path);
  /// Creates or empties a file; a new one is readable by its owner alone. "-" is standard output.
  static Result<File> create(const std::string& path);
  /// Fails if the file exists. Who may read it is up to the umask.
  static Result<File> create_new(const std::string& path);
  static File standard_output();

  File(File&& other) noexcept;
  File& operator=(File&& other) noexcept;
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  /// Reads at least one byte, or none at the end of the file or after an interrupt.
  Result<std::size_t> read(MutableBytes into) const;
  Result<> write(Bytes bytes) const;
  /// Waits until what was written is on the disk.
  Result<> sync() const;
  /// Up to `size` of the bytes that `read` will give. Empty for a terminal or socket, which cannot show them.
  [[nodiscard]] std::string peek(std::size_t size) const;

  /// False for a pipe, socket or device, which can be read only once and may keep a reader waiting.
  [[nodiscard]] bool is_regular() const;
  [[nodiscard]] bool is_terminal() const;

 private:
  File(int descriptor, bool owned) : descriptor_(descriptor), owned_(owned) {}

  int descriptor_;
  bool owned_;
};

/// What messages call the input at `path`.
inline std::string input_name(const std::string& path) { return path == "-" ? "standard input" : path; }

/// Has `write` fill a new file, which then takes the place of `path` in one step. So a full disk or a crash
/// leaves the old file whole. A pipe, a device or "-" is simply written to.
Result<> replace_file(const std::string& path, const std::function<Result<>(const File&)>& write);

}  // namespace fabscope
