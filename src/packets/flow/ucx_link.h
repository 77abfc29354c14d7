// The UCX endpoints that talk through one pair of UD queue pairs.
#pragma once

#include <list>
#include <unordered_map>

#include "packets/dissect/ucx_view.h"
#include "packets/flow/flow_table.h"
#include "packets/flow/sequence.h"

namespace fabscope::packets {

/// UD delivers nothing reliably, so UCX numbers, acknowledges and retransmits for itself, for each endpoint.
class UcxLink {
 public:
  /// The side that sent a packet: 0 or 1, by an order of the caller's choosing.
  using Side = std::size_t;

  void add(const Packet& packet, std::uint32_t src_qp, Side from, const UcxUdView& ucx,
           FlowTable& flow_table);
  void finish(FlowTable& flow_table);

 private:
  /// What one endpoint sends.
  struct End {
    model::UcxEnd identity;
    model::Flow flow;
    Sequence sequence{Sequence::Recovery::piecemeal};
    std::optional<wire::UcxPsn> last_nack;
    bool has_asked = false;  ///< its endpoint is known from its own CREQ
  };

  struct Connection {
    std::array<End, 2> ends;
    std::optional<std::uint32_t>
        number;  ///< from a CREQ; both sides' requests for one connection agree in it
  };

  Connection* known_connection(Side from, const UcxUdView& ucx, Time now);
  Connection* half_open_connection(Side from, const UcxUdView& ucx);
  void learn_endpoints(Connection& connection, Side from, const UcxUdView& ucx, model::Moment when);
  static void on_data(End& end, const Packet& packet, const UcxUdView& ucx);
  static void on_answer(End& end, const Packet& packet, const UcxUdView& ucx);

  std::list<Connection> connections_;
  std::array<std::unordered_map<std::uint32_t, Connection*>, 2> by_endpoint_;
};

}  // namespace fabscope::packets
