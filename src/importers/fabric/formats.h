// The text formats that describe a fabric, one reader a file.
#pragma once

#include <set>

#include "topology/contents.h"
#include "topology/reading.h"

namespace fabscope::topology {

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

/// Reads a file of any of the formats.
void read_any(Reading& reading, Contents& contents);

using ReadFormat = void (*)(Reading& reading, Contents& contents);

/// Reads one more text into `contents`.
void read_text(std::string source, Lines lines, Contents& contents, std::vector<model::Problem>& problems,
               ReadFormat read = read_any);

/// Reads one more uncompressed file of any format into `contents`.
void read_file(const std::string& path, Contents& contents, std::vector<model::Problem>& problems);

}  // namespace fabscope::topology
