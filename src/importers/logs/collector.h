// Turns one file's messages into a `model::Log`, whose size follows hosts and not lines.
#pragma once

#include <map>
#include <set>
#include <unordered_map>

#include "importers/logs/matcher.h"

namespace fabscope::importers::logs {

class Collector {
 public:
  /// Later runs of a file are taken as one with the last of these.
  static constexpr std::size_t kMaxRuns = 100;
  /// Of one sign, and of processes, in one file.
  static constexpr std::size_t kMaxEntries = 100'000;

  void add(const MatchedLine& line, std::uint64_t number);
  /// After the last line, whose number this is.
  model::Log finish(std::uint64_t last_line);

  /// Lines past `kMaxEntries` that would have told something new, and the number of the first.
  std::uint64_t lines_lost = 0, first_lost = 0;
  /// It has a message that nothing but a log has.
  bool is_certain = false;
  bool has_too_many_runs = false;

 private:
  /// A process, and its place among the run's processes or entries.
  struct Member {
    std::optional<std::uint32_t> pid;
    std::size_t entry = 0;
  };
  using Index = std::unordered_map<std::string, std::vector<Member>>;

  /// A message whose further lines may still come.
  struct Unfinished {
    model::LogEntry entry;
    std::size_t row = 0;
  };

  /// What decides where the run ends, and the next begins.
  struct RunState {
    Index entries, processes;
    /// The hosts that had started when the run last showed signs of ending.
    std::set<std::string, std::less<>> started_hosts, hosts_before_end;
    std::optional<Time> failed_at;
    bool has_launchers_end = false;
    /// It has shown that it is a run of its own, and not the stragglers of the last.
    bool is_distinct = false;
  };

  bool is_known_channel(const MatchedLine& line);
  void read_fields(const MatchedLine& line);
  void follow_runs(const Message& message);
  void begin_run();
  void note_process(const MatchedLine& line);
  void continue_message(const MatchedLine& line);
  void finish_messages();
  /// `line` is null if the entry has its quote and its time already.
  void keep(const model::LogEntry& entry, std::size_t row, const MatchedLine* line);
  bool has_room(std::size_t& count, std::uint64_t line);
  [[nodiscard]] std::string writer_key(const MatchedLine& line) const;

  model::Log log_;
  RunState run_;
  Index system_entries_;
  std::map<std::string, Unfinished> unfinished_;
  std::set<std::string> ignoring_exception_;
  std::map<model::Sign, std::size_t> entries_of_sign_;
  std::size_t processes_ = 0;
  std::array<std::uint64_t, 2048> recent_channels_{};
  // Reused for each line.
  model::LogEntry entry_;
  std::string key_;
};

}  // namespace fabscope::importers::logs
