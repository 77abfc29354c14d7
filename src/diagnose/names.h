// What to call the addresses in a finding.
#pragma once

#include <map>

#include "diagnose/join/address_map.h"

namespace fabscope::diagnose {

class Names {
 public:
  Names(const model::Evidence& evidence, const AddressMap& addresses);

  /// The host's name if the evidence gives it, and otherwise its address. A MAC address that only
  /// one host sends from stands for that host.
  [[nodiscard]] std::string host(Address address) const;
  /// For a sentence: "node17 (192.0.2.1)".
  [[nodiscard]] std::string label(Address address) const;

 private:
  [[nodiscard]] Address owner(Address address) const;

  const AddressMap& addresses_;
  std::map<Address, std::optional<Address>> mac_owners_;  ///< nothing for one that several hosts share
};

}  // namespace fabscope::diagnose
