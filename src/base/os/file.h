// An open file, or standard input or output. Files are created through base/output.h.
#pragma once

#include <string>

#include "base/bytes.h"
#include "base/os/descriptor.h"
#include "base/result.h"

namespace fabscope {

/// Errors carry the system's words and leave naming the file to the caller.
class File {
 public:
  /// "-" is standard input.
  static Result<File> open(const std::string& path);
  static File standard_output();
  explicit File(Descriptor owned) : File(owned.release(), true) {}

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
  /// Up to `size` of the bytes that `read` will give. Empty unless the file is a regular one.
  [[nodiscard]] std::string peek(std::size_t size) const;

  /// False for a pipe, socket or device, which can be read only once and may keep a reader waiting.
  [[nodiscard]] bool is_regular() const;
  [[nodiscard]] bool is_terminal() const;
  [[nodiscard]] int descriptor() const { return descriptor_; }

 private:
  File(int descriptor, bool owned) : descriptor_(descriptor), owned_(owned) {}

  int descriptor_;
  bool owned_;
};

/// What messages call the input at `path`.
inline std::string input_name(const std::string& path) { return path == "-" ? "standard input" : path; }

}  // namespace fabscope
