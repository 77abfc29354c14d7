#include "report/capture/capture_json.h"

#include <cmath>

#include "report/json.h"
#include "report/json_document.h"

namespace fabscope::report {
namespace {

using model::Flow;

void write_losses(JsonWriter& json, const model::Losses& losses) {
  json.begin_object();
  json.member("before_tap", losses.before_tap.count);
  json.member("after_tap", losses.after_tap.count);
  json.member("unplaced", losses.unplaced.count);
  json.end_object();
}

void write_ack_latency(JsonWriter& json, const model::Latency& latency) {
  json.begin_object().member("samples", latency.samples);
  json.member("min", latency.min.count()).member("mean", latency.mean.count());
  json.member("p50", latency.p50.count()).member("p99", latency.p99.count());
  json.member("p999", latency.p999.count()).member("max", latency.max.count()).end_object();
}

void write_ucx_ends(JsonWriter& json, const Flow& flow) {
  const auto write_end = [&](std::string_view key, const model::UcxEnd& end) {
    json.key(key).begin_object().member("endpoint", end.endpoint);
    json.member("host", end.host).member("pid", end.pid).end_object();
  };
  json.begin_object();
  write_end("src", flow.ucx_src);
  write_end("dst", flow.ucx_dst);
  json.end_object();
}

void write_fatal_naks(JsonWriter& json, const Flow& flow) {
  constexpr std::array kKeys{"invalid_request", "remote_access", "remote_operation", "other"};
  json.begin_object();
  for (std::size_t code = 0; code < kKeys.size(); ++code)
    json.member(kKeys.at(code), flow.fatal_naks.at(code));
  json.end_object();
}

void write_capture(JsonWriter& json, const model::Capture& capture) {
  const model::CaptureStats& stats = capture.stats;
  json.begin_object();
  json.member("files", capture.files);
  json.member_or_null("first_seen", stats.packets > 0, rfc3339(capture.first_seen));
  json.member_or_null("last_seen", stats.packets > 0, rfc3339(capture.last_seen));
  json.member("packets", stats.packets);
  json.member("rdma_packets", stats.rdma);
  json.member("pause_frames", stats.pause_frames);
  json.key("other_packets").begin_object();
  for (const auto& [protocol, packets] : stats.other) json.member(protocol, packets);
  json.end_object();
  json.member("cut_packets", stats.cut);
  json.member("malformed_packets", stats.malformed.count);
  json.member("unknown_opcode_packets", stats.unknown_opcode.count);
  json.member("copied_packets", stats.copies);
  json.member("dropped_packets", stats.dropped);
  json.end_object();
}

/// In the order of their names, each with an array of its values, since a tunnel repeats headers.
void write_packet_fields(JsonWriter& json, const model::DecodedPacket& packet) {
  std::vector<const model::DecodedField*> fields;
  for (const model::DecodedLayer& layer : packet.layers) {
    for (const model::DecodedField& field : layer.fields) fields.push_back(&field);
  }
  std::ranges::stable_sort(fields, {}, [](const auto* field) { return std::string_view(field->name); });
  json.begin_object();
  for (auto field = fields.begin(); field != fields.end();) {
    const std::string& name = (*field)->name;
    json.key(name).begin_array();
    for (; field != fields.end() && (*field)->name == name; ++field)
      (*field)->number ? json.value((*field)->number) : json.value((*field)->text);
    json.end_array();
  }
  json.end_object();
}

}  // namespace

JsonWriter& write_flow_members(JsonWriter& json, const Flow& flow) {
  const model::SequenceStats& stats = flow.sequence;
  const auto goodput = flow.goodput();
  json.member("id", flow.id);
  json.member("src", flow.src.text());
  json.member("dst", flow.dst.text());
  json.member("src_qp", flow.src_qp);
  json.member("dest_qp", flow.dest_qp);
  json.member("udp_src_port", flow.udp_src_port);
  json.member("reply_udp_src_port", flow.reply_udp_src_port);
  json.member("dscp", flow.dscp);
  json.member_or_null("transport", name_of(flow.transport));
  json.member_or_null("protocol", name_of(flow.protocol));
  json.member("first_seen", rfc3339(flow.first_seen));
  json.member("last_seen", rfc3339(flow.last_seen));
  json.member("packets", flow.packets());
  json.member("request_packets", flow.request_packets);
  json.member("reply_packets", flow.reply_packets);
  json.member("messages", flow.messages);
  json.member("payload_bytes", flow.payload_bytes);
  json.member("goodput_bytes", flow.goodput_bytes);
  json.member_or_null("goodput_bytes_per_second", goodput.has_value(), std::round(goodput.value_or(0)));
  json.member("mtu_bytes", flow.mtu ? flow.mtu : flow.peer_mtu);
  json.member("retransmitted", stats.retransmitted);
  json.member("duplicates", stats.duplicates.count + stats.duplicate_replies.count);
  json.member("reordered", stats.reordered.count + stats.reordered_replies.count);
  json.member("sequence_naks", flow.sequence_naks.count);
  json.member("rnr_naks", flow.rnr_naks.count);
  write_fatal_naks(json.key("fatal_naks"), flow);
  json.member("timeouts", stats.timeouts.count);
  write_losses(json.key("lost"), stats.lost);
  write_losses(json.key("lost_replies"), stats.lost_replies);
  json.member("missed_by_capture", stats.missed_by_capture.count);
  json.member("unexplained_gaps", stats.unexplained_gaps.count);
  json.member("stalled_on_psn", stats.stall ? std::optional(stats.stall->psn) : std::nullopt);
  json.member("time_lost_ns", stats.time_lost().count());
  json.member("rnr_wait_ns", stats.rnr_wait.count());
  json.member("timeout_wait_ns", stats.timeout_wait.count());
  json.key("ack_latency_ns").nullable(flow.ack_latency, write_ack_latency);
  json.member("ecn_marks", flow.ecn_marks.count);
  json.member("cnps", flow.cnps.count);
  json.member("bad_icrc", flow.bad_icrc());
  if (!flow.is_ucx_over_ud()) return json.key("ucx").null();
  write_ucx_ends(json.key("ucx"), flow);
  return json;
}

void write_flows_json(const model::Evidence& evidence, const Sink& sink) {
  std::uint64_t packets = 0;
  for (const model::Capture& capture : evidence.captures) packets += capture.stats.packets;
  JsonWriter json(sink);
  begin_document(json).member("packets", packets);
  json.key("captures").array(evidence.captures, write_capture);
  json.key("warnings").begin_array();
  for (const model::Problem& problem : evidence.problems) json.value(problem.source + ": " + problem.text);
  json.end_array();
  json.key("flows").begin_array();
  for (std::size_t index = 0; index < evidence.captures.size(); ++index) {
    for (const Flow& flow : evidence.captures[index].flows)
      write_flow_members(json.new_line().begin_object(), flow).member("capture", index).end_object().flush();
  }
  json.end_array().end_object().end_document();
}

std::string packet_json(const model::DecodedPacket& packet) {
  JsonWriter json;
  begin_document(json);
  json.member("frame", packet.frame);
  json.member("time", rfc3339(packet.time));
  json.member("length_bytes", packet.length);
  json.member("captured_bytes", packet.captured_length);
  json.member("src", packet.src);
  json.member("dst", packet.dst);
  json.member("status", packet.status);
  json.member("summary", packet.summary);
  write_packet_fields(json.key("fields"), packet);
  return json.end_object().text();
}

}  // namespace fabscope::report
