#include "bench/protocol/statistics.h"

#include "bench/session/machine.h"

namespace fabscope::bench {
namespace {

using model::Traffic;
using Counts = wire::qperf::Statistics::Counts;

Counts to_counts(const Traffic& tally) { return {tally.bytes, tally.messages, tally.errors}; }

double per_second(std::uint64_t amount, Duration time) {
  return time > 0s ? static_cast<double>(amount) / in_seconds(time) : 0;
}

/// Over the same time as the whole, so that they add up to it.
std::vector<double> rates_by_stream(const model::TestResult& result) {
  std::vector<double> rates(result.streams);
  for (const auto& [sender, receiver] :
       {std::pair(&result.client, &result.server), {&result.server, &result.client}}) {
    if (receiver->received.messages == 0) continue;
    if (receiver->received_by_stream.size() != rates.size()) return {};
    const Duration time = std::max(sender->sent.time, receiver->received.time);
    for (std::size_t stream = 0; stream < rates.size(); ++stream)
      rates[stream] += per_second(receiver->received_by_stream[stream].bytes, time);
  }
  return rates;
}

}  // namespace

wire::qperf::Statistics to_statistics(const model::TestEnd& end) {
  // qperf divides by whatever rate it is told, so it can have microseconds in place of its own 10 ms.
  wire::qperf::Statistics statistics{.processors = end.processors,
                                     .ticks_per_second = 1'000'000,
                                     .max_completions = end.max_completions,
                                     .sent = to_counts(end.sent),
                                     .received = to_counts(end.received)};
  for (std::size_t index = 0; index < kCpuClasses.size(); ++index)
    statistics.end[index] = static_cast<std::uint64_t>(end.cpu.*kCpuClasses[index] / 1us);
  return statistics;
}

bool read_statistics(const wire::qperf::Statistics& statistics, model::TestEnd& end) {
  constexpr double kMaxSeconds = 1e9;
  if (statistics.ticks_per_second == 0) return false;
  for (std::size_t index = 0; index < kCpuClasses.size(); ++index) {
    const std::uint64_t ticks =
        std::max(statistics.end[index], statistics.start[index]) - statistics.start[index];
    const double seconds = static_cast<double>(ticks) / statistics.ticks_per_second;
    if (seconds > kMaxSeconds) return false;
    end.cpu.*kCpuClasses[index] = std::chrono::round<Duration>(std::chrono::duration<double>(seconds));
  }
  const auto to_tally = [&](const Counts& counts) {
    return Traffic{counts.bytes, counts.messages, counts.errors, counts.messages > 0 ? end.cpu.real : 0s};
  };
  end.processors = statistics.processors;
  end.max_completions = statistics.max_completions;
  end.sent = to_tally(statistics.sent);
  end.received = to_tally(statistics.received);
  return true;
}

void merge_intervals(std::vector<model::TestInterval>& into, const std::vector<model::TestInterval>& other) {
  const auto is_empty = [](const model::TestInterval& interval) { return interval.bytes == 0; };
  if (std::ranges::all_of(other, is_empty)) return;
  if (std::ranges::all_of(into, is_empty)) into.clear();
  for (std::size_t index = 0; index < other.size(); ++index) {
    if (index == into.size()) {
      into.push_back(other[index]);
    } else {
      into[index].bytes += other[index].bytes;
      into[index].length = std::max(into[index].length, other[index].length);
    }
  }
}

void add_figures(const Test& test, model::TestResult& result, Duration warm_up) {
  model::TestEnd& client = result.client;
  model::TestEnd& server = result.server;
  if (test.is_atomic()) server.received = std::exchange(client.received, {});
  if (test.operation == Operation::read) server.sent = client.received;

  double bytes = 0;
  double sent_bytes = 0;
  double messages = 0;
  for (const auto& [sent, received] :
       {std::pair(client.sent, server.received), {server.sent, client.received}}) {
    // The longer, so that neither buffers at the sender nor a late start at the receiver flatter the link.
    const Duration time = std::max(sent.time, received.time);
    result.elapsed = std::max(result.elapsed, time);
    bytes += per_second(received.bytes, time);
    messages += per_second(received.messages, time);
    sent_bytes += per_second(sent.bytes, sent.time);
  }
  result.messages_per_second =
      test.shape == Shape::latency
          ? per_second(result.latency ? result.latency->samples : 0, client.received.time - warm_up)
          : messages;
  if (test.is_lossy() && !server.version.empty())
    result.lost_messages =
        std::max(result.sent_messages(), result.received_messages()) - result.received_messages();
  if (!test.is_bandwidth()) return;

  result.bytes_per_second = bytes;
  result.sent_bytes_per_second = sent_bytes;
  result.stream_bytes_per_second = rates_by_stream(result);
  if (!client.line_bits_per_second) return;
  const std::uint64_t line =
      std::min(*client.line_bits_per_second, server.line_bits_per_second.value_or(UINT64_MAX));
  if (line > 0)
    result.line_rate_share = bytes * 8 / static_cast<double>(line) / (test.shape == Shape::both_ways ? 2 : 1);
}

}  // namespace fabscope::bench
