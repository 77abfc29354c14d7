// Reads one log.
#pragma once

#include <memory>

#include "base/text_file.h"
#include "importers/importer.h"
#include "importers/logs/collector.h"
#include "importers/logs/scanner.h"

namespace fabscope::importers::logs {

class LogReader {
 public:
  explicit LogReader(std::string source) : source_(std::move(source)) {}
  LogReader(const LogReader&) = delete;
  LogReader& operator=(const LogReader&) = delete;

  void feed(std::string_view bytes) { scanner_.feed(bytes); }
  /// For a file of another format that may hold a log as well: its lines, which this reader sees as they
  /// pass. They must not outlive it.
  Lines tap(input::Stream stream);
  /// After the last of those lines. Adds the log, unless the file has shown no sign of one.
  void add_if_any(Sink& sink);
  /// After the last bytes. Its times still need `complete_times`.
  model::Log finish(std::vector<model::Problem>& problems);

 private:
  std::string source_;
  Collector collector_;
  Scanner scanner_{[this](const MatchedLine& line, std::uint64_t number) { collector_.add(line, number); }};
};

/// The writer whose prefix most of the first lines have, or a job if any line is plainly a job's.
std::optional<model::LogWriter> form_of(std::string_view start);

}  // namespace fabscope::importers::logs
