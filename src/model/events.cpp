#include "model/events.h"

#include <algorithm>

#include "model/naming.h"

namespace fabscope::model {

EventRows EventTable::add(std::vector<Event> events) {
  const EventRows rows{events_.size(), events.size()};
  for (Event& event : events) {
    if (event.port) by_node_[event.port->node()].push_back(events_.size());
    if (event.peer && (!event.port || event.port->node() != event.peer->node()))
      by_node_[event.peer->node()].push_back(events_.size());
    events_.push_back(std::move(event));
  }
  return rows;
}

std::vector<const Event*> EventTable::at_node(const PortId& node) const {
  std::vector<const Event*> events;
  if (const auto rows = by_node_.find(node); rows != by_node_.end())
    std::ranges::transform(rows->second, std::back_inserter(events),
                           [&](std::size_t row) { return &events_[row]; });
  std::ranges::stable_sort(events, {}, &Event::at);
  return events;
}

std::vector<Event> link_down_log(const Fabric& fabric) {
  std::vector<Event> events;
  for (const auto& [port, health] : fabric.health) {
    for (const LinkHealth::LinkDownEvent& down : health.link_downs) {
      events.push_back({.at = down.at,
                        .kind = change::kLinkDown,
                        .port = id_of(fabric, port),
                        .text = named_port(fabric, port).text() + " went down: " + down.reason,
                        .reason = down.reason,
                        .source = fabric.subnets[fabric[port].subnet].source});
    }
  }
  std::ranges::stable_sort(events, {}, &Event::at);
  return events;
}

}  // namespace fabscope::model
