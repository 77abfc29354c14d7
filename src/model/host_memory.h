// How one reading of a host adds to what is remembered of it.
#pragma once

#include "model/host.h"

namespace fabscope::model {

/// How long a fault that showed in the counters stays a finding after its last sign, at the least.
inline constexpr Duration kHoldTime = 15min;
/// How far back physical errors and link-downs are added up.
inline constexpr Duration kErrorWindow = 125min;
inline constexpr Duration kLinkDownWindow = 24h;

/// By what the port itself shows now. An address that a port has only through its bond or bridge may be
/// for other traffic.
bool shows_use(const HostPort& port);

/// Finds each of the host's ports in `memory`, by its GUID, else by its PCI address, else by its name, and
/// notes what it has been used for and how fast. A port that is gone is kept if it was in use.
void learn_ports(HostMemory& memory, const Host& host);

/// After `learn_ports`: adds an interval for what each port counted since its last reading.
void learn_counters(HostMemory& memory, const Host& host);

/// After `learn_ports`: makes `memory` the host's past.
void give_memory(Host& host, HostMemory memory);

/// The place in `memory.ports` of a port that `learn_ports` has just seen.
std::optional<std::size_t> place_of(const HostMemory& memory, const HostAdapter& adapter, unsigned port);

/// One interval that covers both.
void merge_into(CounterInterval& earlier, const CounterInterval& later);

}  // namespace fabscope::model
