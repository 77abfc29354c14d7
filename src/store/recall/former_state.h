// A baseline from the store itself, so that a cable or a rate that was there this morning is missed.
#pragma once

#include "store/format/event_table.h"
#include "store/read/reader.h"

namespace fabscope::store {

/// `now` with each cable that went down in `events` and whose ports are both still free, with the rates that
/// links had before they slowed, and with the routes from before. Nothing if there is no such cable or link.
/// A node without a GUID may have lost a port with its cable, and gets it back in `now`, with no link.
std::optional<model::Fabric> with_lost_cables(Reader& reader, model::Fabric& now,
                                              std::span<const StoredEvent> events);

/// The fabric from just before one of the last changes of subnet managers in `events`, if it then had more of
/// them at work than `now`.
std::optional<model::Fabric> with_more_managers(Reader& reader, const model::Fabric& now,
                                                std::span<const StoredEvent> events);

/// Adds to `history` how things were at the sweep `first`, and before each later change that may have
/// ended a fault. `events` begin as long before the range as a lost cable is remembered.
void add_earlier_states(Reader& reader, HostId host_id, const SweepEntry& first,
                        std::span<const StoredEvent> events, model::History& history);

}  // namespace fabscope::store
