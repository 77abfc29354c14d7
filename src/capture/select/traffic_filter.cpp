#include "capture/select/traffic_filter.h"

#include <algorithm>

#include "packets/dissect/dissect.h"
#include "packets/dissect/ipoib.h"
#include "packets/dissect/sflow.h"

namespace fabscope::capture {

using packets::Content;

bool TrafficFilter::wants(const packets::Packet& packet) {
  if (all_traffic_) return true;
  if (packets::is_ipoib_datagram(packet)) return false;
  const Content content = iwarp_.refine(packet);
  return content == Content::rdma || content == Content::pause || content == Content::iwarp ||
         content == Content::other_infiniband;
}

TrafficFilter::Choice TrafficFilter::choose(const packets::Record& record) {
  if (is_plain_rdma(record)) return {.data = record.data};
  // Given the whole packet, the dissector would spend most of its time on the checksums.
  packets::Record start = record;
  start.data = up_to(record.data, packets::HeaderFinder::kLongest);
  packets::dissect(start, 0, packet_);
  if (packet_.is_sample() || (packet_.content == Content::udp && packet_.dst_port == wire::kSflowPort)) {
    if (all_traffic_ && !headers_only_) return {.has_samples = true, .data = record.data};
    packets::dissect(record, 0, packet_, layers_);
    const auto sflow = std::ranges::find(layers_, &wire::kSflow, &packets::Layer::layout);
    if (sflow != layers_.end()) return choose_samples(record, sflow->bytes);
  }
  return {.keep = wants(packet_), .data = record.data};
}

/// One datagram samples all kinds of traffic. So it is blanked, and what is wanted is put back.
TrafficFilter::Choice TrafficFilter::choose_samples(const packets::Record& record, Bytes datagram) {
  const auto in_copy = [&](const std::uint8_t* place) { return copy_.data() + (place - record.data.data()); };
  copy_.assign(record.data.data(), datagram.data() + datagram.size());
  packets::blank_sflow_samples({in_copy(datagram.data()), datagram.size()});

  bool keep = all_traffic_;
  for (;; packets::dissect_next(record, packet_, layers_)) {
    if (packet_.is_sample() && wants(packet_)) {
      keep = true;
      const Bytes sample = (std::ranges::find(layers_, &wire::kSflow, &packets::Layer::layout) + 1)->bytes;
      const std::uint8_t* end = headers_only_ ? headers_.end_of_headers(sample.data(), packet_, layers_)
                                              : sample.data() + sample.size();
      std::copy(sample.data(), end, in_copy(sample.data()));
    }
    if (packet_.next_sample == 0) break;
  }
  // The UDP checksum, just before the datagram, no longer holds. Zero means that there is none.
  if (!std::ranges::equal(copy_, record.data.first(copy_.size())))
    std::fill_n(in_copy(datagram.data()) - sizeof(std::uint16_t), sizeof(std::uint16_t), 0);
  return {keep, true, copy_};
}

}  // namespace fabscope::capture
