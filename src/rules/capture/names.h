// What to call the addresses in a finding.
#pragma once

#include "model/inventory.h"

namespace fabscope::rules {

class Names {
 public:
  explicit Names(const model::Inventory& inventory) : inventory_(inventory) {}

  /// The host's name if the evidence gives it, and otherwise its address. A MAC address that only
  /// one host sends from stands for that host.
  [[nodiscard]] std::string host(Address address) const {
    const Address sender = inventory_.sender_behind(address);
    return inventory_.host_at(sender).value_or(sender.text());
  }
  /// For a sentence: "node17 (192.0.2.1)".
  [[nodiscard]] std::string label(Address address) const {
    const std::string name = host(address);
    return name == address.text() ? name : name + " (" + address.text() + ')';
  }

 private:
  const model::Inventory& inventory_;
};

}  // namespace fabscope::rules
