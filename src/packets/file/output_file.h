// A capture file that is being written.
#pragma once

#include "base/file.h"
#include "packets/file/writer.h"

namespace fabscope::packets {

/// Errors name the file.
class OutputFile {
 public:
  /// The format follows a name that ends in .pcap or .pcapng, and is otherwise `usual`. "-" is
  /// standard output, which must not be a terminal. It refuses to replace one of `inputs`.
  static Result<OutputFile> create(const std::string& path, Writer::Format usual,
                                   const std::vector<std::string>& inputs);

  Result<> add(const Record& record);
  /// Writes what has been added.
  Result<> flush();
  Result<> finish();

  [[nodiscard]] std::uint64_t packets() const { return packets_; }
  [[nodiscard]] const std::string& name() const { return name_; }

 private:
  OutputFile(File file, std::string name, Writer::Format format)
      : file_(std::move(file)), name_(std::move(name)), writer_(format) {}

  [[nodiscard]] Result<> named(const Result<>& result) const;

  File file_;
  std::string name_;
  Writer writer_;
  std::uint64_t packets_ = 0;
};

}  // namespace fabscope::packets
