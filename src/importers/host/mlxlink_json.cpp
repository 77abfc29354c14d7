// mlxlink --json, alone or inside another document, such as the inventory of DOCA's telemetry.
#include <algorithm>
#include <nlohmann/json.hpp>
#include "importers/host/mlxlink.h"

namespace fabscope::importers::host_tools {
namespace {

using Json = nlohmann::json;

/// As the text has it. The values of lanes are `{"values": [...]}`.
std::string text_of_value(const Json& value) {
  const auto plain = [](const Json& one) {
    if (one.is_string()) return one.get<std::string>();
    return one.is_number() ? one.dump() : std::string("N/A");
  };
  const Json& list = value.is_object() && value.contains("values") ? value["values"] : value;
  if (!list.is_array()) return plain(list);
  std::string text;
  for (const Json& one : list) text.append(text.empty() ? "" : ",").append(plain(one));
  return text;
}

MlxlinkSections sections_of(const Json& output, std::uint64_t line) {
  MlxlinkSections sections;
  for (const auto& [title, fields] : output.items()) {
    std::vector<Line>& lines = sections[title] = {{line, ""}};
    if (!fields.is_object()) continue;
    for (const auto& [key, value] : fields.items())
      lines.push_back({line, key + " : " + text_of_value(value)});
  }
  return sections;
}

/// A part of a document, and the nearest key above it that names a device.
struct JsonPart {
  const Json* json = nullptr;
  std::string_view device;
};

void read_document(const Json& document, Record& record) {
  const std::uint64_t line = record.lines.front().number;
  std::vector<JsonPart> waiting{{&document, {}}};
  while (!waiting.empty()) {
    const auto [json, device] = waiting.back();
    waiting.pop_back();
    if (json->contains(kOperationalInfo) || json->contains(kPcieOperationalInfo)) {
      const Target named = target_in(device);
      Record part{record.lines.first(1), device.empty() ? record.target : named, record.reading,
                  record.report};
      read_mlxlink(sections_of(*json, line), part);
      continue;
    }
    if (const auto host = json->find("hostname"); host != json->end() && host->is_string() &&
                                                  record.report.host.empty() &&
                                                  is_host_name(host->get<std::string>()))
      record.report.host = host->get<std::string>();
    for (auto member = json->rbegin(); member != json->rend(); ++member) {
      if (!member->is_structured()) continue;
      const std::string_view key = json->is_object() ? std::string_view(member.key()) : std::string_view();
      waiting.push_back({&*member, key.size() > 64 || target_in(key).empty() ? device : key});
    }
  }
  if (record.report.sightings.empty() && document.contains("status") &&
      (document.contains("result") || std::ranges::any_of(record.lines, is_mlxlink_error, &Line::text)))
    note_failure(record.reading, record.report, record.target, line);
}

void read_mlxlink_json(Record& record) {
  std::string text;
  for (const Line& line : record.lines) text.append(line.text).push_back('\n');
  // Other commands of a terminal's log print brackets too.
  if (!contains(text, "\"result\"") && !contains(text, " Info\"") && !is_mlxlink_error(text)) return;
  try {
    read_document(Json::parse(text), record);
  } catch (const Json::parse_error& error) {
    const std::string_view before =
        std::string_view(text).substr(0, std::max<std::size_t>(error.byte, 1) - 1);
    const auto index =
        std::min(static_cast<std::size_t>(std::ranges::count(before, '\n')), record.lines.size() - 1);
    record.reading.reject(record.lines[index].number, "the JSON of mlxlink is cut short or damaged");
  } catch (const Json::exception&) {
    record.reading.reject(record.lines.front().number, "the JSON of mlxlink has a number that is too large");
  }
}

}  // namespace

const Tool kMlxlinkJson{.name = "mlxlink", .read = read_mlxlink_json};

}  // namespace fabscope::importers::host_tools
