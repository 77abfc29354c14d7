// What the captures hold, and what they cannot show.
#include <fmt/core.h>

#include "base/text/units.h"
#include "rules/capture/rules.h"
#include "rules/capture/tap_limits.h"

namespace fabscope::rules {
namespace {

using model::Capture;
using model::Coverage;
using model::Flow;

void add_counts(const Capture& capture, Coverage& coverage) {
  const model::CaptureStats& stats = capture.stats;
  auto& examined = coverage.examined;
  examined["files"] += capture.files.size();
  examined["packets"] += stats.packets;
  examined["rdma_packets"] += stats.rdma;
  examined["pause_frames"] += stats.pause_frames;
  examined["other_packets"] += stats.packets - stats.rdma - stats.pause_frames;
  examined["cut_packets"] += stats.cut;
  examined["malformed_packets"] += stats.malformed.count;
  examined["unknown_opcode_packets"] += stats.unknown_opcode.count;
  examined["flows"] += capture.flows.size();
  std::uint64_t& checked = examined["icrc_checked_packets"];
  for (const model::Path& path : capture.paths) checked += path.icrc.checked();
}

std::string unread_packets(const model::CaptureStats& stats) {
  std::string text;
  const auto add = [&](std::uint64_t count, std::string_view what) {
    if (count > 0) text += fmt::format("{}{} {}", text.empty() ? "" : ", ", grouped(count), what);
  };
  add(stats.cut, "cut inside their headers");
  add(stats.malformed.count, fmt::format("malformed (first: frame {})", stats.malformed.first.frame));
  add(stats.unknown_opcode.count,
      fmt::format("of an unknown opcode (first: frame {})", stats.unknown_opcode.first.frame));
  return text;
}

void add_doubts(const Capture& capture, Coverage& coverage) {
  const model::CaptureStats& stats = capture.stats;
  const auto doubt = [&](const std::string& text) { coverage.doubts.push_back(capture.name() + ' ' + text); };
  if (stats.packets == 0) {
    doubt("holds no packets");
  } else if (stats.rdma == 0) {
    std::string held = capture.other_traffic();
    if (stats.pause_frames > 0)
      held += (held.empty() ? "" : ", ") + counted(stats.pause_frames, "pause frame");
    doubt(fmt::format("holds no InfiniBand or RoCE packets, only {}", held));
  } else if (2 * stats.rdma_unread > stats.rdma) {
    doubt("holds mostly RDMA packets that cannot be read: " + unread_packets(stats));
  } else if (stats.cut_answers > 0) {
    doubt("has a snap length too short to tell an ACK from a NAK; capture with -s 128");
  } else if (2 * stats.cut_management > stats.rdma) {
    doubt("holds mostly management packets that the snap length has cut; capture with -s 200");
  }
}

void add_skipped(const Capture& capture, const std::string& prefix, Coverage& coverage) {
  const model::CaptureStats& stats = capture.stats;
  const auto skip = [&](const char* check, const std::string& reason) {
    coverage.skipped.push_back({check, prefix + reason});
  };
  if (stats.rdma == 0) return;

  std::uint64_t checked = 0;
  std::uint64_t unfilled = 0;
  for (const model::Path& path : capture.paths) {
    checked += path.icrc.checked();
    if (path.checksums_unfilled) unfilled += path.packets;
  }
  if (const std::uint64_t unchecked = stats.rdma - checked; unchecked > stats.rdma_unread) {
    skip("corruption", fmt::format("{} of {} {}", grouped(unchecked), counted(stats.rdma, "RDMA packet"),
                                   unfilled > 0 ? "have no ICRC, or one that the sender never filled in"
                                                : "have no ICRC in the capture"));
  }

  std::uint64_t without_replies = 0;
  std::uint64_t without_requests = 0;
  std::uint64_t datagrams = 0;
  for (const Flow& flow : capture.flows) {
    if (flow.request_packets == 0) ++without_requests;
    if (flow.is_reliable() && flow.messages > 0 && !flow.replies_seen()) ++without_replies;
    if (flow.transport == model::Transport::ud && flow.protocol == model::Protocol::unknown) ++datagrams;
  }
  if (without_replies > 0)
    skip("replies", fmt::format("no reply was seen in {}, so NAKs and refusals would not show",
                                counted(without_replies, "flow")));
  if (without_requests > 0)
    skip("requests", fmt::format("only replies were seen in {}, so retransmissions would not show",
                                 counted(without_requests, "flow")));
  if (datagrams > 0)
    skip("datagram-loss",
         fmt::format("plain UD, in {}, leaves no trace of a lost packet", counted(datagrams, "flow")));
  if (stats.cut_management > 0)
    skip("connection-setup",
         fmt::format("the snap length cut {}", counted(stats.cut_management, "management packet")));
  if (stats.rdma_unread > 0) skip("unreadable-packets", unread_packets(stats));
}

}  // namespace

void note_capture_coverage(std::span<const Capture> captures, Coverage& coverage) {
  for (const Capture& capture : captures) {
    add_counts(capture, coverage);
    add_doubts(capture, coverage);
    add_skipped(capture, captures.size() > 1 ? capture.name() + ": " : "", coverage);
  }
  note_tap_limits(captures, coverage);
}

}  // namespace fabscope::rules
