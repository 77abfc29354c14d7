// `--thresholds` and `--ignore`, for the commands that judge.
#pragma once

#include "base/text_file.h"
#include "cli/command.h"
#include "evidence/policy.h"

namespace fabscope::cli {

class PolicyOptions {
 public:
  void add_to(std::vector<Option>& options);
  [[nodiscard]] Result<evidence::Policy> read() const;

 private:
  std::optional<std::string> ignore_;
  std::optional<std::string> thresholds_;
};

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

}  // namespace fabscope::cli
