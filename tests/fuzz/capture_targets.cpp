#include "fuzz/capture_targets.h"

#include <stdexcept>

#include "capture/select/selector.h"
#include "capture/sniffer/frames.h"
#include "capture/sniffer/mstflint.h"
#include "fuzz/promise.h"
#include "packets/dissect/dissect.h"
#include "packets/file/erf_record.h"

namespace fabscope::fuzz {

void erf_record(Bytes input) {
  const auto first = packets::unwrap_erf(up_to(input, packets::ErfHeader::kMostData));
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

  capture::Selector selector({.triggers = {.nak = true, .rnr = true, .resend = true}, .headers_only = true});
  std::ignore = selector.judge(record);  // so that the next is a resend
  const capture::Selector::Verdict verdict = selector.judge(record);
  promise(verdict.keep && verdict.length <= record.data.size(), "the headers lie within the packet");
  if (verdict.trigger) promise(!selector.describe_trigger().empty(), "what fired can be described");

  record.data = record.data.first(verdict.length);
  packets::Packet kept;
  packets::dissect(record, 1, kept);
  promise(kept.payload.empty() || !kept.has_transport() || kept.opcode->service == wire::Service::ud,
          "no payload of a connection is kept");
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
