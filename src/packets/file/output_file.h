// A capture file that is being written.
#pragma once

#include "base/os/output.h"
#include "packets/file/writer.h"

namespace fabscope::packets {

/// Any file that `Reader` opens. Packets hold the users' data, so a new one is private.
extern const OutputKind kCaptureOutput;

/// Errors name the file.
class OutputFile {
 public:
  /// The format follows a name that ends in .pcap or .pcapng, and is otherwise `usual`. "-" is
  /// standard output, which must not be a terminal. If it replaces nothing, it has its name at once.
  static Result<OutputFile> create(const std::string& path, Writer::Format usual,
                                   const std::vector<std::string>& inputs);

  Result<> add(const Record& record);
  /// Writes what has been added.
  Result<> flush();
  /// Ends the file, which is then for the caller to publish.
  Result<> finish();

  [[nodiscard]] std::uint64_t packets() const { return packets_; }
  [[nodiscard]] Output& output() { return output_; }

 private:
  OutputFile(Output output, Writer::Format format) : output_(std::move(output)), writer_(format) {}

  Output output_;
  Writer writer_;
  std::uint64_t packets_ = 0;
};

}  // namespace fabscope::packets
