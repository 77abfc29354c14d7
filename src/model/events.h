// What happened, and when, whichever source tells of it.
#pragma once

#include <ranges>
#include <span>
#include <unordered_map>

#include "model/history.h"

namespace fabscope::model {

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
  [[nodiscard]] std::vector<const Event*> at_node(Guid node) const;

 private:
  std::vector<Event> events_;
  std::unordered_map<Guid, std::vector<std::size_t>> by_node_;
};

/// The log in which an Omni-Path manager keeps why each link went down.
std::vector<Event> link_down_log(const Fabric& fabric);

}  // namespace fabscope::model
