// The tables of log messages, and of what launchers and loggers put before them. A new wording is one row,
// and one in tests/unit/logs/messages_test.cpp.
#pragma once

#include <span>

#include "model/log.h"

namespace fabscope::importers::logs {

/// What a pattern can capture. "{host}" stands for the usual form of that field, and "(?P<host>...)" gives
/// another. `model::Sign` says what each means.
enum class Field : std::uint8_t {
  host,
  pid,
  task,
  rank,
  device,
  pci,
  peer,
  lid,  ///< of the peer
  detail,
  group,
  guid,
  code,
  number,
  job,
  // Of NCCL's channels.
  from,
  to,
  index,
  // Of time stamps.
  year,
  month,
  day,
  clock,
  zone,
  epoch,
  uptime,
  microseconds,
};
inline constexpr std::size_t kFields = static_cast<std::size_t>(Field::microseconds) + 1;

struct Message {
  enum Trait : std::uint8_t {
    /// Lines of `Sign::more` may follow.
    kGoesOn = 1 << 0,
    /// Each run prints it early on.
    kAtStart = 1 << 1,
    /// The launcher prints it once, when the run is over.
    kAtEnd = 1 << 2,
    /// Any text may hold such a line, so it does not show that a file is a log.
    kIsCommon = 1 << 3,
  };

  [[nodiscard]] bool has(Trait trait) const { return (traits & trait) != 0; }

  model::Sign sign{};
  /// For RE2. Outside its brackets it must have seven plain characters in a row, by which lines are picked
  /// out. It sees every digit as 0, so that lines which differ only in their numbers are matched once; write
  /// "\d".
  std::string_view pattern;
  std::string_view words;
  int traits = 0;
  /// Where the pattern captures none. 0 for none at all.
  std::int64_t code = 0;
};

// Of the rows that match a line, the first counts, in this order of the tables.
std::span<const Message> manager_messages();
std::span<const Message> kernel_messages();
std::span<const Message> nccl_messages();
std::span<const Message> mpi_messages();
std::span<const Message> launcher_messages();
std::span<const Message> program_messages();

/// What may stand before a message. Each fills the fields that the message and the earlier rows have not.
struct LinePrefix {
  std::string_view pattern;
  /// Whose lines alone have it, if anyone's.
  std::optional<model::LogWriter> writer;
};
std::span<const LinePrefix> line_prefixes();

}  // namespace fabscope::importers::logs
