#include "report/capture/live_capture.h"
#include "report/json_builder.h"

namespace fabscope::report {
namespace {

Json tap_json(const model::Tap& tap) {
  Object object;
  object("method", name_of(tap.method))("name", tap.name())("device", or_null(tap.device));
  object("port", or_null(tap.port))("interface", or_null(tap.interface))("clock", name_of(tap.clock));
  return object.done();
}

Json written_file_json(const model::WrittenFile& file) {
  return Object()("name", file.name)("packets", file.packets)("bytes", file.bytes).done();
}

Json incident_json(const model::Incident& incident) {
  Object object;
  object("time", rfc3339(incident.time))("trigger", name_of(incident.trigger));
  object("packet", or_null(incident.packet))("file", incident.file);
  return object.done();
}

Json capture_port_json(const model::CapturePort& port) {
  Object object;
  object("device", port.device)("port", port.port)("link_layer", port.link_layer)("driver", port.driver);
  object("interface", or_null(port.interface))("method", port.method ? Json(name_of(*port.method)) : Json());
  object("note", port.note);
  return object.done();
}

}  // namespace

std::string capture_summary_json(const model::CaptureSummary& summary) {
  Object places;
  for (const model::DropPlace place : summary.tap.places)
    places(std::string(name_of(place)), or_null(summary.drops.at(place)));

  Object object;
  object("schema", kSchema)("source", tap_json(summary.tap));
  object("started", rfc3339(summary.started))("ended", rfc3339(summary.ended));
  object("ended_by", name_of(summary.end))("error", or_null(summary.error));
  object("packets", summary.packets())("written", summary.written)("filtered", summary.filtered);
  object("other_traffic", summary.other_traffic);
  object("discarded", summary.discarded)("dropped", or_null(summary.dropped()))("dropped_at", places.done());
  object("files", array_of(summary.files, written_file_json))("files_removed", summary.files_removed);
  object("incidents", summary.incidents ? array_of(*summary.incidents, incident_json) : Json());
  return dump(object.done()) + '\n';
}

std::string capture_ports_json(const std::vector<model::CapturePort>& ports) {
  return dump(Object()("schema", kSchema)("ports", array_of(ports, capture_port_json)).done()) + '\n';
}

}  // namespace fabscope::report
