// Follows the connection manager's handshakes.
#pragma once

#include <map>

#include "packets/dissect/mad_view.h"
#include "packets/flow/connected_tracker.h"

namespace fabscope::packets {

class CmTracker {
 public:
  explicit CmTracker(FlowTable& flow_table) : flow_table_(flow_table) {}

  /// Gives the connection that this message has just established, if it has.
  std::optional<Connection> add(const Packet& packet, const MadView& mad);

  /// Attempts that failed alike are merged.
  std::vector<model::FailedConnection> finish();

 private:
  /// The client and server, and the client's number for the exchange.
  using Key = std::pair<HostPair, std::uint32_t>;

  struct Attempt {
    model::FailedConnection failure;
    std::uint32_t client_qp = 0;
    bool being_considered = false;  ///< the server has asked for more time
    bool refused = false;
    std::optional<Time> accepted;
    /// Requests that came after that, from a client that had not heard of it.
    unsigned repeats = 0;

    [[nodiscard]] bool has_failed() const;
  };

  Attempt& attempt_for(const Key& key);
  Attempt& on_request(const Packet& packet, std::uint32_t id, std::uint64_t service_id);
  std::optional<Connection> on_reply(const Packet& packet, Bytes message);
  void on_reject(const Packet& packet, Bytes message);
  void on_service_reply(const Packet& packet, Bytes message);
  void on_connected(const Packet& packet, Bytes message);
  /// Does nothing without a time, or for an attempt that was refused.
  void succeed(const Key& key, std::optional<Time> when);

  FlowTable& flow_table_;
  /// Those that the client is seen to complete are removed.
  std::map<Key, Attempt> attempts_;
  std::map<HostPair, Time> last_success_;  ///< the lesser address first
};

}  // namespace fabscope::packets
