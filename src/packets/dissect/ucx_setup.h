// Which RC queue pairs are UCX's.
#pragma once

#include <map>
#include <string>

#include "packets/dissect/ucx_view.h"

namespace fabscope::packets {

/// Nothing in an RC packet says that it is UCX's. But UCP sets an RC connection up with WIREUP
/// messages over UD, and each side's message holds the number of its new queue pair.
class UcxSetup {
 public:
  void observe(const Packet& packet, const UcxUdView& ucx);

  /// Whether `owner` has told `peer` of this queue pair.
  [[nodiscard]] bool announced(Address owner, Address peer, std::uint32_t qp) const;

 private:
  struct Announcements {
    /// The address lists of the latest messages. Their layout changes with UCX's version and settings,
    /// so they are searched for the number and not parsed.
    std::string addresses;
    bool some_were_cut = false;
  };

  std::map<std::pair<Address, Address>, Announcements> announcements_;
};

}  // namespace fabscope::packets
