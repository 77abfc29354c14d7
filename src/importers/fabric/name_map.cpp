// A node name map, as the infiniband-diags read it: GUID "name".
#include <algorithm>
#include <cctype>

#include "base/text/text.h"
#include "importers/fabric/formats.h"
#include "importers/imported.h"
#include "topology/plan/cells.h"

namespace fabscope::importers {
namespace {

using topology::is_attribute_heading;
using topology::is_row_number;
using topology::without_quotes;

struct MapEntry {
  Guid guid;
  std::string name;
  bool is_quoted = false;
};

/// `GUID "name"` and perhaps a comment, or the first two cells of a spreadsheet's row.
std::optional<MapEntry> map_entry(std::string_view text) {
  constexpr std::string_view kSeparators = " \t,;|";
  const auto skip = [&](std::string_view letters) {
    text.remove_prefix(std::min(text.find_first_not_of(letters), text.size()));
  };
  skip(" \t,;|\"");
  const std::size_t end = std::min(text.find_first_of(" \t,;|\""), text.size());
  const auto guid = Guid::parse(text.substr(0, end));
  if (!guid) return std::nullopt;
  text.remove_prefix(end);
  if (text.size() > 1 && text[0] == '"' && kSeparators.find(text[1]) != std::string_view::npos)
    text.remove_prefix(1);
  const char separator = trimmed(text).empty() ? ' ' : text[text.find_first_not_of(' ')];
  skip(kSeparators);

  MapEntry entry{*guid, {}, text.starts_with('"')};
  if (entry.is_quoted) {
    skip("\"");
    if (text.find('"') == std::string_view::npos) return std::nullopt;
    text = text.substr(0, text.find('"'));
  } else {
    text = text.substr(0, text.find('#'));
    if (kSeparators.find(separator) != std::string_view::npos) text = text.substr(0, text.find(separator));
  }
  entry.name = without_quotes(trimmed(text));
  return entry.name.empty() ? std::nullopt : std::optional(entry);
}

/// Not the "0x0001 003" of a forwarding table, nor a line of OpenSM's guid2lid or of a table of figures.
bool is_plainly_entry(std::string_view text) {
  const auto entry = map_entry(text);
  if (!entry || entry->guid.value <= UINT16_MAX) return false;
  return entry->is_quoted ||
         (std::isalpha(static_cast<unsigned char>(entry->name.front())) != 0 &&
          std::ranges::count(entry->name, ' ') <= 1 && std::ranges::count(text, ',') <= 2 &&
          entry->name.find('=') == std::string::npos);
}

/// With no header, a further cell of the row that could as well be the name: "alpha1" in "GUID,R1,alpha1".
std::optional<std::string> rival_name(std::string_view row, const MapEntry& entry) {
  const std::vector<std::string> cells = cells_of(row, separator_of(row));
  auto cell =
      std::ranges::find_if(cells, [](const std::string& text) { return Guid::parse(text).has_value(); });
  for (; cell != cells.end() && !cell->starts_with('#'); ++cell) {
    const std::string_view text = without_quotes(trimmed(std::string_view(*cell).substr(0, cell->find('#'))));
    const bool is_adapter =
        Scanner(text).take("mlx") || Scanner(text).take("hca") || Scanner(text).take("hfi");
    if (!text.empty() && std::isalpha(static_cast<unsigned char>(text.front())) != 0 && !is_adapter &&
        !Guid::parse(text) && entry.name.find(text) == std::string::npos)
      return std::string(text);
  }
  return std::nullopt;
}

/// Where a sheet's header puts the GUIDs and the names.
struct MapColumns {
  char separator;
  std::size_t guid;
  /// Nothing if the GUIDs are followed by something else, such as racks, and no heading is for names.
  std::optional<std::size_t> name;
};

std::optional<MapColumns> map_columns(std::string_view line) {
  const char separator = separator_of(line);
  const std::vector<std::string> headings = cells_of(lower_case(line), separator);
  const auto guid = std::ranges::find_if(
      headings, [](const std::string& text) { return text.find("guid") != std::string::npos; });
  if (guid == headings.end() || line.find("0x") != std::string_view::npos) return std::nullopt;
  for (const std::string_view word : {"host", "name", "desc", "node"}) {
    const auto name = std::ranges::find_if(headings, [&](const std::string& text) {
      return text.find(word) != std::string::npos && text.find("guid") == std::string::npos &&
             !is_attribute_heading(text);
    });
    if (name != headings.end())
      return MapColumns{separator, static_cast<std::size_t>(guid - headings.begin()),
                        static_cast<std::size_t>(name - headings.begin())};
  }
  if (guid + 1 != headings.end() && is_attribute_heading(guid[1]))
    return MapColumns{separator, static_cast<std::size_t>(guid - headings.begin()), std::nullopt};
  return std::nullopt;
}

std::optional<MapEntry> entry_under(const MapColumns& columns, std::string_view line) {
  std::vector<std::string> cells = cells_of(line, columns.separator);
  // A map of the usual kind may have been added to the sheet.
  if (cells.size() == 1) return map_entry(line);
  if (!columns.name) return std::nullopt;
  cells.resize(std::max({cells.size(), columns.guid + 1, *columns.name + 1}));
  const auto guid = Guid::parse(cells[columns.guid]);
  const std::string_view name = without_quotes(cells[*columns.name]);
  if (!guid || name.empty()) return std::nullopt;
  return MapEntry{*guid, std::string(name)};
}

bool says_nothing(std::string_view line) {
  // A sheet's first column may be "#", with "#1" below it.
  const std::string_view first = line.substr(0, line.find_first_of(",;"));
  const bool is_row = first.size() < line.size() && (first == "#" || is_row_number(first));
  return (line.starts_with('#') && !is_row) || line.find_first_not_of(" \t,;|\"") == std::string_view::npos ||
         line.starts_with("```");
}

/// Many tools print a line that starts with a GUID, so a name map is known only by all its lines.
Match sniff_name_map(const Prefix& prefix) {
  if (!prefix.is_last) return std::nullopt;
  std::uint64_t entries = 0;
  std::uint64_t others = 0;
  for (const std::string& line : prefix.lines) {
    if (!says_nothing(line)) ++(is_plainly_entry(line) ? entries : others);
  }
  return entries > 0 && others <= 1 + (entries / 4) ? Match(kAsLastResort) : std::nullopt;
}

void import_name_map(input::Member& member, Sink& sink) {
  import_fabric_text(read_name_map, member, sink);
  // Names that nobody asked for cost no evidence if some cannot be read.
  for (model::Problem& problem : sink.problems) problem.loses_evidence &= member.origin.is_named;
  if (member.origin.is_named)
    sink.add([name = member.origin.name](Imported& imported) {
      imported.named_name_map = imported.named_name_map.value_or(name);
    });
}

}  // namespace

const Importer kNameMap{"a node name map", Kind::names, sniff_name_map, import_name_map};

void read_name_map(Reading& reading, Contents& contents) {
  std::unordered_map<Guid, std::size_t> places;
  std::optional<MapColumns> columns;
  while (const auto text = reading.next()) {
    if (says_nothing(*text)) continue;
    const std::string_view row = reading.lines().untrimmed();
    auto entry = columns ? entry_under(*columns, row) : map_entry(*text);
    if (const auto header = entry ? std::nullopt : map_columns(row)) {
      if (!header->name)
        return reading.give_up("no column is headed Host or Name, so it is not known which names the nodes");
      columns = header;
      continue;
    }
    if (!entry) {
      const bool is_title = places.empty() && lower_case(*text).find("0x") == std::string::npos;
      if (!is_title && !text->starts_with('#') && !is_prompt_or_fence(*text))
        reading.reject("expected a GUID and a name, such as: 0x0002c90200000010 \"leaf1\"");
      continue;
    }
    if (const auto rival = columns ? std::nullopt : rival_name(row, *entry)) {
      reading.reject(fmt::format("the name could be '{}' or '{}'; add a header such as GUID,Rack,Host",
                                 entry->name, *rival));
      continue;
    }
    if (contents.names.size() == model::Fabric::kMaxNodes) return reading.give_up("more than 500,000 names");
    const auto [place, is_new] = places.try_emplace(entry->guid, contents.names.size());
    if (is_new) {
      contents.names.emplace_back(entry->guid, std::move(entry->name));
    } else if (const std::string& first = contents.names[place->second].second; first != entry->name) {
      reading.reject(fmt::format("{} already has the name '{}'", entry->guid.text(), first));
    }
  }
  if (places.empty() && !reading.lines().error()) reading.note("no line has a GUID and a name");
}

}  // namespace fabscope::importers
