#include "importers/fabric/formats.h"

#include <algorithm>

#include "base/text/text.h"
#include "importers/fabric/plan_header.h"

namespace fabscope::topology {
namespace {

/// "leaf01,1,node01,mlx5_0", and not a sentence with commas or a directed route.
bool is_row_of_a_sheet(std::string_view line) {
  const char separator = separator_of(line);
  const std::vector<std::string> cells = cells_of(line, separator);
  const auto is_short = [](const std::string& cell) { return std::ranges::count(cell, ' ') <= 1; };
  const auto has_digit = [](const std::string& cell) {
    return cell.find_first_of("0123456789") != std::string::npos;
  };
  return cells.size() >= 3 && std::all_of(cells.begin(), cells.begin() + 3, is_short) &&
         std::ranges::count_if(cells, has_digit) >= 2;
}

/// What the first line that is nearly a plan's header lacks, as the end of a message.
std::string hint_at_header(std::string_view start) {
  for (Lines lines(start); const auto line = lines.next();) {
    if (lines.number() > kCablingPlan.max_preamble_lines) break;
    if (const std::string_view missing = missing_plan_column(*line); !missing.empty())
      return fmt::format("; as a header, line {} has no column for {}", lines.number(), missing);
  }
  return {};
}

}  // namespace

const Format* other_format_of(std::string_view line, const Format& own) {
  const auto* found = std::ranges::find_if(
      kFormats, [&](const Format* format) { return format != &own && format->claims(line); });
  return found == kFormats.end() ? nullptr : *found;
}

void StrayLines::add(std::string_view line) {
  if (line.starts_with('#')) return;
  const Format* format = line.starts_with("0x") ? &kForwardingDump : other_format_of(line, own_);
  if (format == nullptr && is_row_of_a_sheet(line)) format = &kCablingPlan;
  if (format == nullptr || !named_.insert(format).second) return;
  reading_.reject(format == &kForwardingDump
                      ? "forwarding tables or a name map start here; give them as a file of their own"
                      : fmt::format("this looks like {}; give that as a file of its own", format->name));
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
      "topology.conf, or a cabling plan with a header such as 'node A,port A,node B,port B'{}",
      start.find('\0') == std::string_view::npos ? "looks like text, and is" : "holds binary data, and is",
      hint_at_header(start)));
}

void read_text(std::string source, Lines lines, Contents& contents, std::vector<model::Problem>& problems,
               ReadFormat read) {
  Reading reading(std::move(source), std::move(lines));
  read(reading, contents);
  if (reading.is_partial()) contents.partial_sources.push_back(reading.source());
  reading.report_to(problems);
}

void read_file(const std::string& path, Contents& contents, std::vector<model::Problem>& problems) {
  Result<File> file = File::open(path);
  if (!file) return problems.push_back({input_name(path), file.error().message});
  read_text(input_name(path), Lines(std::move(*file)), contents, problems);
}

}  // namespace fabscope::topology
