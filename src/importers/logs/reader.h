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
  /// Calls `step`, which feeds this reader, until it returns false. Another thread matches the lines
  /// meanwhile.
  void read_while(const std::function<bool()>& step);
  /// For a file of another format that may hold a log as well: its lines, which this reader sees as they
  /// pass. They must not outlive it.
  Lines tap(input::Stream stream);
  /// After the last of those lines. Adds the log, unless the file has shown no sign of one.
  void add_if_any(Sink& sink);
  /// After the last bytes. Its times still need `complete_times`.
  model::Log finish(std::vector<model::Problem>& problems);

 private:
  /// Lines that may hold a message.
  struct Batch {
    std::string text;
    /// Where each ends in `text`, and its number.
    std::vector<std::pair<std::size_t, std::uint64_t>> lines;
  };

  void take(std::string_view line, std::uint64_t number);
  void match(std::string_view line, std::uint64_t number);

  std::string source_;
  Scanner scanner_{[this](std::string_view line, std::uint64_t number) { take(line, number); }};
  /// Null while lines are matched as they come.
  Batch* batch_ = nullptr;
  // Apart from what the other thread writes.
  alignas(64) Matcher matcher_;
  Collector collector_;
};

/// The writer whose prefix most of the first lines have, or a job if any line is plainly a job's.
std::optional<model::LogWriter> form_of(std::string_view start);

}  // namespace fabscope::importers::logs
