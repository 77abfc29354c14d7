// Hosts that were read in the same sweeps. They are recalled together, so that each block is unpacked once
// for them all. A fabric is a cohort of one.
#pragma once

#include "store/format/event_table.h"
#include "store/recall/recall.h"

namespace fabscope::store {

/// A host or the fabric, while its window is being filled.
struct Subject {
  [[nodiscard]] std::optional<Slot> slot_of(const model::PortId& id) const {
    const auto found = slots.find(id);
    return found == slots.end() ? std::nullopt : std::optional(found->second);
  }

  std::string source;
  std::map<model::PortId, Slot> slots;
  /// Its own, and those of the recorder.
  std::vector<StoredEvent> events;
  HistoryWindow window;
};

struct Cohort {
  /// Null if the port is not that of one of `subjects`.
  [[nodiscard]] Subject* owner_of(Slot slot) {
    const auto found = slot < ports.size() ? subjects.find(ports[slot].host_id) : subjects.end();
    return found == subjects.end() ? nullptr : &found->second;
  }

  /// All of the store's, by slot.
  std::span<const PortEntry> ports;
  std::map<HostId, Subject> subjects;
  /// Those that have a port of theirs, in order.
  std::vector<Group> groups;
  /// Null for a fabric, which every sweep reads.
  const HostEntry* first_host = nullptr;
};

/// Of all the store's hosts, or of its fabric, with `events` shared out among them. They borrow from `reader`
/// and `ports`.
std::vector<Cohort> cohorts_of(const Reader& reader, const std::string& source,
                               std::span<const PortEntry> ports, std::vector<StoredEvent> events);

/// Whether that sweep, or any of those that were merged into it, read the host.
bool was_read_in(const HostEntry& host, const SweepEntry& sweep);

/// The store's sweeps from the first to the last that read the host. A sweep between them that did not has no
/// span, and the next that did covers its time.
std::vector<SweepEntry> sweeps_of(const HostEntry& host, std::span<const SweepEntry> all);

}  // namespace fabscope::store
