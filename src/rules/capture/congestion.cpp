// ECN marks, and the notifications that answer them.
#include <span>

#include "rules/capture/rules.h"

namespace fabscope::rules {
namespace {

constexpr std::uint64_t kEnoughToJudge = 10;
constexpr std::uint64_t kMoreThanABurst = 1000;
constexpr std::uint64_t kPacketsPerBurstMark = 100;
/// Adapters acknowledge many packets at once.
constexpr std::uint64_t kRequestsPerReply = 16;

void find_congestion(const Capture& capture, const Thresholds& thresholds, PacketSymptoms& symptoms) {
  const std::size_t first = symptoms.size();
  for (const Flow& flow : capture.flows) {
    if (!flow.ecn_marks && !flow.cnps) continue;
    // Each CNP answers marks, so the two count the same congestion.
    model::Tally signals = flow.ecn_marks;
    signals.add(flow.cnps);
    signals.count = std::max(flow.ecn_marks.count, flow.cnps.count);
    PacketSymptom& symptom = add_symptom(symptoms, Kind::congestion, capture, flow, signals);
    symptom.blame = Blame::receiver;
    symptom.severity = Severity::info;
    symptom.text = fmt::format("{} and {} in {}", counted(flow.ecn_marks.count, "congestion mark"),
                               counted(flow.cnps.count, "CNP"), counted(flow.packets(), "packet"));
    symptom.values = {
        {"ecn_marks", flow.ecn_marks.count}, {"cnps", flow.cnps.count}, {"packets", flow.packets()}};
  }

  const auto ours = std::span(symptoms).subspan(first);
  if (ours.empty()) return;

  // Many flows that each get a few marks can add up to a congested receiver.
  std::map<std::pair<Address, Address>, std::uint64_t> sent;
  std::map<Address, std::uint64_t> received;
  for (const model::Path& path : capture.paths) {
    sent[{path.src, path.dst}] = path.packets;
    received[path.dst] += path.packets;
  }
  const auto is_heavy = [&](const PacketSymptom& symptom) {
    const Flow& flow = *symptom.flow;
    if (flow.request_packets > 0) {
      // A tap beside the sender sees no marks. If it sees every packet, it can tell which could have drawn a
      // CNP.
      const bool by_cnps =
          flow.cnps.count > flow.ecn_marks.count && flow.tap_miss_share < kNoticeableMissShare;
      // The data are the requests, or a read's responses. ACKs and CNPs must not thin the share out.
      const std::uint64_t packets = by_cnps ? flow.request_packets - flow.requests_between_cnps
                                            : std::max(flow.request_packets, flow.reply_packets);
      return share(symptom.events.count, packets) >= thresholds.marked_share;
    }
    // CNPs that no flow claims are set against all that the host sent, or failing that against its replies.
    const std::uint64_t requests = sent[{flow.src, flow.dst}];
    return share(symptom.events.count, requests > 0 ? requests : flow.reply_packets * kRequestsPerReply) >=
           thresholds.marked_share;
  };
  std::map<Address, std::uint64_t> heavy_signals;
  for (const PacketSymptom& symptom : ours) {
    if (is_heavy(symptom)) heavy_signals[symptom.to] += symptom.events.count;
  }
  for (PacketSymptom& symptom : ours) {
    const std::uint64_t signals = heavy_signals[symptom.to];
    // One short burst marks all of a short flow.
    const bool is_burst = signals < kMoreThanABurst && signals * kPacketsPerBurstMark < received[symptom.to];
    if (is_heavy(symptom) && signals >= kEnoughToJudge && !is_burst) symptom.severity = Severity::warning;
  }
}

Wording word_congestion(const Group& group) {
  const PacketSymptom& lead = group.lead();
  if (lead.cause == kPausesCause) {
    return {fmt::format("{} sent {}", group.to(), counted(group.events(), "pause frame")),
            "Nothing, unless the job is slow: short pauses are how a lossless network avoids drops."};
  }
  if (lead.severity == Severity::info) {
    return {fmt::format("Light congestion from {} to {}", group.from(), group.to()),
            "Nothing, unless the job is slow: DCQCN marks packets whenever a link is well used."};
  }
  const bool marks_ignored = group.total([](const PacketSymptom& symptom) {
    return symptom.flow->cnps.count;
  }) == 0 && lead.flow->replies_seen();
  const std::string host = group.names->host(group.host);
  return {fmt::format("The way from {} to {} is congested", group.from(), group.to()),
          fmt::format(
              "Find the switch port that marks these packets. If it is the port of {0}, more is sent to it "
              "than its link "
              "takes; if it is an uplink, check how flows are spread over the uplinks.{1}",
              host,
              marks_ignored
                  ? fmt::format(" No CNP answers the marks: check that congestion control is on at {}.", host)
                  : "")};
}

}  // namespace

const Rule kCongestion{Kind::congestion, find_congestion, word_congestion};

}  // namespace fabscope::rules
