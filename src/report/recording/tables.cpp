#include "report/recording/tables.h"

#include <fmt/format.h>

#include "base/text/moment.h"
#include "base/text/text.h"
#include "base/text/units.h"
#include "report/csv.h"
#include "report/json_document.h"
#include "report/table.h"

namespace fabscope::report {
namespace {

/// Leaves the object open.
JsonWriter& begin_series_port(JsonWriter& json, const model::NamedPort& port) {
  json.begin_object().member("node", port.description).member("guid", port.guid.text());
  json.member("port", port.number.value_or(0)).member("host", port.host);
  return json.member_or_null("label", port.label).member("name", port.name);
}

void write_ranking_entry(JsonWriter& json, const model::Ranking::Entry& entry) {
  begin_series_port(json, entry.port).member("rise", entry.delta).member("utilisation", entry.utilisation);
  json.key("peer");
  entry.peer ? begin_series_port(json, *entry.peer).end_object() : json.null();
  json.end_object();
}

std::string series_port_cells(const model::NamedPort& port) {
  return fmt::format("{},{},{},{},{}", printable_csv_cell(port.description), port.guid.text(),
                     printable_csv_cell(id_of(port).port_text()), printable_csv_cell(port.host.value_or("")),
                     printable_csv_cell(port.name));
}

void write_port_id(JsonWriter& json, const model::PortId& id) {
  json.begin_object().member("guid", id.guid.text()).member("port", id.number);
  if (!id.node_name.empty()) json.member("name", id.node_name);
  if (!id.port_name.empty()) json.member("label", id.port_name);
  json.end_object();
}

void write_event(JsonWriter& json, const model::Event& event) {
  json.begin_object().member("time", moment_text(event.at)).member("kind", event.kind);
  json.key("port").nullable(event.port, write_port_id);
  json.key("peer").nullable(event.peer, write_port_id);
  json.member("text", event.text).end_object();
}

}  // namespace

std::string ranking_text(const model::Ranking& ranking, const Style& style) {
  const std::string heading =
      fmt::format("By {}, from {} to {}\n", ranking.by, readable(ranking.first), readable(ranking.last));
  if (ranking.entries.empty()) return heading + "No port counted any.\n";
  Table table({{"PORT", false},
               {"PEER", false},
               {ranking.entries.front().utilisation ? "OF LINE RATE" : "INCREASE"}});
  for (const model::Ranking::Entry& entry : ranking.entries)
    table.add_row({printable(short_text(entry.port)), entry.peer ? printable(short_text(*entry.peer)) : "",
                   entry.utilisation ? percent(*entry.utilisation) : grouped(entry.delta)});
  return heading + table.text(style);
}

std::string ranking_csv(const model::Ranking& ranking) {
  std::string out =
      "node,guid,port,host,name,seconds,rise,utilisation,peer_node,peer_guid,peer_port,peer_host,peer_name\n";
  for (const model::Ranking::Entry& entry : ranking.entries)
    out += fmt::format("{},{},{},{},{}\n", series_port_cells(entry.port), in_seconds(ranking.length),
                       entry.delta, entry.utilisation ? fmt::format("{}", *entry.utilisation) : "",
                       entry.peer ? series_port_cells(*entry.peer) : ",,,,");
  return out;
}

std::string ranking_json(const model::Ranking& ranking, const std::vector<std::string>& problems) {
  JsonWriter json;
  begin_document(json).member("by", ranking.by);
  json.member("first_sweep", moment_text(ranking.first)).member("last_sweep", moment_text(ranking.last));
  json.member("seconds", in_seconds(ranking.length));
  json.key("ports").array(ranking.entries, write_ranking_entry);
  json.member("complete", problems.empty()).member("problems", problems);
  return json.end_object().end_document().text();
}

std::string events_text(std::span<const model::Event> events) {
  std::string out;
  for (const model::Event& event : events)
    out += fmt::format("{}  {:<17}  {}\n", readable(event.at), printable(event.kind), printable(event.text));
  return out;
}

std::string events_csv(std::span<const model::Event> events) {
  const auto cells = [](const std::optional<model::PortId>& id) {
    return id ? fmt::format("{},{}", id->guid.text(), printable_csv_cell(id->port_text())) : ",";
  };
  std::string out = "time,kind,guid,port,peer_guid,peer_port,text\n";
  for (const model::Event& event : events)
    out += fmt::format("{},{},{},{},{}\n", moment_text(event.at), printable_csv_cell(event.kind),
                       cells(event.port), cells(event.peer), printable_csv_cell(event.text));
  return out;
}

std::string events_json(std::span<const model::Event> events, const std::vector<std::string>& problems) {
  JsonWriter json;
  begin_document(json).member("complete", problems.empty()).member("problems", problems);
  return json.key("events").array_of_lines(events, write_event).end_object().end_document().text();
}

std::string sweep_text(const SweepNote& note) {
  return fmt::format("{}  sweep {}: {} in {}{}\n", readable(note.time), note.sweep,
                     counted(note.ports, "port"), readable(note.sweeping),
                     note.silent > 0 ? fmt::format(", and {} silent", grouped(note.silent)) : "");
}

std::string sweep_json(const SweepNote& note) {
  JsonWriter json;
  begin_document(json).member("sweep", note.sweep).member("time", moment_text(note.time));
  json.member("ports", note.ports).member("silent_ports", note.silent);
  json.member("sweep_seconds", in_seconds(note.sweeping)).member("store_seconds", in_seconds(note.storing));
  return json.key("events").array(note.events, write_event).end_object().end_document().text();
}

}  // namespace fabscope::report
