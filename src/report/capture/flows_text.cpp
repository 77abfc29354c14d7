#include <fmt/format.h>

#include "base/text/text.h"
#include "base/text/units.h"
#include "report/table.h"
#include "report/text.h"

namespace fabscope::report {
namespace {

using model::Flow;

std::string end_of(Address address, std::optional<std::uint32_t> qp) {
  return qp ? fmt::format("{} {:#08x}", address.text(), *qp) : address.text() + " ?";
}

/// What few flows have, so that a healthy one takes little room.
std::string notes_on(const Flow& flow) {
  const model::SequenceStats& stats = flow.sequence;
  std::vector<std::string> notes;
  const auto note = [&](std::uint64_t count, std::string_view noun) {
    if (count > 0) notes.push_back(counted(count, noun));
  };
  const auto process = [](const model::UcxEnd& end) {
    return end.host ? fmt::format("{}:{}", printable(*end.host), end.pid.value_or(0)) : "?";
  };

  if (flow.ucx_src.host || flow.ucx_dst.host)
    notes.push_back(process(flow.ucx_src) + " > " + process(flow.ucx_dst));
  if (stats.stall) notes.push_back(fmt::format("stuck on PSN {}", stats.stall->psn));
  if (flow.remote_error) notes.push_back(fmt::format("NAK: {}", name_of(flow.remote_error->code)));
  note(stats.duplicates.count + stats.duplicate_replies.count, "duplicate");
  if (const std::uint64_t late = stats.reordered.count + stats.reordered_replies.count; late > 0)
    notes.push_back(grouped(late) + " reordered");
  note(flow.bad_icrc().value_or(0), "bad ICRC");
  note(flow.ecn_marks.count, "ECN mark");
  note(flow.cnps.count, "CNP");
  if (stats.missed_by_capture) notes.push_back(grouped(stats.missed_by_capture.count) + " not captured");
  if (stats.unexplained_gaps) notes.push_back(grouped(stats.unexplained_gaps.count) + " missing");
  if (flow.request_packets == 0) notes.emplace_back("replies only");
  return fmt::format("{}", fmt::join(notes, ", "));
}

std::vector<std::string> row_of(const Flow& flow) {
  const auto or_dash = [](bool known, auto text) { return known ? text() : std::string("-"); };
  const auto count = [&](std::uint64_t number) {
    return or_dash(flow.is_reliable(), [&] { return grouped(number); });
  };
  const model::Latency latency = flow.ack_latency.value_or(model::Latency());
  const auto goodput = flow.goodput();
  std::string type(flow.transport == model::Transport::unknown ? "?" : name_of(flow.transport));
  if (flow.protocol != model::Protocol::unknown) type += fmt::format("/{}", name_of(flow.protocol));
  return {
      end_of(flow.src, flow.src_qp),
      end_of(flow.dst, flow.dest_qp),
      type,
      grouped(flow.packets()),
      grouped(flow.messages),
      readable_bytes(static_cast<double>(flow.goodput_bytes)),
      goodput ? readable_bytes(*goodput) + "/s" : "-",
      count(flow.sequence.retransmitted),
      count(flow.sequence_naks.count),
      count(flow.rnr_naks.count),
      count(flow.sequence.timeouts.count),
      or_dash(flow.sequence.time_lost() > 0ns, [&] { return readable(flow.sequence.time_lost()); }),
      or_dash(latency.samples > 0, [&] { return readable(latency.p50); }),
      or_dash(latency.samples > 0, [&] { return readable(latency.p99); }),
      flow.udp_src_port ? std::to_string(*flow.udp_src_port) : "-",
      flow.dscp ? std::to_string(*flow.dscp) : "-",
      notes_on(flow),
  };
}

std::string capture_stats_line(const model::Capture& capture) {
  const model::CaptureStats& stats = capture.stats;
  std::string text =
      fmt::format("{}: {} over {}, {} of them RDMA in {}", capture.name(), counted(stats.packets, "packet"),
                  readable(elapsed(capture.first_seen, capture.last_seen)), grouped(stats.rdma),
                  counted(capture.flows.size(), "flow"));
  const auto add = [&](std::uint64_t count, std::string_view what) {
    if (count > 0) text += fmt::format("; {} {}", grouped(count), what);
  };
  add(stats.cut, "cut inside their headers");
  add(stats.malformed.count, "malformed");
  add(stats.unknown_opcode.count, "of an unknown opcode");
  add(stats.copies, "seen twice and counted once");
  add(stats.dropped.value_or(0), "dropped by the capture");
  add(stats.pause_frames, "pause");
  if (!stats.other.empty()) text += "; passed over " + capture.other_traffic();
  return text;
}

}  // namespace

std::string flows_text(const model::Capture& capture, const Style& style) {
  const std::string stats = style.paragraph("", capture_stats_line(capture));
  if (capture.flows.empty()) return stats;

  Table table({{"FROM QP", false},
               {"TO QP", false},
               {"TYPE", false},
               {"PACKETS"},
               {"MESSAGES"},
               {"DATA"},
               {"GOODPUT"},
               {"RETRANS"},
               {"NAKS"},
               {"RNRS"},
               {"TIMEOUTS"},
               {"TIME LOST"},
               {"ACK P50"},
               {"ACK P99"},
               {"SPORT"},
               {"DSCP"},
               {"NOTES", false}});
  for (const Flow& flow : capture.flows) table.add_row(row_of(flow));
  return stats + '\n' + table.text(style);
}

}  // namespace fabscope::report
