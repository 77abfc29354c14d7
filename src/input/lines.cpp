#include "input/lines.h"

#include <algorithm>

#include "base/packing.h"
#include "input/compression.h"

namespace fabscope::input {

Lines lines_of(Stream stream, std::function<void(std::string_view)> onlooker) {
  // `Lines` judges the start of a text by its first read.
  stream.fill(kPackingProbeSize);
  return Lines([shared = std::make_shared<Stream>(std::move(stream)),
                see = std::move(onlooker)](MutableBytes into) -> Result<std::size_t> {
    if (!shared->fill(1)) {
      if (const auto failure = shared->failure()) return fail(*failure);
    }
    const Bytes bytes = up_to(shared->window(), into.size());
    std::copy_n(bytes.data(), bytes.size(), into.data());
    if (see) see(as_text(bytes));
    shared->consume(bytes.size());
    return bytes.size();
  });
}

Result<Lines> open_lines(const std::string& path) {
  Result<File> file = File::open(path);
  if (!file) return fail(file.error());
  return lines_of(decompressed(file_source(std::move(*file))));
}

}  // namespace fabscope::input
