#include "diagnose/names.h"

namespace fabscope::diagnose {

Names::Names(const model::Evidence& evidence, const AddressMap& addresses) : addresses_(addresses) {
  for (const model::Capture& capture : evidence.captures) {
    for (const model::Path& path : capture.paths) {
      if (!path.src_mac.is_set()) continue;
      std::optional<Address>& owner = mac_owners_.try_emplace(path.src_mac, path.src).first->second;
      if (owner != path.src) owner.reset();
    }
  }
}

Address Names::owner(Address address) const {
  const auto found = mac_owners_.find(address);
  return found == mac_owners_.end() ? address : found->second.value_or(address);
}

std::string Names::host(Address address) const {
  return addresses_.host_at(owner(address)).value_or(owner(address).text());
}

std::string Names::label(Address address) const {
  const std::string name = host(address);
  return name == address.text() ? name : name + " (" + address.text() + ')';
}

}  // namespace fabscope::diagnose
