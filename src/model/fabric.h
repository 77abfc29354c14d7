// The nodes, cables, routes and counters of one or more subnets.
#pragma once

#include <compare>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/ids.h"
#include "model/counters/port_counters.h"
#include "model/link_rate.h"
#include "model/physical_layer.h"

namespace fabscope::model {

using NodeIndex = std::uint32_t;

struct PortRef {
  constexpr auto operator<=>(const PortRef&) const = default;

  NodeIndex node = 0;
  unsigned number = 0;
};

/// An aggregation node is the part of a switch that does SHARP's arithmetic. It looks like an adapter.
enum class NodeType : std::uint8_t { adapter, switch_node, router, aggregation };

/// From `initializing` on, the port has a link.
enum class PortState : std::uint8_t { unknown, disabled, down, initializing, armed, active };

struct Port {
  [[nodiscard]] bool has_link() const { return peer || state >= PortState::initializing || is_assumed_up; }

  std::optional<PortRef> peer;
  PortState state = PortState::unknown;
  /// The source has its counters and nothing of its link, so it is judged as a port in use.
  bool is_assumed_up = false;
  LinkRate rate;
  std::uint16_t subnet = 0;  ///< an index into `Fabric::subnets`
  /// A switch has these on port 0 alone. The port answers to 2^lmc LIDs; nothing if the source does not say.
  Guid guid;
  std::optional<Lid> lid;
  std::uint8_t lmc = 0;
  /// Its name, such as "Ethernet1/7", or what is printed on the chassis. Empty if the source does not say.
  std::string label;
  /// The source gives no number, so the port is shown by its `label`, or as its node alone if it has none.
  bool has_made_up_number = false;
  FecMode fec;
  /// Null unless it was read, as for most ports of a large fabric.
  std::shared_ptr<const CableIdentity> cable;
  /// What the port can do, and the part of that which its settings allow. Empty if the source does not say.
  RateSet supported;
  RateSet enabled;
  /// Counters whose 64-bit form held an impossible value in the latest sweep, which was not used.
  std::vector<Counter> refused_counters;
};

struct Node {
  /// The limit of one chip, whose MADs and forwarding tables have a byte for a port. It holds for Omni-Path
  /// too. Other nodes may have any number.
  static constexpr unsigned kMaxInfinibandPorts = 254;
  static constexpr std::uint8_t kNoRoute = 255;

  [[nodiscard]] bool is_switch() const { return type == NodeType::switch_node; }
  [[nodiscard]] bool has_whole_table() const { return !forwarding.empty() && !forwarding_is_partial; }
  [[nodiscard]] unsigned port_count() const { return static_cast<unsigned>(ports.size()) - 1; }
  [[nodiscard]] std::uint8_t route_to(Lid lid) const {
    return lid.value < forwarding.size() ? forwarding[lid.value] : kNoRoute;
  }

  Guid guid;  ///< zero in a cabling plan, for a node that the fabric lacks
  Guid system_guid;
  NodeType type = NodeType::adapter;
  std::uint32_t vendor_id = 0;
  std::uint16_t device_id = 0;
  bool enhanced_port0 = false;
  std::string description;
  std::string mapped_name;  ///< from a node name map
  /// Set by `name_nodes`. No other node has this `name`. `host` is never a guess.
  std::string name;
  std::optional<std::string> host;
  std::vector<Port> ports = std::vector<Port>(1);  ///< by number, from 0
  /// A switch's way out for each LID. Empty if unknown.
  std::vector<std::uint8_t> forwarding;
  /// Part of the table was lost or not asked for, so a LID with no route may have one.
  bool forwarding_is_partial = false;
  Chip chip;
};

struct Manager {
  PortRef port;
  unsigned priority = 0;
  std::string state;  ///< "master", "standby", "discovering" or "not active"; empty if it did not answer
};

/// A reading of counters that names only the ports where some are not zero, as ibqueryerrors' does.
struct CounterSurvey {
  /// How many were asked.
  std::uint64_t nodes = 0;
  std::uint64_t ports = 0;
  /// What each of the other ports has.
  PortCounters unlisted;
};

struct Subnet {
  /// What may come from an older view of the subnet than its cables do.
  enum class Field : std::uint8_t {
    counters,
    tables,
    lids,
    states,
    rates,
    supported_rates,
    cable_identities,
    managers,
    health,
    unseen_cables,  ///< those that complete a view which was cut short
  };
  static constexpr Field kLastField = Field::unseen_cables;

  [[nodiscard]] bool is_omni_path() const { return link_layer == LinkLayer::omni_path; }
  /// The subnet's own source and time, unless the field was merged in from another.
  [[nodiscard]] Provenance source_of(Field field) const;

  /// Of the newest view, which decides the cables and their rates.
  std::string source;
  std::optional<Time> seen_at;
  std::optional<PortRef> origin;                 ///< where discovery began
  std::optional<std::vector<Manager>> managers;  ///< nothing if nobody looked
  bool adaptive_routing = false;
  LinkLayer link_layer = LinkLayer::infiniband;
  /// Set if the time for reading the manager's history ran out: the oldest sweep that was reached.
  std::optional<Time> history_cut_at;
  /// Our port is no full member of the default partition, so other such ports drop its counter queries.
  bool is_asked_by_limited_member = false;
  /// An index into `Evidence::histories`, if it comes from a store.
  std::optional<std::size_t> history;
  std::map<Field, Provenance> merged;
  /// It is a baseline only because a newer view was given beside it. It shows what has changed since, and
  /// does not say how things should be.
  bool is_earlier_view = false;
  /// The tool that wrote it reads counters, and this time did not.
  bool has_skipped_counters = false;
  /// Set if the view is of no more than that, and so lacks the subnet's other ports.
  std::optional<CounterSurvey> survey;
};

/// A query that got no answer.
struct UnansweredQuery {
  enum class Subject : std::uint8_t {
    neighbour,  ///< who is at the far end of `port`
    details,    ///< the description or the state of `port` or its node
    routes,
    counters,
  };

  PortRef port;
  Subject subject = Subject::neighbour;
  std::string reason;
};

/// Two devices with one GUID: `claimed` already has a cable, and also answers at the far end of `seen_from`.
struct DuplicateGuid {
  PortRef claimed;
  PortRef seen_from;
};

/// What an Omni-Path manager knows of a port beyond its counters.
struct LinkHealth {
  static constexpr unsigned kBestQuality = 5;

  /// In one of the performance manager's categories, for its latest sweep.
  struct Score {
    std::string category;
    std::uint64_t value = 0;
    std::uint64_t threshold = 0;
  };

  struct LinkDownEvent {
    Time at;
    std::string reason;  ///< this port's and its neighbour's, in words
  };

  /// Errors that the manager's sweeps showed a short while ago, and that have stopped.
  struct Burst {
    Time last;
    Duration span{};  ///< of the sweeps in which they increased
    std::uint64_t errors = 0;
  };

  /// From 1, for a link that is about to fail, to 5, for an excellent one. Zero if there is nothing to say.
  unsigned quality = 0;
  /// Lanes that trained and have since been given up.
  unsigned lanes_down = 0;
  std::vector<LinkDownEvent> link_downs;  ///< oldest first
  std::vector<Score> scores;              ///< only those at or over their thresholds
  /// The first of the manager's sweeps to show the errors that are still increasing, or those of the burst.
  std::optional<Time> errors_since;
  std::optional<Burst> burst;
  /// The manager's history shows no quiet time before `errors_since`, so they may have begun earlier.
  bool errors_may_be_older = false;
};

/// A node that the manager keeps off the fabric.
struct Quarantine {
  PortRef behind;  ///< the trusted port that it is plugged into
  Guid guid;
  std::string description;
  std::string reasons;
};

/// A warning or an error of the tool that wrote a file.
struct ToolRemark {
  std::string source;
  bool is_error = false;
  std::string event;  ///< "NODE_WRONG_FW_VERSION"
  /// A whole node is its port 0.
  std::optional<PortRef> port;
  std::string text;
};

/// One reading of every port.
class Sweep {
 public:
  /// Empty for a port that was not read.
  [[nodiscard]] const PortCounters& at(PortRef port) const;
  /// Valid until the next call for a later port of that node.
  PortCounters& add(PortRef port);
  /// Of every reading.
  void set_time(Time at);
  [[nodiscard]] bool empty() const { return nodes_.empty(); }

 private:
  std::vector<std::vector<PortCounters>> nodes_;
};

class Fabric {
 public:
  /// Far above the 49,151 LIDs of a subnet, and the few rails that a cluster has.
  static constexpr std::size_t kMaxNodes = 500'000;
  /// Of all nodes together. Eight rails, each a fat tree with every LID in use, have fewer.
  static constexpr std::size_t kMaxPorts = 3'000'000;
  /// Why an input past `kMaxNodes` is refused.
  [[nodiscard]] static std::string too_many_nodes();

  NodeIndex add(Node node);
  /// For a node that was added before its GUID was known.
  void identify(NodeIndex node, Guid guid);
  [[nodiscard]] std::optional<NodeIndex> find(Guid guid) const;
  /// Both ports must exist. False, changing nothing, if either has a cable to somewhere else.
  bool connect(PortRef one, PortRef other);

  [[nodiscard]] const Port& operator[](PortRef port) const { return nodes[port.node].ports[port.number]; }
  Port& operator[](PortRef port) { return nodes[port.node].ports[port.number]; }
  [[nodiscard]] bool has(PortRef port) const {
    return port.node < nodes.size() && port.number < nodes[port.node].ports.size();
  }

  /// The port that has the LID and the GUID under which `port` is reached.
  [[nodiscard]] PortRef addressed(PortRef port) const {
    return nodes[port.node].is_switch() ? PortRef{port.node, 0} : port;
  }
  /// Zero unless the subnet manager has given the port a LID.
  [[nodiscard]] Lid lid_of(PortRef port) const;
  /// Zero also for a LID beyond the part of the forwarding tables that is kept, as Omni-Path's may be.
  [[nodiscard]] Lid routed_lid_of(PortRef port) const;
  /// The end by which a cable is known: a switch before anything else, then the lower GUID and port.
  [[nodiscard]] PortRef first_end(PortRef port) const;
  /// The first end of each cable, in the order of the nodes. A switch's link to its own aggregation node is
  /// one too, as it is in ibnetdiscover.
  [[nodiscard]] std::vector<PortRef> cables() const;
  /// Every port with a number above 0.
  [[nodiscard]] std::vector<PortRef> ports() const;
  /// The lower rate, should the two ends disagree.
  [[nodiscard]] const LinkRate& rate_of(PortRef port) const;
  [[nodiscard]] bool has_routes() const;
  [[nodiscard]] bool routes_adaptively() const;

  std::vector<Node> nodes;
  std::vector<Subnet> subnets;
  std::vector<UnansweredQuery> unanswered;
  std::vector<DuplicateGuid> duplicate_guids;
  std::map<PortRef, LinkHealth> health;
  std::map<PortRef, PhysicalLayer> physical;
  std::vector<Quarantine> quarantined;
  std::vector<ToolRemark> remarks;
  /// The user asked for these subnets alone.
  bool is_chosen_part = false;
  /// `earlier` is empty unless there were two sweeps.
  Sweep earlier;
  Sweep latest;

 private:
  std::unordered_map<Guid, NodeIndex> by_guid_;
};

std::string_view name_of(NodeType type);
std::string_view name_of(PortState state);
std::string_view name_of(Subnet::Field field);
std::string_view name_of(UnansweredQuery::Subject subject);

}  // namespace fabscope::model
