#include "report/recording/tables.h"

#include "base/text/moment.h"
#include "base/text/text.h"
#include "base/text/units.h"
#include "report/csv.h"
#include "report/json_builder.h"
#include "report/table.h"

namespace fabscope::report {
namespace {

Json series_port_json(const model::NamedPort& port) {
  return Object()("node", port.description)("guid", port.guid.text())("port", port.number.value_or(0))(
             "host", or_null(port.host))("label", or_null(port.label))("name", port.name)
      .done();
}

std::string series_port_cells(const model::NamedPort& port) {
  return fmt::format("{},{},{},{},{}", printable_csv_cell(port.description), port.guid.text(),
                     printable_csv_cell(id_of(port).port_text()), printable_csv_cell(port.host.value_or("")),
                     printable_csv_cell(port.name));
}

Json event_json(const model::Event& event) {
  const auto port = [](const std::optional<model::PortId>& id) {
    return id ? Object()("guid", id->guid.text())("port", id->number).done() : Json();
  };
  return Object()("time", moment_text(event.at))("kind", event.kind)("port", port(event.port))(
             "peer", port(event.peer))("text", event.text)
      .done();
}

}  // namespace

std::string ranking_text(const model::Ranking& ranking, const Style& style) {
  const std::string heading =
      fmt::format("By {}, from {} to {}\n", ranking.by, readable(ranking.first), readable(ranking.last));
  if (ranking.entries.empty()) return heading + "No port counted any.\n";
  Table table(
      {{"PORT", false}, {"PEER", false}, {ranking.entries.front().utilisation ? "OF LINE RATE" : "RISE"}});
  for (const model::Ranking::Entry& place : ranking.entries)
    table.add_row({printable(short_text(place.port)), place.peer ? printable(short_text(*place.peer)) : "",
                   place.utilisation ? percent(*place.utilisation) : grouped(place.delta)});
  return heading + table.text(style);
}

std::string ranking_csv(const model::Ranking& ranking) {
  std::string out =
      "node,guid,port,host,name,seconds,rise,utilisation,peer_node,peer_guid,peer_port,peer_host,peer_name\n";
  for (const model::Ranking::Entry& place : ranking.entries)
    out += fmt::format("{},{},{},{},{}\n", series_port_cells(place.port), in_seconds(ranking.length),
                       place.delta, place.utilisation ? fmt::format("{}", *place.utilisation) : "",
                       place.peer ? series_port_cells(*place.peer) : ",,,,");
  return out;
}

std::string ranking_json(const model::Ranking& ranking, const std::vector<std::string>& problems) {
  Json ports = array_of(ranking.entries, [](const model::Ranking::Entry& place) {
    Json json = series_port_json(place.port);
    json["rise"] = place.delta;
    json["utilisation"] = or_null(place.utilisation);
    json["peer"] = place.peer ? series_port_json(*place.peer) : Json();
    return json;
  });
  return dump(Object()("schema", kSchema)("by", ranking.by)("first_sweep", moment_text(ranking.first))(
                  "last_sweep", moment_text(ranking.last))("seconds", in_seconds(ranking.length))(
                  "ports", std::move(ports))("complete", problems.empty())("problems", problems)
                  .done()) +
         '\n';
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
  std::string out;
  write_with_list(
      Object()("schema", kSchema)("complete", problems.empty())("problems", problems).done(), "events",
      events, [&](std::string_view text) { out += text; },
      [&](const model::Event& event) { out += dump(event_json(event)); });
  return out + '\n';
}

std::string sweep_text(const SweepNote& note) {
  return fmt::format("{}  sweep {}: {} in {}{}\n", readable(note.time), note.sweep,
                     counted(note.ports, "port"), readable(note.sweeping),
                     note.silent > 0 ? fmt::format(", and {} silent", grouped(note.silent)) : "");
}

std::string sweep_json(const SweepNote& note) {
  return dump(Object()("schema", kSchema)("sweep", note.sweep)("time", moment_text(note.time))(
                  "ports", note.ports)("silent_ports", note.silent)(
                  "sweep_seconds", in_seconds(note.sweeping))("store_seconds", in_seconds(note.storing))(
                  "events", array_of(note.events, event_json))
                  .done()) +
         '\n';
}

}  // namespace fabscope::report
