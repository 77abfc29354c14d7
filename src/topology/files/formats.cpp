#include "topology/files/formats.h"

#include "base/text.h"

namespace fabscope::topology {

bool has_room_for_table(Reading& reading, Contents& contents, std::size_t bytes) {
  constexpr std::size_t kMostBytes = 2'000'000'000;
  contents.table_bytes += bytes;
  if (contents.table_bytes > kMostBytes) reading.give_up("more than 2 GB of forwarding tables");
  return contents.table_bytes <= kMostBytes;
}

void read_any(Reading& reading, Contents& contents) {
  constexpr std::size_t kLongestPreamble = 32 << 20;
  for (const std::size_t size : {std::size_t{1} << 16, kLongestPreamble}) {
    Lines preview(reading.lines().preview(size));
    while (const auto line = preview.next()) {
      if (preview.number() > Format::kMaxPreambleLines) break;
      for (const Format* format : kFormats) {
        if (preview.number() <= format->max_preamble_lines && format->claims(*line))
          return format->read(reading, contents);
      }
    }
    if (const auto& error = preview.error()) return reading.note(error->message);
  }
  const std::string_view start = reading.lines().preview(kLongestPreamble);
  if (looks_like_name_map(start)) return read_name_map(reading, contents);
  if (reading.lines().error()) return;
  if (trimmed(start).empty()) return reading.note("the file is empty");
  reading.note(fmt::format(
      "it {} not a snapshot, output of ibnetdiscover, ibroute or dump_fts, a node name map, Slurm's "
      "topology.conf, or a cabling plan with a header such as 'node A,port A,node B,port B'",
      start.find('\0') == std::string_view::npos ? "looks like text, and is" : "holds binary data, and is"));
}

}  // namespace fabscope::topology
