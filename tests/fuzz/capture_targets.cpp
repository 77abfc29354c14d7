#include "fuzz/capture_targets.h"

#include <algorithm>
#include <stdexcept>

#include "capture/select/selector.h"
#include "capture/sniffer/frames.h"
#include "capture/sniffer/mstflint.h"
#include "fuzz/promise.h"
#include "packets/dissect/dissect.h"
#include "packets/dissect/ipoib.h"
#include "packets/file/erf_record.h"

namespace fabscope::fuzz {
namespace {

/// The packets of a record that a capture is meant to keep, and the others.
std::pair<std::size_t, std::size_t> count_rdma_and_other(const packets::Record& record) {
  using packets::Content;
  std::pair<std::size_t, std::size_t> counts;
  packets::Packet packet;
  packets::IwarpConnections iwarp;
  packets::dissect_each(record, 1, packet, [&] {
    constexpr std::array kRdma{Content::rdma, Content::pause, Content::iwarp, Content::other_infiniband};
    if (std::ranges::count(kRdma, iwarp.refine(packet)) > 0 && !packets::is_ipoib_datagram(packet)) {
      ++counts.first;
    } else if (packet.is_sample() || packet.status == packets::Status::ok) {
      ++counts.second;
    }
  });
  return counts;
}

void check_traffic_filter(packets::Record record) {
  capture::Selector selector({});
  const capture::Selector::Verdict verdict = selector.judge(record);
  const std::size_t rdma = count_rdma_and_other(record).first;
  if (record.data.size() <= packets::HeaderFinder::kLongest)
    promise(verdict.keep == (rdma > 0), "a record is kept just if it holds RDMA");
  if (!verdict.keep) return;
  record.data = verdict.data;
  promise(count_rdma_and_other(record) == std::pair(rdma, std::size_t{0}),
          "all RDMA is kept, and nothing else");
}

}  // namespace

void erf_record(Bytes input) {
  const auto first = packets::unwrap_erf(up_to(input, packets::ErfHeader::kMaxData));
  if (!first) return;
  const packets::Record& packet = first->packet;
  promise(packet.data.size() <= packet.length, "no more is captured than was on the wire");

  const packets::ErfHeader header(packet, first->lost_before);
  std::vector<std::uint8_t> record(header.bytes().begin(), header.bytes().end());
  record.insert(record.end(), packet.data.begin(), packet.data.end());
  const auto second = packets::unwrap_erf(record);
  // The very last nanosecond of ERF's range rounds up to a second that it cannot hold.
  const bool time_fits = packet.time <= time_from(UINT32_MAX, 999'999'999);
  promise(second && (second->packet.time == packet.time || !time_fits) &&
              second->packet.length == packet.length && second->packet.link_type == packet.link_type &&
              second->packet.interface == packet.interface && second->lost_before == first->lost_before &&
              std::ranges::equal(second->packet.data, packet.data),
          "a packet comes out of ERF as it went in");
}

void sniffed_packet(Bytes input) {
  if (input.empty()) return;
  constexpr std::array kLinkTypes{wire::link_type::kEthernet, wire::link_type::kInfiniband,
                                  wire::link_type::kLinuxCooked2, wire::link_type::kRawIp};
  const Bytes data = input.subspan(1);
  packets::Record record{
      {}, data, static_cast<std::uint32_t>(data.size()), kLinkTypes.at(input[0] % kLinkTypes.size())};
  capture::decapsulate(record);
  const auto passes = [&](capture::Direction way) {
    return capture::DirectionFilter{way, 4, 1}.passes(record);
  };
  promise(passes(capture::Direction::sent) || passes(capture::Direction::received), "it went some way");

  check_traffic_filter(record);

  capture::Selector selector({.triggers = {.nak = true, .rnr = true, .retransmission = true},
                              .headers_only = true,
                              .all_traffic = true});
  std::ignore = selector.judge(record);  // so that the next is a resend
  const capture::Selector::Verdict verdict = selector.judge(record);
  promise(verdict.keep && verdict.data.size() <= record.data.size(), "the headers lie within the packet");
  if (verdict.trigger) promise(!selector.describe_trigger().empty(), "what fired can be described");

  record.data = verdict.data;
  packets::Packet kept;
  packets::dissect_each(record, 1, kept, [&] {
    const bool is_blank = kept.is_sample() && std::ranges::count(kept.payload, 0) == std::ssize(kept.payload);
    promise(kept.payload.empty() || is_blank || !kept.has_transport() ||
                kept.opcode->service == wire::Service::ud,
            "no payload of a connection is kept");
  });
}

void trigger(Bytes input) {
  capture::Triggers triggers;
  const bool understood = triggers.add(as_text(input)).has_value();
  promise(understood == triggers.any(), "a text adds a trigger, or is refused whole");
}

void mstflint_version(Bytes input) {
  const auto version = capture::mstflint_version(as_text(input));
  promise(!version || as_text(input).find(std::to_string(version->major) + '.') != std::string_view::npos,
          "the version is in the text");
}

}  // namespace fabscope::fuzz
