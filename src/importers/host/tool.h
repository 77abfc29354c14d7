// What the reader of one tool's output provides. transcript.cpp cuts a file into records for them.
#pragma once

#include <array>
#include <span>

#include "base/text/text.h"
#include "importers/host/names.h"
#include "importers/host/report.h"
#include "topology/reading.h"

namespace fabscope::importers::host_tools {

inline constexpr std::string_view kHeadless = "the line above it that names the adapter is missing";

/// A line, without any prefix of pdsh's.
struct Line {
  /// Before and after the first colon, trimmed. A line without one is all key.
  [[nodiscard]] std::string_view key() const;
  [[nodiscard]] std::string_view value() const;

  std::uint64_t number = 0;
  std::string text;
  /// The file ends in it, without a line end: it was cut there, or pasted.
  bool is_unterminated = false;
};

/// From a line that starts a tool's output, up to the next such line or prompt.
struct Record {
  /// The first line with that key. Null if there is none.
  [[nodiscard]] const Line* find(std::string_view key) const;
  /// Its value, or empty.
  [[nodiscard]] std::string_view value_of(std::string_view key) const;

  /// The line's value is not `expected`, which is such as "a number".
  void reject(const Line& line, std::string_view expected);
  /// The record ends before `missing`.
  void note_cut(std::string_view missing);
  /// A record has that key once. From a second, the lines are of a record whose first line is damaged.
  void end_before_second(std::string_view key);
  /// Decimal, or hexadecimal after "0x". Anything else is rejected.
  std::optional<std::uint64_t> number_in(const Line& line, std::uint64_t max = UINT64_MAX);
  Lid lid_in(const Line& line);
  Guid guid_in(const Line& line);

  /// A new sighting, of the adapter that the command line or the file's name gives.
  Sighting& add_for_target();
  /// A new sighting, of the RDMA device of that name.
  model::HostAdapter& add_device(std::string_view name);

  std::span<const Line> lines;
  const Target& target;
  topology::Reading& reading;
  Report& report;
};

struct Tool {
  std::string_view name;
  Scope scope = Scope::detail;
  /// Whether the line can only be the first of a record.
  bool (*starts)(std::string_view line) = nullptr;
  void (*read)(Record& record) = nullptr;
  /// Such a line does not end a record of the same tool.
  bool is_one_record = false;
};

extern const Tool kIbstat;
extern const Tool kIbstatus;
extern const Tool kIbvDevinfo;
extern const Tool kMlxlinkText;
extern const Tool kMlxlinkAmber;
extern const Tool kEthtoolStatistics;
extern const Tool kEthtoolModule;
extern const Tool kLspci;
extern const Tool kPerfquery;
extern const Tool kEthtoolDriver;
extern const Tool kIbdev2netdev;
extern const Tool kIpAddress;
/// It has no `starts`: its record is one JSON document.
extern const Tool kMlxlinkJson;

inline constexpr std::array kTextTools{&kIbstat,       &kIbstatus,          &kIbvDevinfo,    &kMlxlinkText,
                                       &kMlxlinkAmber, &kEthtoolStatistics, &kEthtoolModule, &kLspci,
                                       &kPerfquery,    &kEthtoolDriver,     &kIbdev2netdev,  &kIpAddress};

/// As text, or as the message in its JSON.
bool is_mlxlink_error(std::string_view text);
/// A tool was run on `target`, and printed an error in place of its output.
void note_failure(topology::Reading& reading, const Report& report, const Target& target, std::uint64_t line);

std::string_view first_word(std::string_view text);
/// What lies between the first two single quotes.
std::string_view single_quoted(std::string_view text);
/// The number that the text begins with, which may be negative.
std::optional<double> leading_real(std::string_view text);
/// "ACTIVE" from any tool's spelling of a port's state. Empty for anything else.
std::string port_state(std::string_view text);

}  // namespace fabscope::importers::host_tools
