// What happened, and when, whichever source tells of it.
#pragma once

#include <map>
#include <span>

#include "model/port_id.h"

namespace fabscope::model {

/// The kinds of event, as JSON and stores spell them.
namespace change {
inline constexpr const char* kLinkDown = "link-down";
inline constexpr const char* kLinkUp = "link-up";
inline constexpr const char* kLinkRate = "link-rate";
inline constexpr const char* kLinkState = "link-state";
inline constexpr const char* kLinkQuality = "link-quality";
inline constexpr const char* kNodeGone = "node-gone";
inline constexpr const char* kNodeJoined = "node-joined";
inline constexpr const char* kNodeRenamed = "node-renamed";
inline constexpr const char* kLid = "lid-changed";
inline constexpr const char* kRoutes = "routes-changed";
inline constexpr const char* kManager = "manager-changed";
inline constexpr const char* kDiscovery = "discovery-changed";
inline constexpr const char* kCleared = "counters-cleared";
inline constexpr const char* kClockStep = "clock-step";
inline constexpr const char* kReboot = "reboot";
inline constexpr const char* kHostJoined = "host-joined";
inline constexpr const char* kHostLeft = "host-left";
inline constexpr const char* kHostUnreadable = "host-unreadable";
inline constexpr const char* kHostReadable = "host-readable";
inline constexpr const char* kStarted = "recording-started";
}  // namespace change

/// Something that happened at one time.
struct Event {
  Time at;  ///< in a store, of the first sweep to show it
  std::string kind;
  /// A whole node is its port 0. Nothing for what concerns the fabric or the recorder.
  std::optional<PortId> port;
  std::optional<PortId> peer;
  std::string text;
  /// Why, if the source says.
  std::string reason;
  std::string source;
};

/// The part of an `EventTable` that one source gave.
struct EventRows {
  std::size_t first = 0;
  std::size_t count = 0;
};

/// The events of all sources.
class EventTable {
 public:
  /// Those of one source, oldest first.
  EventRows add(std::vector<Event> events);

  [[nodiscard]] std::span<const Event> all() const { return events_; }
  [[nodiscard]] std::span<const Event> operator[](EventRows rows) const {
    return all().subspan(rows.first, rows.count);
  }
  /// Those of any source at the ports of that node, oldest first.
  [[nodiscard]] std::vector<const Event*> at_node(const PortId& node) const;

 private:
  std::vector<Event> events_;
  std::map<PortId, std::vector<std::size_t>> by_node_;
};

/// The log in which an Omni-Path manager keeps why each link went down.
std::vector<Event> link_down_log(const Fabric& fabric);

}  // namespace fabscope::model
