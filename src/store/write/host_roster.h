// Tells which of a store's hosts each host of a sweep is, and records how they come, change and go.
#pragma once

#include "store/format/event_table.h"
#include "store/format/host_table.h"
#include "store/format/inventory_snapshot.h"

namespace fabscope::store {

class HostRoster {
 public:
  /// Goes on from what the store holds. `database` must outlive it.
  explicit HostRoster(Database& database);

  /// Within a transaction. Gives the id of each host that was read, and adds to `events`, without times.
  std::vector<HostId> take(const Hosts& hosts, SweepId sweep, std::vector<StoredEvent>& events);

  [[nodiscard]] const HostEntry& operator[](HostId id) const { return hosts_.at(id); }
  /// "gpu7 ", to put before the name of one of its ports. Empty if the store has only one host.
  [[nodiscard]] std::string prefix(HostId id) const;

 private:
  struct Snapshot {
    model::Host host;
    std::string json;
  };

  /// The id of each, which is a new one for a host that the store lacks.
  std::vector<HostId> identify(std::span<const HostEntry> seen, std::size_t read);
  void update_entry(HostId id, const HostEntry& seen);
  void update_state(HostId id, HostState state);
  void update_snapshot(HostId id, const model::Host& host);
  void add_event(HostId id, const char* kind, const std::string& what);

  Database& database_;
  std::map<HostId, HostEntry> hosts_;
  std::map<HostId, Snapshot> snapshots_;
  SweepId sweep_ = 0;
  std::vector<StoredEvent> events_;
};

}  // namespace fabscope::store
