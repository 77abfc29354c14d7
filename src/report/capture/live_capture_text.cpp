#include <fmt/core.h>

#include "base/text/text.h"
#include "base/text/units.h"
#include "report/capture/live_capture.h"
#include "report/table.h"

namespace fabscope::report {
namespace {

std::string_view ending_in_words(model::CaptureEnd end) {
  constexpr std::array kWords{"a signal",          "the packet limit", "the size limit",     "the time limit",
                              "the last incident", "the input's end",  "the pipe's closing", "an error"};
  return kWords.at(static_cast<std::size_t>(end));
}

std::string written_files_in_words(const model::CaptureSummary& summary) {
  if (summary.files.empty()) return "no file";
  double bytes = 0;
  for (const model::WrittenFile& file : summary.files) bytes += static_cast<double>(file.bytes);
  std::string text = readable_bytes(bytes) + " in " + summary.files.front().name;
  if (summary.files.size() > 1) text += " to " + summary.files.back().name;
  if (summary.files_removed > 0) text += ", " + counted(summary.files_removed, "older file") + " removed";
  return text;
}

}  // namespace

std::string tap_line(const model::Tap& tap) {
  using model::CaptureMethod;
  if (tap.method == CaptureMethod::stream) return "capturing from " + tap.name();
  if (tap.method == CaptureMethod::interface) {
    return fmt::format("capturing on {}interface {}, with libpcap",
                       tap.device ? tap.name() + " through its " : "", tap.interface.value_or(""));
  }
  return fmt::format("capturing on {} with the {} sniffer, by the {}'s clock", tap.name(),
                     name_of(tap.method), name_of(tap.clock));
}

std::string incident_line(const model::Incident& incident) {
  return fmt::format("triggered by {} at {}{}; writing {}", name_of(incident.trigger),
                     readable(incident.time), incident.packet.empty() ? "" : ": " + incident.packet,
                     incident.file);
}

std::string counts_line(const model::CaptureSummary& summary) {
  std::string text = fmt::format("{}: {} written, {} filtered, ", counted(summary.packets(), "packet"),
                                 grouped(summary.written), grouped(summary.filtered));
  if (summary.discarded > 0)
    text += grouped(summary.discarded) + (summary.error       ? " discarded, "
                                          : summary.incidents ? " outside any incident, "
                                                              : " past the limit, ");
  const std::uint64_t known = summary.drops.counted();
  if (summary.dropped()) {
    text += grouped(known) + " dropped";
  } else {
    text += known > 0 ? "at least " + grouped(known) + " dropped" : "drops unknown";
  }
  return text + " (" + summary.tap.drops_by_place(summary.drops) + ')';
}

std::string other_traffic_line(const model::CaptureSummary& summary) {
  return fmt::format("left out {} of traffic other than RDMA and flow control; --all-traffic keeps it",
                     counted(summary.other_traffic, "packet"));
}

std::string ending_line(const model::CaptureSummary& summary) {
  return fmt::format("ended by {} after {}; {}{}", ending_in_words(summary.end),
                     readable(elapsed(summary.started, summary.ended)),
                     summary.incidents ? counted(summary.incidents->size(), "incident") + ", " : "",
                     written_files_in_words(summary));
}

std::string capture_ports_text(const std::vector<model::CapturePort>& ports, const Style& style) {
  if (ports.empty()) return "This machine has no RDMA device. For a mirror port, give --interface.\n";
  Table table({{"PORT", false}, {"LINK", false}, {"DRIVER", false}, {"SOURCE", false}, {"NOTE", false}});
  for (const model::CapturePort& port : ports) {
    table.add_row({printable(port.name()), port.link_layer, printable(port.driver),
                   std::string(port.method ? name_of(*port.method) : "none"), printable(port.note)});
  }
  return table.text(style);
}

}  // namespace fabscope::report
