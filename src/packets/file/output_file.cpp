#include "packets/file/output_file.h"

#include <filesystem>

#include "base/text.h"

namespace fabscope::packets {

Result<OutputFile> OutputFile::create(const std::string& path, Writer::Format usual,
                                      const std::vector<std::string>& inputs) {
  const std::string name = path == "-" ? "standard output" : path;
  for (const std::string& input : inputs) {
    std::error_code missing;
    if (path != "-" && std::filesystem::equivalent(path, input == "-" ? "/dev/stdin" : input, missing)) {
      return fail("{}: it is also being read; write to another file", name);
    }
  }
  const std::string ending = lower_case(std::filesystem::path(path).extension().string());
  if (ending == ".gz" || ending == ".zst")
    return fail("{}: packets are written uncompressed; write to - and pipe them on", name);

  auto file = File::create(path);
  if (!file) return fail("{}: {}", name, file.error().message);
  if (file->is_terminal()) return fail("{}: it is a terminal; pipe the packets on, or name a file", name);
  if (ending == ".pcap") usual = Writer::Format::pcap;
  if (ending == ".pcapng") usual = Writer::Format::pcapng;
  return OutputFile(std::move(*file), name, usual);
}

Result<> OutputFile::named(const Result<>& result) const {
  if (!result) return fail("{}: {}", name_, result.error().message);
  return {};
}

Result<> OutputFile::add(const Record& record) {
  const Result<> added = writer_.add(record);
  if (added) ++packets_;
  return named(added);
}

Result<> OutputFile::flush() {
  const Result<> written = file_.write(writer_.pending());
  writer_.clear_pending();
  return named(written);
}

Result<> OutputFile::finish() {
  writer_.finish();
  return flush();
}

}  // namespace fabscope::packets
