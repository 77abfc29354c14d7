#include "input/source.h"

namespace fabscope::packets {
namespace {

class FileSource final : public Source {
 public:
  explicit FileSource(File file) : file_(std::move(file)) {}
  Result<std::size_t> read(MutableBytes into) override { return file_.read(into); }

 private:
  File file_;
};

}  // namespace

std::unique_ptr<Source> file_source(File file) { return std::make_unique<FileSource>(std::move(file)); }

}  // namespace fabscope::packets
