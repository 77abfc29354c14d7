#include "report/json_builder.h"
#include "report/link_test/link_test.h"

namespace fabscope::report {
namespace {

Json tally_json(const model::Traffic& tally) {
  return Object(3)("bytes", tally.bytes)("messages", tally.messages)("errors", tally.errors).done();
}

Json test_port_json(const model::TestPort& port) {
  Object object(9);
  object("device", port.device)("port", port.number)("link_layer", port.link_name())("mtu_bytes", port.mtu);
  object("lid", port.is_ethernet() ? Json() : Json(port.lid));
  object("pkey", or_null(port.pkey));
  object("gid", port.gid ? Json(port.gid->text()) : Json());
  object("gid_index", port.gid ? Json(port.gid->index) : Json());
  return object("gid_type", port.gid ? Json(name_of(port.gid->type)) : Json()).done();
}

Json counter_change_json(const model::CounterChange& counter) {
  return Object(4)("source", counter.source)("name", counter.name)("change", counter.change)(
             "meaning", or_null(counter.meaning))
      .done();
}

Json test_end_json(const model::TestEnd& end) {
  const bool ran = end.cpu.real > 0s;
  const auto& summary = end.summary;
  Object object(14);
  object("host", or_null(end.host))("address", or_null(end.address))("fabscope", or_null(end.version));
  object("interface", or_null(end.interface))("rdma", end.port ? test_port_json(*end.port) : Json());
  object("line_bits_per_second", or_null(end.line_bits_per_second));
  object("sent", ran ? tally_json(end.sent) : Json())("received", ran ? tally_json(end.received) : Json());
  object("processors", end.processors > 0 ? Json(end.processors) : Json());
  object("busy_processors", end.cpu.real >= kShortestCpuSample
                                ? Json(in_seconds(end.cpu.busy()) / in_seconds(end.cpu.real))
                                : Json());
  object("counters", ran && !end.version.empty() ? array_of(end.counters, counter_change_json) : Json());
  object("configuration", summary ? Object(4)("node", summary->node)("cpu", summary->cpu)("os", summary->os)(
                                        "qperf", summary->qperf)
                                        .done()
                                  : Json());
  return object.done();
}

Json test_latency_json(const model::TestLatency& latency) {
  Object object(8);
  object("samples", latency.samples)("min", latency.min.count())("mean", latency.mean.count());
  object("p50", latency.p50.count())("p90", latency.p90.count())("p99", latency.p99.count());
  return object("p999", latency.p999.count())("max", latency.max.count()).done();
}

Json latency_bin_json(const model::LatencyBin& bin) {
  return Object(3)("from_ns", bin.from.count())("to_ns", bin.to.count())("samples", bin.samples).done();
}

Json test_interval_json(const model::TestInterval& interval) {
  Object object(4);
  object("start_ns", interval.start.count())("duration_ns", interval.length.count())("bytes", interval.bytes);
  return object("bytes_per_second",
                static_cast<double>(interval.bytes) / in_seconds(std::max(interval.length, 1ns)))
      .done();
}

Json test_failure_json(const model::TestFailure& failure) {
  Object object(5);
  object("kind", name_of(failure.kind))("end", failure.on_server ? "server" : "client")("step", failure.step);
  return object("cause", failure.cause)("advice", or_null(failure.advice)).done();
}

std::string_view status_of(const model::TestResult& result) {
  if (!result.failure) return result.missed.empty() ? "ok" : "missed";
  return result.failure->kind == model::TestFailure::Kind::unsupported ? "unsupported" : "failed";
}

}  // namespace

std::string test_json(const model::TestResult& result) {
  const auto& latency = result.latency;
  const auto if_measured = [&](const auto& value) { return result.measured ? Json(value) : Json(); };
  Object object(24);
  object("test", result.test)("status", status_of(result));
  object("failure", result.failure ? test_failure_json(*result.failure) : Json());
  object("missed", result.missed)("started", rfc3339(result.started));
  object("duration_ns", if_measured(result.elapsed.count()));
  object("message_bytes", result.message_bytes)("streams", result.streams);
  object("path_mtu_bytes", or_null(result.path_mtu));
  object("bytes_per_second", or_null(result.bytes_per_second));
  object("sent_bytes_per_second", or_null(result.sent_bytes_per_second));
  object("messages_per_second", or_null(result.messages_per_second));
  object("line_rate_share", or_null(result.line_rate_share));
  object("latency_kind", !latency ? Json() : Json(latency->round_trip ? "round-trip" : "half-round-trip"));
  object("latency_ns", latency ? test_latency_json(*latency) : Json());
  object("histogram", latency ? array_of(latency->histogram, latency_bin_json) : Json());
  object("intervals", array_of(result.intervals, test_interval_json));
  object("lost_messages", or_null(result.lost_messages));
  object("corrupt_messages",
         result.verified ? Json(result.client.corrupt_messages + result.server.corrupt_messages) : Json());
  object("client", test_end_json(result.client))("server", test_end_json(result.server));
  return dump(object("notes", result.notes).done());
}

void write_bench_json(std::span<const model::TestResult> results, const Sink& sink) {
  write_with_list(Object(1)("schema", kSchema).done(), "results", results, sink,
                  [&](const model::TestResult& result) { sink(test_json(result)); });
  sink("\n");
}

}  // namespace fabscope::report
