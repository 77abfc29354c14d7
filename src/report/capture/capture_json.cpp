#include "report/capture/capture_json.h"

#include <cmath>

#include "report/json.h"

namespace fabscope::report {
namespace {

using model::Flow;

Json to_json(const model::Losses& losses) {
  return Object(3)("before_tap", losses.before_tap.count)("after_tap", losses.after_tap.count)(
             "unplaced", losses.unplaced.count)
      .done();
}

Json to_json(const std::optional<model::Latency>& latency) {
  if (!latency) return {};
  Object object(7);
  object("samples", latency->samples);
  object("min", latency->min.count());
  object("mean", latency->mean.count());
  object("p50", latency->p50.count());
  object("p99", latency->p99.count());
  object("p999", latency->p999.count());
  object("max", latency->max.count());
  return object.done();
}

Json to_json(const model::UcxEnd& end) {
  return Object(3)("endpoint", or_null(end.endpoint))("host", or_null(end.host))("pid", or_null(end.pid))
      .done();
}

Json fatal_naks_of(const Flow& flow) {
  constexpr std::array kKeys{"invalid_request", "remote_access", "remote_operation", "other"};
  Object object(kKeys.size());
  for (std::size_t code = 0; code < kKeys.size(); ++code) object(kKeys.at(code), flow.fatal_naks.at(code));
  return object.done();
}

Json to_json(const model::Capture& capture) {
  const model::CaptureStats& stats = capture.stats;
  Object object;
  object("files", capture.files);
  object("first_seen", stats.packets > 0 ? Json(rfc3339(capture.first_seen)) : Json());
  object("last_seen", stats.packets > 0 ? Json(rfc3339(capture.last_seen)) : Json());
  object("packets", stats.packets);
  object("rdma_packets", stats.rdma);
  object("pause_frames", stats.pause_frames);
  object("other_packets", Json::object_t(stats.other.begin(), stats.other.end()));
  object("cut_packets", stats.cut);
  object("malformed_packets", stats.malformed.count);
  object("unknown_opcode_packets", stats.unknown_opcode.count);
  object("copied_packets", stats.copies);
  object("dropped_packets", or_null(stats.dropped));
  return object.done();
}

}  // namespace

Json flow_json(const Flow& flow) {
  const model::SequenceStats& stats = flow.sequence;
  const auto goodput = flow.goodput();
  Object object(44);
  object("id", flow.id);
  object("src", flow.src.text());
  object("dst", flow.dst.text());
  object("src_qp", or_null(flow.src_qp));
  object("dest_qp", or_null(flow.dest_qp));
  object("udp_src_port", or_null(flow.udp_src_port));
  object("reply_udp_src_port", or_null(flow.reply_udp_src_port));
  object("dscp", or_null(flow.dscp));
  object("transport", or_null(name_of(flow.transport)));
  object("protocol", or_null(name_of(flow.protocol)));
  object("first_seen", rfc3339(flow.first_seen));
  object("last_seen", rfc3339(flow.last_seen));
  object("packets", flow.packets());
  object("request_packets", flow.request_packets);
  object("reply_packets", flow.reply_packets);
  object("messages", flow.messages);
  object("payload_bytes", flow.payload_bytes);
  object("goodput_bytes", flow.goodput_bytes);
  object("goodput_bytes_per_second", goodput ? Json(std::round(*goodput)) : Json());
  object("mtu_bytes", or_null(flow.mtu ? flow.mtu : flow.peer_mtu));
  object("retransmitted", stats.retransmitted);
  object("duplicates", stats.duplicates.count + stats.duplicate_replies.count);
  object("reordered", stats.reordered.count + stats.reordered_replies.count);
  object("sequence_naks", flow.sequence_naks.count);
  object("rnr_naks", flow.rnr_naks.count);
  object("fatal_naks", fatal_naks_of(flow));
  object("timeouts", stats.timeouts.count);
  object("lost", to_json(stats.lost));
  object("lost_replies", to_json(stats.lost_replies));
  object("missed_by_capture", stats.missed_by_capture.count);
  object("unexplained_gaps", stats.unexplained_gaps.count);
  object("stalled_on_psn", stats.stall ? Json(stats.stall->psn) : Json());
  object("time_lost_ns", stats.time_lost().count());
  object("rnr_wait_ns", stats.rnr_wait.count());
  object("timeout_wait_ns", stats.timeout_wait.count());
  object("ack_latency_ns", to_json(flow.ack_latency));
  object("ecn_marks", flow.ecn_marks.count);
  object("cnps", flow.cnps.count);
  object("bad_icrc", or_null(flow.bad_icrc()));
  object("ucx", flow.is_ucx_over_ud()
                    ? Object(2)("src", to_json(flow.ucx_src))("dst", to_json(flow.ucx_dst)).done()
                    : Json());
  return object.done();
}

void write_flows_json(const model::Evidence& evidence, const Sink& sink) {
  std::uint64_t packets = 0;
  std::vector<std::pair<std::size_t, const Flow*>> flows;
  for (std::size_t index = 0; index < evidence.captures.size(); ++index) {
    packets += evidence.captures[index].stats.packets;
    for (const Flow& flow : evidence.captures[index].flows) flows.emplace_back(index, &flow);
  }
  Object head;
  head("schema", kSchema);
  head("packets", packets);
  head("captures", array_of(evidence.captures, [](const auto& capture) { return to_json(capture); }));
  head("warnings",
       array_of(evidence.problems, [](const auto& problem) { return problem.source + ": " + problem.text; }));
  write_with_list(head.done(), "flows", flows, sink, [&](const auto& entry) {
    Json flow = flow_json(*entry.second);
    flow["capture"] = entry.first;
    sink(dump(flow));
  });
  sink("\n");
}

std::string packet_json(const model::DecodedPacket& packet) {
  std::map<std::string_view, Json> fields;
  for (const model::DecodedLayer& layer : packet.layers) {
    for (const model::DecodedField& field : layer.fields)
      fields[field.name].push_back(field.number ? Json(*field.number) : Json(field.text));
  }
  Object by_name(fields.size());
  for (auto& [name, values] : fields) by_name(std::string(name), std::move(values));

  Object object(10);
  object("schema", kSchema);
  object("frame", packet.frame);
  object("time", rfc3339(packet.time));
  object("length_bytes", packet.length);
  object("captured_bytes", packet.captured_length);
  object("src", or_null(packet.src));
  object("dst", or_null(packet.dst));
  object("status", packet.status);
  object("summary", packet.summary);
  object("fields", by_name.done());
  return dump(object.done());
}

}  // namespace fabscope::report
