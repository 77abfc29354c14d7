#include "report/json_document.h"
#include "report/link_test/link_test.h"

namespace fabscope::report {
namespace {

void write_traffic(JsonWriter& json, const model::Traffic& traffic) {
  json.begin_object().member("bytes", traffic.bytes).member("messages", traffic.messages);
  json.member("errors", traffic.errors).end_object();
}

void write_test_port(JsonWriter& json, const model::TestPort& port) {
  json.begin_object().member("device", port.device).member("port", port.number);
  json.member("link_layer", port.link_name()).member("mtu_bytes", port.mtu);
  json.member_or_null("lid", !port.is_ethernet(), port.lid).member("pkey", port.pkey);
  json.member_or_null("gid", port.gid ? port.gid->text() : "");
  json.member("gid_index", port.gid ? std::optional(port.gid->index) : std::nullopt);
  json.member_or_null("gid_type", port.gid ? name_of(port.gid->type) : "").end_object();
}

void write_counter_change(JsonWriter& json, const model::CounterChange& counter) {
  json.begin_object().member("source", counter.source).member("name", counter.name);
  json.member("change", counter.change).member_or_null("meaning", counter.meaning).end_object();
}

void write_test_end(JsonWriter& json, const model::TestEnd& end) {
  const bool ran = end.cpu.real > 0s;
  json.begin_object().member_or_null("host", end.host).member_or_null("address", end.address);
  json.member_or_null("fabscope", end.version).member_or_null("interface", end.interface);
  json.key("rdma").nullable(end.port, write_test_port);
  json.member("line_bits_per_second", end.line_bits_per_second);
  json.member_or_null("memory", ran || end.gpu, std::string_view(end.gpu ? "cuda" : "host"));
  json.key("gpu").nullable(end.gpu, write_test_gpu);
  json.key("numa").nullable(end.placement, [](JsonWriter& out, const model::TestPlacement& placement) {
    out.begin_object().member("node", placement.node).member("threads", placement.has_threads);
    out.member("buffers", placement.has_buffers).end_object();
  });
  json.key("sent").nullable(ran ? std::optional(end.sent) : std::nullopt, write_traffic);
  json.key("received").nullable(ran ? std::optional(end.received) : std::nullopt, write_traffic);
  json.member_or_null("processors", end.processors > 0, end.processors);
  json.key("busy_processors");
  end.cpu.real >= kShortestCpuSample ? json.value(in_seconds(end.cpu.busy()) / in_seconds(end.cpu.real))
                                     : json.null();
  json.key("counters");
  ran && !end.version.empty() ? json.array(end.counters, write_counter_change) : json.null();
  json.key("configuration").nullable(end.summary, [](JsonWriter& out, const auto& summary) {
    out.begin_object().member("node", summary.node).member("cpu", summary.cpu);
    out.member("os", summary.os).member("qperf", summary.qperf).end_object();
  });
  json.end_object();
}

void write_test_latency(JsonWriter& json, const model::TestLatency& latency) {
  json.begin_object().member("samples", latency.samples);
  json.member("min", latency.min.count()).member("mean", latency.mean.count());
  json.member("p50", latency.p50.count())
      .member("p90", latency.p90.count())
      .member("p99", latency.p99.count());
  json.member("p999", latency.p999.count()).member("max", latency.max.count()).end_object();
}

void write_latency_bin(JsonWriter& json, const model::LatencyBin& bin) {
  json.begin_object().member("from_ns", bin.from.count()).member("to_ns", bin.to.count());
  json.member("samples", bin.samples).end_object();
}

void write_test_interval(JsonWriter& json, const model::TestInterval& interval) {
  json.begin_object().member("start_ns", interval.start.count());
  json.member("duration_ns", interval.length.count()).member("bytes", interval.bytes);
  json.member("bytes_per_second",
              static_cast<double>(interval.bytes) / in_seconds(std::max(interval.length, 1ns)));
  json.end_object();
}

void write_test_failure(JsonWriter& json, const model::TestFailure& failure) {
  json.begin_object().member("kind", name_of(failure.kind));
  json.member("end", failure.on_server ? "server" : "client").member("step", failure.step);
  json.member("cause", failure.cause).member_or_null("advice", failure.advice).end_object();
}

std::string_view status_of(const model::TestResult& result) {
  if (!result.failure) return result.missed.empty() ? "ok" : "missed";
  return result.failure->kind == model::TestFailure::Kind::unsupported ? "unsupported" : "failed";
}

void write_test(JsonWriter& json, const model::TestResult& result) {
  const auto& latency = result.latency;
  json.begin_object().member("test", result.test).member("status", status_of(result));
  json.key("failure").nullable(result.failure, write_test_failure);
  json.member("missed", result.missed).member("started", rfc3339(result.started));
  json.member_or_null("duration_ns", result.measured, result.elapsed.count());
  json.member("message_bytes", result.message_bytes).member("streams", result.streams);
  json.member("path_mtu_bytes", result.path_mtu).member_or_null("rail", result.rail);
  json.member("bytes_per_second", result.bytes_per_second);
  json.member_or_null("stream_bytes_per_second", !result.stream_bytes_per_second.empty(),
                      result.stream_bytes_per_second);
  json.member("sent_bytes_per_second", result.sent_bytes_per_second);
  json.member("messages_per_second", result.messages_per_second);
  json.member("line_rate_share", result.line_rate_share);
  json.key("latency_kind");
  latency ? json.value(latency->round_trip ? "round-trip" : "half-round-trip") : json.null();
  json.key("latency_ns").nullable(latency, write_test_latency);
  json.key("histogram");
  latency ? json.array(latency->histogram, write_latency_bin) : json.null();
  json.key("intervals").array(result.intervals, write_test_interval);
  json.member("lost_messages", result.lost_messages);
  json.member_or_null("corrupt_messages", result.verified,
                      result.client.corrupt_messages + result.server.corrupt_messages);
  write_test_end(json.key("client"), result.client);
  write_test_end(json.key("server"), result.server);
  json.member("notes", result.notes).end_object();
}

void write_rail_total(JsonWriter& json, std::span<const model::TestResult> results, RailRun run) {
  const model::RailTotal total(results.subspan(run.first, run.count));
  json.begin_object().member("test", results[run.first].test).member("first_result", run.first);
  json.member("rails", total.rails).member("failed_rails", total.failed);
  json.member("bytes_per_second", total.bytes_per_second);
  json.member("messages_per_second", total.messages_per_second).end_object();
}

}  // namespace

void write_test_gpu(JsonWriter& json, const model::TestGpu& gpu) {
  json.begin_object()
      .member("index", gpu.index)
      .member("name", gpu.name)
      .member("pci_address", gpu.pci_address);
  json.member_or_null("distance", gpu.distance ? distance_name(*gpu.distance) : "");
  json.member_or_null("registration", gpu.registration ? name_of(*gpu.registration) : "").end_object();
}

std::string test_json(const model::TestResult& result) {
  JsonWriter json;
  write_test(json, result);
  return json.text();
}

void write_bench_json(std::span<const model::TestResult> results, std::span<const RailRun> rail_runs,
                      const Sink& sink) {
  JsonWriter json(sink);
  begin_document(json).key("results").array_of_lines(results, write_test);
  json.key("totals").array(rail_runs,
                           [&](JsonWriter& out, RailRun run) { write_rail_total(out, results, run); });
  json.end_object().end_document();
}

}  // namespace fabscope::report
