#include "packets/file/source.h"

namespace fabscope::packets {
namespace {

class FileSource final : public Source {
 public:
  explicit FileSource(File file) : file_(std::move(file)) {}
  Result<std::size_t> read(MutableBytes into) override { return file_.read(into); }

 private:
  File file_;
};

class MemorySource final : public Source {
 public:
  explicit MemorySource(Bytes bytes) : rest_(bytes) {}

  Result<std::size_t> read(MutableBytes into) override {
    const Bytes part = up_to(rest_, into.size());
    std::ranges::copy(part, into.begin());
    rest_ = rest_.subspan(part.size());
    return part.size();
  }

 private:
  Bytes rest_;
};

}  // namespace

std::unique_ptr<Source> file_source(File file) { return std::make_unique<FileSource>(std::move(file)); }

std::unique_ptr<Source> memory_source(Bytes bytes) { return std::make_unique<MemorySource>(bytes); }

}  // namespace fabscope::packets
