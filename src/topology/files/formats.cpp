#include "topology/files/formats.h"

namespace fabscope::topology {

bool has_room_for_table(Reading& reading, Contents& contents, std::size_t bytes) {
  constexpr std::size_t kMostBytes = 2'000'000'000;
  contents.table_bytes += bytes;
  if (contents.table_bytes > kMostBytes) reading.give_up("more than 2 GB of forwarding tables");
  return contents.table_bytes <= kMostBytes;
}

void read_any(Reading& reading, Contents& contents) {
  // `ibnetdiscover --show` prints a line for each cable of the fabric before its result.
  constexpr std::size_t kLongestPreamble = 32 << 20;
  constexpr std::uint64_t kMostPreambleLines = 500'000;
  for (const std::size_t size : {std::size_t{1} << 16, kLongestPreamble}) {
    Lines preview(reading.lines().preview(size));
    while (const auto line = preview.next()) {
      if (preview.number() > kMostPreambleLines) break;
      for (const Format* format : kFormats) {
        if (format->claims(*line)) return format->read(reading, contents);
      }
    }
    if (const auto& error = preview.error()) return reading.note(error->message);
  }
  if (reading.lines().error()) return;
  reading.note(
      "it looks like text, and is not a snapshot, output of ibnetdiscover, ibroute or dump_fts, a node name "
      "map, Slurm's topology.conf, or a cabling plan with a header such as 'node A,port A,node B,port B'");
}

}  // namespace fabscope::topology
