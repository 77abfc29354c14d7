#include "packets/file/output_file.h"

#include <filesystem>

#include "base/text/text.h"
#include "packets/file/reader.h"

namespace fabscope::packets {

const OutputKind kCaptureOutput{
    "a capture", [](File file) { return Reader::open(input::file_source(std::move(file)), "").has_value(); },
    true};

Result<OutputFile> OutputFile::create(const std::string& path, Writer::Format usual,
                                      const std::vector<std::string>& inputs) {
  const std::string ending = lower_case(std::filesystem::path(path).extension().string());
  if (ending == ".gz" || ending == ".zst")
    return fail("{}: packets are written uncompressed; write to - and pipe them on", path);

  auto output = Output::open(path, kCaptureOutput, inputs);
  if (!output) return fail(output.error());
  if (output->file().is_terminal())
    return fail("{}: it is a terminal; pipe the packets on, or name a file", output->name());
  if (const Result<> named = output->would_replace() ? Result<>() : output->publish(); !named)
    return fail(named.error());
  if (ending == ".pcap") usual = Writer::Format::pcap;
  if (ending == ".pcapng") usual = Writer::Format::pcapng;
  return OutputFile(std::move(*output), usual);
}

Result<> OutputFile::add(const Record& record) {
  const Result<> added = writer_.add(record);
  if (!added) return fail("{}: {}", output_.name(), added.error().message);
  ++packets_;
  return {};
}

Result<> OutputFile::flush() {
  Result<> written = output_.write(writer_.pending());
  writer_.clear_pending();
  return written;
}

Result<> OutputFile::finish() {
  writer_.finish();
  return flush();
}

}  // namespace fabscope::packets
