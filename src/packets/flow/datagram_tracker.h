// Sorts UD packets into flows.
#pragma once

#include <deque>
#include <memory>

#include "packets/dissect/ucx_setup.h"
#include "packets/flow/continuity.h"
#include "packets/flow/copy_filter.h"
#include "packets/flow/ucx_link.h"

namespace fabscope::packets {

class DatagramTracker {
 public:
  DatagramTracker(FlowTable& flow_table, UcxSetup& ucx_setup)
      : flow_table_(flow_table), ucx_setup_(ucx_setup) {}

  /// `packet` is a UD SEND. False if its payload should not be believed: it is damaged, or a copy.
  bool add(const Packet& packet);
  /// How a packet from another file relates to what has been added.
  [[nodiscard]] Continuity continuity_of(const Packet& packet) const;
  [[nodiscard]] std::size_t routes() const { return routes_.size(); }
  void finish();

 private:
  /// Everything from one queue pair to another.
  struct Route {
    struct Key {
      [[nodiscard]] std::uint64_t hash() const { return hosts.hash((std::uint64_t{src_qp} << 32) | dest_qp); }
      [[nodiscard]] Key reversed() const { return {{hosts.dst, hosts.src}, dest_qp, src_qp}; }
      auto operator<=>(const Key&) const = default;

      HostPair hosts;
      std::uint32_t src_qp = 0;
      std::uint32_t dest_qp = 0;
    };

    explicit Route(const Key& its_key) : key(its_key) {}

    Key key;
    PathEntry* path = nullptr;
    CopyFilter copies;
    UcxLink* ucx = nullptr;  ///< shared with the way back
    /// Of the packets that are not UCX's.
    std::unique_ptr<model::Flow> flow;
    Psn last_psn;
    bool psn_advances = false;
  };

  static Route::Key key_of(const Packet& packet);
  void count_plain(Route& route, const Packet& packet);

  FlowTable& flow_table_;
  UcxSetup& ucx_setup_;
  StableTable<Route> routes_;
  std::deque<UcxLink> ucx_links_;
};

}  // namespace fabscope::packets
