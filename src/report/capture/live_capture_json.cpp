#include "report/capture/live_capture.h"
#include "report/json_document.h"

namespace fabscope::report {
namespace {

void write_tap(JsonWriter& json, const model::Tap& tap) {
  json.begin_object().member("method", name_of(tap.method)).member("name", tap.name());
  json.member("device", tap.device).member("port", tap.port).member("interface", tap.interface);
  json.member("clock", name_of(tap.clock)).end_object();
}

void write_written_file(JsonWriter& json, const model::WrittenFile& file) {
  json.begin_object().member("name", file.name);
  json.member("packets", file.packets).member("bytes", file.bytes).end_object();
}

void write_incident(JsonWriter& json, const model::Incident& incident) {
  json.begin_object().member("time", rfc3339(incident.time)).member("trigger", name_of(incident.trigger));
  json.member_or_null("packet", incident.packet).member("file", incident.file).end_object();
}

void write_capture_port(JsonWriter& json, const model::CapturePort& port) {
  json.begin_object().member("device", port.device).member("port", port.port);
  json.member("link_layer", port.link_layer)
      .member("driver", port.driver)
      .member("interface", port.interface);
  json.member_or_null("method", port.method ? name_of(*port.method) : "");
  json.member("note", port.note).end_object();
}

}  // namespace

std::string capture_summary_json(const model::CaptureSummary& summary) {
  JsonWriter json;
  write_tap(begin_document(json).key("source"), summary.tap);
  json.member("started", rfc3339(summary.started)).member("ended", rfc3339(summary.ended));
  json.member("ended_by", name_of(summary.end)).member("error", summary.error);
  json.member("packets", summary.packets()).member("written", summary.written);
  json.member("filtered", summary.filtered).member("other_traffic", summary.other_traffic);
  json.member("discarded", summary.discarded).member("dropped", summary.dropped());
  json.key("dropped_at").begin_object();
  for (const model::DropPlace place : summary.tap.places)
    json.member(name_of(place), summary.drops.at(place));
  json.end_object();
  json.key("files").array(summary.files, write_written_file).member("files_removed", summary.files_removed);
  json.key("incidents");
  summary.incidents ? json.array(*summary.incidents, write_incident) : json.null();
  return json.end_object().end_document().text();
}

std::string capture_ports_json(const std::vector<model::CapturePort>& ports) {
  JsonWriter json;
  return begin_document(json)
      .key("ports")
      .array(ports, write_capture_port)
      .end_object()
      .end_document()
      .text();
}

}  // namespace fabscope::report
