// Turns the packets of one tap into evidence, in memory that grows with flows and not with packets.
#pragma once

#include <span>

#include "packets/dissect/iwarp.h"
#include "packets/flow/cm_tracker.h"
#include "packets/flow/datagram_tracker.h"
#include "packets/flow/mirror_filter.h"
#include "packets/flow/packet_batch.h"
#include "packets/flow/pause_tracker.h"

namespace fabscope::packets {

class Tracker {
 public:
  Tracker() = default;
  Tracker(const Tracker&) = delete;
  Tracker& operator=(const Tracker&) = delete;
  ~Tracker() = default;

  void add(const PacketBatch& batch);
  /// The file has been read to its end.
  void end_file(std::string name, const Container& container);

  /// Flows, and other things that take memory as a flow does.
  [[nodiscard]] std::size_t entries() const {
    return std::max(flow_table_.entries(), (connected_.channels() + datagrams_.routes()) / 2);
  }
  [[nodiscard]] const model::Capture& so_far() const { return capture_; }
  /// Fewer than the packets, where sFlow datagrams hold several samples each.
  [[nodiscard]] std::uint64_t frames() const { return frames_; }

  // For a packet from another file, which has a transport header.

  [[nodiscard]] Continuity continuity_of(const Packet& packet) const;
  [[nodiscard]] bool knows_hosts_of(const Packet& packet) const {
    return flow_table_.has_path({packet.src, packet.dst}) || flow_table_.has_path({packet.dst, packet.src});
  }

  model::Capture finish();

 private:
  void add_packet(const Packet& packet, Channel* guess, const PacketBatch& batch);
  void add_unusual(const Packet& packet, const PacketBatch& batch);
  void add_datagram(const Packet& packet);
  void count_drops(std::uint64_t drops);

  model::Capture capture_;
  std::array<std::uint64_t, kContents> contents_{};
  std::uint64_t frames_ = 0;
  IwarpConnections iwarp_;
  MirrorFilter mirror_;
  FlowTable flow_table_;
  UcxSetup ucx_setup_;
  ConnectedTracker connected_{flow_table_, ucx_setup_};
  DatagramTracker datagrams_{flow_table_, ucx_setup_};
  CmTracker manager_{flow_table_};
  PauseTracker pauses_{flow_table_};
};

}  // namespace fabscope::packets
