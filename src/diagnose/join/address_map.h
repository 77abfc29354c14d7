// Ties the IP addresses, GIDs and LIDs of a capture to hosts and to ports of the fabric.
#pragma once

#include <set>

#include "base/host_list.h"
#include "evidence/evidence.h"

namespace fabscope::diagnose {

/// Borrows the evidence.
class AddressMap {
 public:
  explicit AddressMap(const evidence::Evidence& evidence);

  [[nodiscard]] std::optional<std::string> host_at(Address address) const;
  /// The ports that the address may be on: one, or all those of its host. Empty if it is not known.
  [[nodiscard]] std::vector<evidence::PortRef> ports_at(Address address) const;

 private:
  struct Owner {
    std::optional<std::string> host;
    /// Several, where the rails of one host have the same LID.
    std::set<evidence::PortRef> ports;
    /// Two sources, or two subnets, give the address to different owners.
    bool is_disputed = false;
  };

  void add(Address address, const std::optional<std::string>& host, std::optional<evidence::PortRef> port);
  void add_fabric(const evidence::Evidence& evidence, const evidence::Fabric& fabric);
  void add_given_names(const evidence::Evidence& evidence);
  [[nodiscard]] std::optional<evidence::PortRef> port_with(Guid node, unsigned number) const;
  [[nodiscard]] const Owner* owner_of(Address address) const;

  const evidence::Fabric* fabric_;
  std::map<Address, Owner> owners_;
  /// An InfiniBand port's GID ends in its GUID.
  std::map<Guid, Owner> by_port_guid_;
  std::map<std::string, std::vector<evidence::PortRef>, std::less<>> host_ports_;
};

}  // namespace fabscope::diagnose
