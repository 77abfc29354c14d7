#include "input/source.h"

namespace fabscope::input {
namespace {

class FileSource final : public Source {
 public:
  explicit FileSource(File file) : file_(std::move(file)) {}
  Result<std::size_t> read(MutableBytes into) override { return file_.read(into); }

 private:
  File file_;
};

class FailedSource final : public Source {
 public:
  explicit FailedSource(Error error) : error_(std::move(error)) {}
  Result<std::size_t> read(MutableBytes /*into*/) override { return fail(error_); }

 private:
  Error error_;
};

}  // namespace

std::unique_ptr<Source> file_source(File file) { return std::make_unique<FileSource>(std::move(file)); }

std::unique_ptr<Source> failed_source(Error error) {
  return std::make_unique<FailedSource>(std::move(error));
}

}  // namespace fabscope::input
