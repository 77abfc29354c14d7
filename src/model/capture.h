// Everything that one tap saw.
#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "model/flow.h"
#include "model/problem.h"

namespace fabscope::model {

/// All RDMA packets from one address to another, whatever their flow.
struct Path {
  Address src;
  Address dst;
  std::uint64_t packets = 0;
  Checksums icrc;
  Checksums vcrc;
  /// A switch gave one packet in this many, at most. Zero unless it says so, as sFlow does.
  std::uint32_t sampling_rate = 0;
  /// Every checksum was wrong and the receiver did not mind: the sender or the tap never filled them in.
  bool checksums_unfilled = false;
  /// The Ethernet source of its first packet.
  Address src_mac;
};

/// Connection requests from one host to one service that did not end in a connection.
struct FailedConnection {
  enum class Outcome : std::uint8_t { unanswered, no_listener, bad_gid, bad_mtu, by_application, other };

  Address client;
  Address server;
  std::uint64_t service_id = 0;
  std::optional<std::uint16_t> port;  ///< if rdma_cm made the service id
  Outcome outcome = Outcome::unanswered;
  bool refused_by_client = false;
  std::uint16_t reason_code = 0;
  std::string reason;
  std::optional<std::uint32_t> mtu;  ///< what the client asked for
  Tally requests;
  /// The server's acceptance passed the tap. If it is also unanswered, the client went on asking.
  bool was_accepted = false;
  /// A later request between the two hosts was accepted.
  bool succeeded_later = false;
};

struct PauseTimes {
  static constexpr Duration kWindow = 20ms;

  std::uint64_t link_bits_per_second = 0;
  Duration paused{};
  Duration longest{};        ///< without a break
  Duration max_in_window{};  ///< in any one `kWindow`
};

/// The flow-control frames of one sender for one priority.
struct Pauses {
  Address sender;
  std::optional<unsigned> priority;  ///< none for a pause of the whole link
  Tally frames;                      ///< those that asked for a pause
  Time last_seen;
  bool link_speed_known = false;
  /// At the link's speed if the capture gives it. Otherwise at 100 Gb/s, or faster if the traffic shows that.
  PauseTimes on_usual_link;
  /// At the slowest speed that the capture allows.
  PauseTimes on_slowest_link;
};

/// How many frames of each sort a capture holds.
struct CaptureStats {
  std::uint64_t packets = 0;
  std::uint64_t rdma = 0;
  std::uint64_t rdma_unread = 0;  ///< of those, the ones in no flow: cut, malformed or of an unknown opcode
  std::uint64_t strays = 0;       ///< of those, damaged ones that name a queue pair which no flow has
  std::uint64_t pause_frames = 0;
  std::uint64_t cut = 0;             ///< their headers end beyond the snap length
  std::uint64_t cut_answers = 0;     ///< cut where they would have shown whether they are NAKs
  std::uint64_t cut_management = 0;  ///< MADs too short to follow a connection's set-up
  Tally malformed;
  Tally unknown_opcode;
  std::uint64_t copies = 0;  ///< seen again on another interface or mirror session
  bool doubled = false;      ///< a mirror gave every packet twice
  /// Packets that the capture itself says it dropped; unknown if the format does not say.
  std::optional<std::uint64_t> dropped;
  std::map<std::string, std::uint64_t> other;  ///< by protocol
};

struct Capture {
  /// The first file, and how many more parts there are.
  [[nodiscard]] std::string name() const;
  /// "120 TCP, 4 ARP", most frequent first.
  [[nodiscard]] std::string other_traffic() const;
  /// The file that holds a frame, and the frame's number in that file. `Moment` numbers frames on through
  /// all.
  [[nodiscard]] std::pair<std::string, std::uint64_t> locate(std::uint64_t frame) const;

  std::vector<std::string> files;
  std::vector<std::uint64_t> last_frames;  ///< of each file
  Time first_seen;
  Time last_seen;
  CaptureStats stats;
  /// In the order of their first packets. Not a vector, so that they fit in the memory that tracking has
  /// freed.
  std::deque<Flow> flows;
  std::vector<Path> paths;
  std::vector<FailedConnection> failed_connections;
  std::vector<Pauses> pauses;
  std::map<Address, std::string> host_names;
};

}  // namespace fabscope::model
