// Ties the IP addresses, GIDs and LIDs of a capture to hosts and to ports of the fabric.
#pragma once

#include <set>

#include "base/text/host_list.h"
#include "model/evidence.h"

namespace fabscope::diagnose {

/// Borrows the evidence.
class AddressMap {
 public:
  explicit AddressMap(const model::Evidence& evidence);

  [[nodiscard]] std::optional<std::string> host_at(Address address) const;
  /// The ports that the address may be on: one, or all those of its host. Empty if it is not known.
  [[nodiscard]] std::vector<model::PortRef> ports_at(Address address) const;

 private:
  struct Owner {
    std::optional<std::string> host;
    /// Several, where the rails of one host have the same LID.
    std::set<model::PortRef> ports;
    /// Two sources, or two subnets, give the address to different owners.
    bool is_disputed = false;
  };

  void add(Address address, const std::optional<std::string>& host, std::optional<model::PortRef> port);
  void add_fabric(const model::Evidence& evidence, const model::Fabric& fabric);
  void add_given_names(const model::Evidence& evidence);
  [[nodiscard]] std::optional<model::PortRef> port_with(Guid node, unsigned number) const;
  [[nodiscard]] const Owner* owner_of(Address address) const;

  const model::Fabric* fabric_;
  std::map<Address, Owner> owners_;
  /// An InfiniBand port's GID ends in its GUID.
  std::map<Guid, Owner> by_port_guid_;
  std::map<std::string, std::vector<model::PortRef>, std::less<>> host_ports_;
};

}  // namespace fabscope::diagnose
