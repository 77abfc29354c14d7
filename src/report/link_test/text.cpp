#include <fmt/format.h>

#include <cmath>
#include <set>

#include "base/text/text.h"
#include "base/text/units.h"
#include "report/link_test/link_test.h"
#include "report/table.h"

namespace fabscope::report {
namespace {

using model::TestEnd;
using model::TestFailure;
using model::TestLatency;
using model::TestResult;

constexpr std::size_t kLongestBar = 40;

std::string message_size_text(std::uint64_t bytes) {
  for (const auto& [shift, unit] : {std::pair(30, "GiB"), {20, "MiB"}, {10, "KiB"}}) {
    if (bytes > 0 && bytes >> shift << shift == bytes) return fmt::format("{} {}", bytes >> shift, unit);
  }
  return grouped(bytes) + " B";
}

std::string bytes_rate_text(double bytes_per_second) { return readable_bytes(bytes_per_second) + "/s"; }

std::string bits_rate_text(double bytes_per_second) {
  std::string text = readable_bytes(bytes_per_second * 8);
  text.back() = 'b';
  return text + "/s";
}

std::string message_rate_text(double per_second) {
  return per_second < 100 ? three_digits(per_second)
                          : grouped(static_cast<std::uint64_t>(std::min(std::round(per_second), 1e18)));
}

std::string labelled(const Style& style, std::string_view label, std::string_view text) {
  return style.paragraph(fmt::format("  {:<11}", label), text);
}

std::string bar_of(double value, double most) {
  const double length = most > 0 ? std::ceil(value / most * kLongestBar) : 0;
  return length > 0 ? "  " + std::string(static_cast<std::size_t>(length), '#') : "";
}

/// Neighbouring bins are joined until there are few enough, and a long thin tail becomes one row.
std::string histogram_text(const TestLatency& latency) {
  constexpr double kMaxRows = 12;
  const double first = static_cast<double>(std::max<std::int64_t>(latency.histogram.front().from.count(), 1));
  const double octaves = std::log2(std::max(static_cast<double>(latency.p999.count()) / first, 1.0));
  const double growth = std::exp2(octaves / kMaxRows);
  std::vector<model::LatencyBin> rows;
  for (const model::LatencyBin& bin : latency.histogram) {
    const bool joins = !rows.empty() && (rows.back().from > latency.p999 ||
                                         (bin.from <= latency.p999 && bin.from < rows.back().from * growth));
    if (!joins) rows.push_back({bin.from});
    rows.back().to = bin.to;
    rows.back().samples += bin.samples;
  }
  const auto most = static_cast<double>(std::ranges::max(rows, {}, &model::LatencyBin::samples).samples);
  std::string out;
  for (const model::LatencyBin& row : rows) {
    out +=
        fmt::format("  {:<11}{:>7} - {:>7} {:>11}{}\n", out.empty() ? "histogram" : "", readable(row.from),
                    readable(row.to), grouped(row.samples), bar_of(static_cast<double>(row.samples), most));
  }
  return out;
}

std::string intervals_text(const std::vector<model::TestInterval>& intervals) {
  const auto rate_of = [](const model::TestInterval& interval) {
    return static_cast<double>(interval.bytes) / in_seconds(std::max(interval.length, 1ns));
  };
  const double most = rate_of(std::ranges::max(intervals, {}, rate_of));
  std::string out;
  for (const model::TestInterval& interval : intervals) {
    out += fmt::format("  {:<11}{:>5.2f} - {:>5.2f} s {:>11}{}\n", out.empty() ? "intervals" : "",
                       in_seconds(interval.start), in_seconds(interval.start + interval.length),
                       bytes_rate_text(rate_of(interval)), bar_of(rate_of(interval), most));
  }
  return out;
}

std::string loss_text(const TestResult& result, std::uint64_t lost) {
  if (lost == 0) return "none";
  return fmt::format("{} of {} ({})", grouped(lost), grouped(result.sent_messages()),
                     percent(share(lost, result.sent_messages())));
}

std::string streams_text(const TestResult& result, const Style& style) {
  if (result.stream_bytes_per_second.size() < 2) return "";
  std::vector<std::string> rates(result.stream_bytes_per_second.size());
  std::ranges::transform(result.stream_bytes_per_second, rates.begin(), bytes_rate_text);
  return labelled(style, "streams", fmt::format("{}", fmt::join(rates, ", ")));
}

std::string figures_text(const TestResult& result, const Style& style) {
  std::string out;
  if (result.bytes_per_second) {
    std::string text = bandwidth_text(*result.bytes_per_second);
    if (result.line_rate_share) text += ", " + percent(*result.line_rate_share) + " of line rate";
    if (result.sent_bytes_per_second > *result.bytes_per_second * 1.1)
      text += "; sent at " + bytes_rate_text(result.sent_bytes_per_second.value_or(0));
    out += labelled(style, "bandwidth", text);
  }
  out += streams_text(result, style);
  if (const auto& latency = result.latency) {
    out +=
        labelled(style, "latency",
                 fmt::format("median {}, mean {} ({}, {})", readable(latency->p50), readable(latency->mean),
                             latency->round_trip ? "round trip" : "half a round trip",
                             counted(latency->samples, "sample")));
    out += labelled(style, "",
                    fmt::format("min {}, p90 {}, p99 {}, p99.9 {}, max {}", readable(latency->min),
                                readable(latency->p90), readable(latency->p99), readable(latency->p999),
                                readable(latency->max)));
    out += histogram_text(*latency);
  }
  if (result.intervals.size() > 1) out += intervals_text(result.intervals);
  const std::string rate = message_rate_text(result.messages_per_second.value_or(0));
  out +=
      labelled(style, "messages",
               (result.latency ? rate + " round trips a second"
                               : fmt::format("{} a second; {} in {}", rate,
                                             grouped(result.received_messages()), readable(result.elapsed))) +
                   (result.verified && !result.failure ? ", all verified" : ""));
  if (result.lost_messages) out += labelled(style, "lost", loss_text(result, *result.lost_messages));
  if (const std::uint64_t errors = result.client.sent.errors + result.server.sent.errors; errors > 0)
    out += labelled(style, "errors",
                    counted(errors, "send") + " refused by a packet filter, ICMP or a full queue");
  const auto busy = [](const TestEnd& end) {
    return fmt::format("{:.2f} of {}", in_seconds(end.cpu.busy()) / in_seconds(std::max(end.cpu.real, 1ns)),
                       end.processors);
  };
  if (result.elapsed >= kShortestCpuSample)
    out += labelled(
        style, "processors",
        fmt::format("{} busy on the client, {} on the server", busy(result.client), busy(result.server)));
  return out;
}

/// "1", or "1 (threads elsewhere)"
std::string placement_text(const model::TestPlacement& placement) {
  if (placement.has_threads && placement.has_buffers) return std::to_string(placement.node);
  const std::string_view one = placement.has_threads ? "buffers" : "threads";
  return fmt::format("{} ({} elsewhere)", placement.node,
                     placement.has_threads || placement.has_buffers ? one : "threads and buffers");
}

std::string memory_text(const TestResult& result, const Style& style) {
  if (!result.client.gpu && !result.server.gpu) return "";
  std::string out;
  for (const auto& [role, end] : {std::pair("client", &result.client), {"server", &result.server}}) {
    if (!end->gpu && !result.measured) continue;
    out += labelled(style, out.empty() ? "memory" : "",
                    fmt::format("{}: {}", role, end->gpu ? end->gpu->text() : "host"));
  }
  return out;
}

std::string ends_text(const TestResult& result, const Style& style) {
  const bool stock = result.measured && result.server.version.empty();
  const auto text_of = [](const TestEnd& end) {
    return end.text() + (end.placement ? ", NUMA node " + placement_text(*end.placement) : "");
  };
  return labelled(style, "client", text_of(result.client)) +
         labelled(style, "server", text_of(result.server) + (stock ? ", running stock qperf" : "")) +
         memory_text(result, style);
}

/// A line for each counter that means trouble and, if `all`, one for the rest of each end's.
std::string counters_text(const TestResult& result, const Style& style, std::string_view label, bool all) {
  std::string out;
  for (const auto& [role, end] : {std::pair("client", &result.client), {"server", &result.server}}) {
    std::vector<std::string> healthy;
    for (const model::CounterChange& counter : end->counters) {
      const std::string change = fmt::format("{} +{}", counter.name, grouped(counter.change));
      if (counter.meaning.empty()) {
        healthy.push_back(change);
      } else {
        out += labelled(style, out.empty() ? label : "",
                        fmt::format("{}: {}: {}", role, change, counter.meaning));
      }
    }
    if (all && !healthy.empty())
      out += labelled(style, out.empty() ? label : "", fmt::format("{}: {}", role, fmt::join(healthy, ", ")));
  }
  return out;
}

std::string verdict_of(const TestResult& result, const Style& style) {
  std::string out;
  const auto painted = [&](Style::Colour ink, std::string_view label, std::string_view text) {
    return labelled(style, label, text).replace(2, label.size(), style.paint(ink, label));
  };
  if (const auto& failure = result.failure) {
    const bool lacking = failure->kind == TestFailure::Kind::unsupported;
    out += painted(lacking ? Style::Colour::yellow : Style::Colour::red, lacking ? "not run" : "failed",
                   fmt::format("on the {}, {}: {}", failure->on_server ? "server" : "client", failure->step,
                               failure->cause));
    if (!failure->advice.empty()) out += labelled(style, "", failure->advice);
  }
  for (const std::string& miss : result.missed) out += painted(Style::Colour::red, "missed", miss);
  return out;
}

std::string title_of(const TestResult& result, const Style& style, bool with_size) {
  std::string title = style.paint(Style::Colour::bold, result.test);
  if (with_size && result.measured) title += ", " + message_size_text(result.message_bytes) + " messages";
  if (result.streams > 1 && result.measured) title += ", " + counted(result.streams, "stream");
  return title + '\n';
}

/// Each with the title of its column.
using TitledCells = std::vector<std::pair<std::string, std::string>>;

/// Adds the figures to `cells`.
TitledCells figure_cells(const TestResult& result, TitledCells cells) {
  if (result.bytes_per_second) {
    cells.emplace_back("BYTES", bytes_rate_text(*result.bytes_per_second));
    cells.emplace_back("BITS", bits_rate_text(*result.bytes_per_second));
  }
  if (result.line_rate_share) cells.emplace_back("OF LINE", percent(*result.line_rate_share));
  if (const auto& latency = result.latency) {
    for (const auto& [title, value] : {std::pair("MIN", latency->min),
                                       {"MEDIAN", latency->p50},
                                       {"MEAN", latency->mean},
                                       {"P99", latency->p99},
                                       {"P99.9", latency->p999},
                                       {"MAX", latency->max}})
      cells.emplace_back(title, readable(value));
  }
  cells.emplace_back("MESSAGES/S", message_rate_text(result.messages_per_second.value_or(0)));
  if (result.lost_messages)
    cells.emplace_back("LOST", percent(share(*result.lost_messages, result.sent_messages())));
  return cells;
}

/// "mlx5_0:1, cuda:0 by dmabuf, NUMA 0"
std::string rail_end_text(const TestEnd& end, std::string_view asked_for) {
  std::string text = end.port ? end.port->name() : std::string(asked_for);
  if (end.gpu) text += ", " + end.gpu->brief();
  if (end.gpu && end.gpu->distance == model::PciDistance::other_numa_node) text += " (far)";
  if (end.placement) text += ", NUMA " + placement_text(*end.placement);
  return printable(text);
}

/// The widest row gives the columns, and a row has a dash in those that it lacks.
std::string table_of_rows(const std::vector<TitledCells>& rows, const Style& style) {
  const TitledCells& widest = *std::ranges::max_element(rows, {}, &TitledCells::size);
  std::vector<Table::Column> columns;
  for (const auto& [title, cell] : widest) columns.push_back({title, title != "CLIENT" && title != "SERVER"});
  Table table(columns);
  for (const TitledCells& row : rows) {
    std::vector<std::string> cells;
    for (const Table::Column& column : columns) {
      const auto found = std::ranges::find(row, column.title, &TitledCells::value_type::first);
      cells.push_back(found == row.end() ? "-" : found->second);
    }
    table.add_row(std::move(cells));
  }
  return table.text(style);
}

TitledCells total_cells(const model::RailTotal& total) {
  TitledCells cells{{"CLIENT", "total"},
                    {"SERVER", total.failed > 0 ? fmt::format("{} failed", total.failed) : ""}};
  if (total.bytes_per_second) {
    cells.emplace_back("BYTES", bytes_rate_text(*total.bytes_per_second));
    cells.emplace_back("BITS", bits_rate_text(*total.bytes_per_second));
  }
  if (total.messages_per_second)
    cells.emplace_back("MESSAGES/S", message_rate_text(*total.messages_per_second));
  return cells;
}

}  // namespace

std::string bandwidth_text(double bytes_per_second) {
  return fmt::format("{} ({})", bytes_rate_text(bytes_per_second), bits_rate_text(bytes_per_second));
}

std::string test_text(const TestResult& result, const Style& style) {
  std::string out = title_of(result, style, true) + verdict_of(result, style);
  if (result.measured) out += figures_text(result, style);
  for (const auto& [role, end] : {std::pair("client", &result.client), {"server", &result.server}}) {
    if (const auto& summary = end->summary) {
      out += labelled(
          style, role,
          fmt::format("{}; {}; {}; {}", summary->node, summary->cpu, summary->os,
                      end->version.empty() ? "qperf " + summary->qperf : "fabscope " + end->version));
    }
  }
  if (!result.server.summary && !result.server.address.empty()) out += ends_text(result, style);
  out += counters_text(result, style, "counters", true);
  for (const std::string& note : result.notes) out += labelled(style, "note", note);
  return out;
}

std::string sweep_text(std::span<const TestResult> results, const Style& style) {
  std::optional<Table> table;
  std::size_t width = 0;
  std::string remarks;
  std::set<std::string> notes;
  for (const TestResult& result : results) {
    const std::string remark = verdict_of(result, style) + counters_text(result, style, "counters", false);
    if (!remark.empty()) remarks += "at " + message_size_text(result.message_bytes) + '\n' + remark;
    notes.insert(result.notes.begin(), result.notes.end());
    if (!result.measured) continue;
    std::vector<Table::Column> columns;
    std::vector<std::string> row;
    for (auto& [title, cell] : figure_cells(result, {{"SIZE", message_size_text(result.message_bytes)}})) {
      columns.push_back({std::move(title)});
      row.push_back(std::move(cell));
    }
    if (!table) width = row.size(), table.emplace(std::move(columns));
    if (row.size() == width) table->add_row(std::move(row));
  }
  const TestResult& first = results.front();
  std::string out = title_of(first, style, false);
  if (first.latency)
    out.insert(out.size() - 1, first.latency->round_trip ? ", round trips" : ", half round trips");
  if (!first.server.address.empty()) out += ends_text(first, style);
  for (const std::string& note : notes) out += labelled(style, "note", note);
  return out + (table ? table->text(style) : "") + remarks;
}

std::string rails_text(std::span<const TestResult> results, const Style& style) {
  std::vector<TitledCells> rows;
  std::string remarks;
  for (const TestResult& result : results) {
    const TitledCells ends{{"CLIENT", rail_end_text(result.client, result.rail)},
                           {"SERVER", rail_end_text(result.server, "-")}};
    rows.push_back(result.measured ? figure_cells(result, ends) : ends);
    std::string remark = verdict_of(result, style) + streams_text(result, style) +
                         counters_text(result, style, "counters", false);
    for (const std::string& note : result.notes) remark += labelled(style, "note", note);
    if (!remark.empty()) remarks += "on " + printable(result.rail) + '\n' + remark;
  }
  rows.push_back(total_cells(model::RailTotal(results)));
  const auto measured = std::ranges::find_if(results, &TestResult::measured);
  const TestResult& shown = measured == results.end() ? results.front() : *measured;
  std::string title = title_of(shown, style, true);
  title.insert(title.size() - 1,
               fmt::format(", {} to {}", counted(results.size(), "rail"), printable(shown.server.host)));
  return title + table_of_rows(rows, style) + remarks;
}

}  // namespace fabscope::report
