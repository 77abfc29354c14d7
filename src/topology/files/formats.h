// The text formats that describe a fabric, one reader a file.
#pragma once

#include "topology/files/reading.h"
#include "topology/plan.h"

namespace fabscope::topology {

struct ForwardingTable {
  std::string source;
  Guid guid;
  std::vector<std::uint8_t> ports;  ///< by LID
  bool is_partial = false;
};

/// What the files of one run hold, before it is joined.
struct Contents {
  std::vector<evidence::Fabric> fabrics;
  std::vector<ForwardingTable> tables;
  std::vector<std::pair<Guid, std::string>> names;
  std::vector<PlannedCable> plan;
  /// Of `tables` and of the fabrics' own.
  std::size_t table_bytes = 0;
};

struct Format {
  /// Whether `line` can only be of this format. The first line that some format claims decides.
  bool (*claims)(std::string_view line);
  void (*read)(Reading& reading, Contents& contents);
};

extern const Format kSnapshot;
extern const Format kIbnetdiscover;
extern const Format kPortList;
extern const Format kForwardingDump;
extern const Format kNameMap;
extern const Format kSlurmTopology;
extern const Format kCablingPlan;

inline constexpr std::array kFormats{&kSnapshot, &kIbnetdiscover, &kPortList,   &kForwardingDump,
                                     &kNameMap,  &kSlurmTopology, &kCablingPlan};

/// Counts `bytes` more of forwarding tables. False, having given up the file, past 2 GB: 40,000 full tables.
bool has_room_for_table(Reading& reading, Contents& contents, std::size_t bytes);

/// Reads a file of any of the formats.
void read_any(Reading& reading, Contents& contents);

}  // namespace fabscope::topology
