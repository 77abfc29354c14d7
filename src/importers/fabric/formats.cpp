#include "importers/fabric/formats.h"

#include <algorithm>

#include "base/text/text.h"
#include "importers/ibdiagnet/runs.h"
#include "importers/imported.h"
#include "importers/recognise.h"
#include "input/lines.h"

namespace fabscope::importers {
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

template <typename Item>
void move_to_end(std::vector<Item>& whole, std::vector<Item>& part) {
  if (whole.empty()) return whole.swap(part);
  std::ranges::move(part, std::back_inserter(whole));
}

}  // namespace

void import_fabric_text(ReadFabricText read, input::Member& member, Sink& sink) {
  const std::size_t of_other_files = sink.table_bytes;
  Contents contents{.table_bytes = of_other_files};
  const std::optional<IbdiagnetHeader> header = written_by_ibdiagnet(member.stream.text());
  Reading reading(member.origin.name, input::lines_of(std::move(member.stream)));
  reading.is_in_archive = !member.origin.archive.empty();
  read(reading, contents);
  const bool is_database = read == read_ibdiagnet_database;
  if (header && header->has_creation_time && !is_database && !reading.was_closed())
    reading.note_cut_at_line("before its 'File closed' line");
  if (reading.is_partial()) contents.partial_sources.push_back(reading.source());
  if (!member.origin.is_named) contents.found_sources.push_back(reading.source());
  contents.table_bytes -= of_other_files;
  sink.table_bytes += contents.table_bytes;
  if (header || is_database) {
    IbdiagnetFile file{member.origin, read, header ? header->run_at : std::nullopt, std::move(contents)};
    reading.report_to(file.problems);
    return add_ibdiagnet_file(std::move(file), sink);
  }
  reading.report_to(sink.problems);
  sink.add(
      [part = std::move(contents)](Imported& imported) mutable { append(imported.fabric, std::move(part)); });
}

void append(Contents& whole, Contents part) {
  move_to_end(whole.fabrics, part.fabrics);
  move_to_end(whole.supplements, part.supplements);
  move_to_end(whole.tables, part.tables);
  move_to_end(whole.names, part.names);
  move_to_end(whole.plan, part.plan);
  move_to_end(whole.partial_sources, part.partial_sources);
  move_to_end(whole.found_sources, part.found_sources);
  whole.table_bytes += part.table_bytes;
}

const Importer* other_format_of(std::string_view line, const Importer& own) {
  const std::array lines{std::string(line)};
  const Importer* format = importer_for(Prefix{.lines = lines});
  return format == &own ? nullptr : format;
}

std::string_view cage_label(std::string_view label) {
  if (label.find_first_not_of("0123456789/") != std::string_view::npos) return {};
  const auto slashes = std::ranges::count(label, '/');
  if (slashes == 0) return {};
  return slashes > 1 && label.starts_with("1/") ? label.substr(2) : label;
}

std::string_view speed_of_lane(std::string_view gigabits) {
  constexpr auto kSpeeds = std::to_array<std::pair<std::string_view, std::string_view>>({{"2.5", "SDR"},
                                                                                         {"5", "DDR"},
                                                                                         {"10", "QDR"},
                                                                                         {"14", "FDR"},
                                                                                         {"25", "EDR"},
                                                                                         {"50", "HDR"},
                                                                                         {"100", "NDR"},
                                                                                         {"200", "XDR"}});
  const auto* found = std::ranges::find(kSpeeds, gigabits, [](const auto& speed) { return speed.first; });
  return found == kSpeeds.end() ? gigabits : found->second;
}

model::PortState state_in_dump(std::string_view name) {
  using enum model::PortState;
  if (name.starts_with("ACT")) return active;
  if (name.starts_with("ARM")) return armed;
  if (name.starts_with("INI")) return initializing;
  return name.starts_with('D') ? down : unknown;
}

bool is_discovery_message(std::string_view line) {
  return line.starts_with("DR path") || line.starts_with("ibwarn:") ||
         line.find("query_smp.c") != std::string_view::npos;
}

void StrayLines::add(std::string_view line) {
  if (line.starts_with('#')) return;
  const Importer* format = line.starts_with("0x") ? &kForwardingDump : other_format_of(line, own_);
  if (format == nullptr && is_row_of_a_sheet(line)) format = &kCablingPlan;
  if (format == nullptr || !named_.insert(format).second) return;
  reading_.reject(format == &kForwardingDump
                      ? "forwarding tables or a name map start here; give them as a file of their own"
                      : fmt::format("this looks like {}; give that as a file of its own", format->name));
}

}  // namespace fabscope::importers
