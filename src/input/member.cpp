#include "input/member.h"

#include <utility>

namespace fabscope::input {

std::string_view Origin::folder() const {
  const std::size_t slash = name.rfind('/');
  if (slash != std::string::npos && slash >= archive.size()) return std::string_view(name).substr(0, slash);
  return archive.empty() ? std::string_view(".") : archive;
}

DeferredFile DeferredFile::on_disk(const std::string& path) {
  return {path, [path]() -> Result<Stream> {
            Result<File> file = File::open(path);
            if (!file) return fail(file.error());
            return decompressed(file_source(std::move(*file)));
          }};
}

Result<DeferredFile> Member::defer() {
  if (origin.is_on_disk) return DeferredFile::on_disk(origin.name);
  if (!origin.archive.empty()) return defer_as_copy();
  const auto take = [pipe = std::make_shared<Result<Stream>>(std::move(stream))] {
    return std::exchange(*pipe, fail("it came through a pipe, which can be read only once"));
  };
  return DeferredFile{origin.name, take, false};
}

Result<DeferredFile> Member::defer_as_copy() {
  budget_.enforce();
  Result<OpenStream> copy = spool_.add(stream);
  if (!copy) return fail(copy.error());
  return DeferredFile{origin.name, std::move(*copy)};
}

}  // namespace fabscope::input
