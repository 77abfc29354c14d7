// What the trackers of one capture share: its paths, and its finished flows.
#pragma once

#include <deque>

#include "base/stable_table.h"
#include "model/capture.h"
#include "packets/dissect/packet.h"

namespace fabscope::packets {

inline model::Moment moment_of(const Packet& packet) { return {packet.time, packet.frame}; }

inline void count(model::Checksums& checksums, Checksum state, model::Moment when) {
  if (state == Checksum::good) ++checksums.good;
  if (state == Checksum::bad) checksums.bad.add(when);
}

/// Records what decides the path and the queue of a flow's requests.
inline void note_route(model::Flow& flow, std::uint16_t src_port, std::uint8_t dscp) {
  if (src_port != 0) flow.udp_src_port = src_port;
  if (dscp != kNoDscp) flow.dscp = dscp;
}

inline model::Transport transport_of(wire::Service service) {
  switch (service) {
    case wire::Service::rc: return model::Transport::rc;
    case wire::Service::uc: return model::Transport::uc;
    case wire::Service::xrc: return model::Transport::xrc;
    default: return model::Transport::unknown;
  }
}

struct HostPair {
  [[nodiscard]] std::uint64_t hash(std::uint64_t seed = 0) const { return dst.hash(src.hash(seed)); }
  auto operator<=>(const HostPair&) const = default;

  Address src;
  Address dst;
};

struct PathEntry {
  explicit PathEntry(const HostPair& hosts) : key(hosts), path{hosts.src, hosts.dst} {}

  [[gnu::always_inline]] void count_packet(const Packet& packet) {
    if (path.packets++ == 0 && packet.src_mac != 0) path.src_mac = Address::mac(packet.src_mac);
    count(path.icrc, packet.icrc, moment_of(packet));
    count(path.vcrc, packet.vcrc, moment_of(packet));
    if (packet.is_sample()) path.sampling_rate = std::max(path.sampling_rate, packet.sampling_rate);
  }

  /// Whether the packet's headers may be wrong. A sender whose checksums are never right is believed.
  [[nodiscard]] bool is_damaged(const Packet& packet) const {
    return packet.icrc == Checksum::bad && path.icrc.good > 0;
  }

  HostPair key;
  model::Path path;
};

class FlowTable {
 public:
  PathEntry& path(const HostPair& hosts) { return paths_[hosts]; }
  [[nodiscard]] bool has_path(const HostPair& hosts) const { return paths_.find(hosts) != nullptr; }

  /// Starts the record of a flow whose first packet is `when`.
  model::Flow new_flow(const HostPair& hosts, model::Transport transport, Time when) {
    ++entries_;
    return {
        .last_seen = when, .src = hosts.src, .dst = hosts.dst, .transport = transport, .first_seen = when};
  }
  /// Counts something other than a flow that takes memory as one does.
  void count_entry() { ++entries_; }
  /// A flow was merged into another, or something that was counted is gone.
  void forget_entry() { --entries_; }
  [[nodiscard]] std::size_t entries() const { return std::max(entries_, paths_.size()); }

  /// Flows without packets are dropped.
  void add(model::Flow&& flow) {
    if (flow.packets() > 0) flows_.push_back(std::move(flow));
  }
  void count_copy() { ++copies_; }
  void count_stray() { ++strays_; }

  /// Orders and names the flows, and hands everything over.
  void finish(model::Capture& capture);

 private:
  void discount_unfilled_checksums();

  StableTable<PathEntry> paths_;
  std::deque<model::Flow> flows_;
  std::size_t entries_ = 0;
  std::uint64_t copies_ = 0;
  std::uint64_t strays_ = 0;
};

}  // namespace fabscope::packets
