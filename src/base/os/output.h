// The one way in which commands write files, so that no slip and no failure costs the user one.
#pragma once

#include <span>

#include "base/os/file.h"
#include "base/os/output_path.h"

namespace fabscope {

struct OutputKind {
  /// With its article: "a snapshot".
  std::string_view name;
  /// Whether an existing file, which is not empty, is of this kind. No other is replaced.
  bool (*recognises)(File file);
  /// Readable by its owner alone. Otherwise the umask decides, or the file that is replaced.
  bool is_private = false;
};

/// A file that is being written. Until `publish` it has a scratch name beside its own, and the old file
/// is untouched. A pipe, a device or "-" is simply written to. Errors name the file.
class Output {
 public:
  /// Refuses to replace one of `inputs`, a file of another kind and a write-protected file, and to
  /// follow another user's link or write to their pipe.
  static Result<Output> open(const std::string& path, const OutputKind& kind,
                             std::span<const std::string> inputs = {});

  Output(Output&& other) noexcept;
  Output& operator=(Output&& other) noexcept;
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;
  /// Removes what was neither published nor kept.
  ~Output();

  [[nodiscard]] const File& file() const { return file_; }
  /// As the user gave it, or "standard output".
  [[nodiscard]] const std::string& name() const { return name_; }
  /// A pipe, a device or standard output.
  [[nodiscard]] bool is_stream() const { return !place_.folder; }
  /// Where the bytes go until `publish`.
  [[nodiscard]] std::string scratch_path() const { return place_.folder_path + scratch_name_; }
  /// Whether `publish` would replace a file that holds something.
  [[nodiscard]] bool would_replace() const { return would_replace_; }

  Result<> write(Bytes bytes) const;
  /// Gives the file its name in one step, which replaces another only once it is on the disk. Writing may
  /// go on, so a long run can publish at its start if it would replace nothing.
  Result<> publish();
  /// For a run that failed, and cannot simply be repeated: leaves the old file alone, keeps what was
  /// written under the scratch name, and gives a sentence that says so.
  std::string keep_unfinished();

 private:
  Output(File file, std::string name) : file_(std::move(file)), name_(std::move(name)) {}

  File file_;
  std::string name_;
  OutputPath place_;
  /// Empty if there is no such file, or if it is no longer ours to remove.
  std::string scratch_name_;
  bool would_replace_ = false;
};

/// Whether `path` is a regular file that one of `inputs` names too. "-" among them is standard input.
bool is_among(const std::string& path, std::span<const std::string> inputs);

/// For names that we choose, such as the numbered parts of a capture. Fails if the name is taken.
Result<Descriptor> create_private(const OutputPath& place);

/// Opens, writes and publishes.
Result<> write_output(const std::string& path, const OutputKind& kind, std::string_view text,
                      std::span<const std::string> inputs = {});

}  // namespace fabscope
