// The text formats that describe a fabric, one reader a file.
#pragma once

#include <set>

#include "topology/files/reading.h"
#include "topology/plan/plan.h"

namespace fabscope::topology {

struct ForwardingTable {
  std::string source;
  Guid guid;
  std::vector<std::uint8_t> ports;  ///< by LID
  bool is_partial = false;
};

/// What the files of one run hold, before it is joined.
struct Contents {
  std::vector<model::Fabric> fabrics;
  std::vector<ForwardingTable> tables;
  std::vector<std::pair<Guid, std::string>> names;
  std::vector<PlannedCable> plan;
  /// Of `tables` and of the fabrics' own.
  std::size_t table_bytes = 0;
  /// The hosts that other evidence names, which a plan then cannot take for switches.
  std::vector<std::string> known_hosts;
  /// The files that are known to lack part of their fabric.
  std::vector<std::string> partial_sources;
};

struct Format {
  static constexpr std::uint64_t kMaxPreambleLines = 500'000;

  /// For messages: "a snapshot".
  std::string_view name;
  /// Whether `line` can only be of this format. The first line that some format claims decides.
  bool (*claims)(std::string_view line) = nullptr;
  void (*read)(Reading& reading, Contents& contents) = nullptr;
  /// The claim counts only so many lines into the file. `ibnetdiscover --show` prints one for each cable of
  /// the fabric before its result.
  std::uint64_t max_preamble_lines = kMaxPreambleLines;
};

extern const Format kSnapshot;
extern const Format kIbnetdiscover;
extern const Format kPortList;
extern const Format kForwardingDump;
extern const Format kSlurmTopology;
extern const Format kCablingPlan;

inline constexpr std::array kFormats{&kSnapshot,       &kIbnetdiscover, &kPortList,
                                     &kForwardingDump, &kSlurmTopology, &kCablingPlan};

/// The format other than `own` that claims `line`, or null.
const Format* other_format_of(std::string_view line, const Format& own);

/// For the lines that a reader has no use for. Most are banners, prompts and a tool's complaints, but files
/// also get joined, and then the first line of each other kind is named.
class StrayLines {
 public:
  StrayLines(Reading& reading, const Format& own) : reading_(reading), own_(own) {}

  /// `line` is the one that the reading last gave.
  void add(std::string_view line);

 private:
  Reading& reading_;
  const Format& own_;
  std::set<const Format*> named_;
};

/// Many tools print a line that starts with a GUID, so a name map is known only by all of `start`.
bool looks_like_name_map(std::string_view start);
void read_name_map(Reading& reading, Contents& contents);

/// Counts `bytes` more of forwarding tables. False, having given up the file, past 2 GB: 40,000 full tables.
bool has_room_for_table(Reading& reading, Contents& contents, std::size_t bytes);

/// Reads a file of any of the formats.
void read_any(Reading& reading, Contents& contents);

}  // namespace fabscope::topology
