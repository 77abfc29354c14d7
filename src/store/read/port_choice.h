// The ports that a user names.
#pragma once

#include "store/read/reader.h"

namespace fabscope::store {

using Ports = std::map<Slot, PortEntry>;

struct PortChoice {
  enum class Nodes : std::uint8_t { all, adapters, switches };

  [[nodiscard]] bool is_all() const {
    return names.empty() && !number && label.empty() && nodes == Nodes::all;
  }

  std::vector<std::string> names;
  std::optional<unsigned> number;
  Nodes nodes = Nodes::all;
  /// Of the port, such as "Ethernet1/1". Empty for any.
  std::string label;
};

/// An error if there is none.
Result<Ports> choose_ports(Reader& reader, const PortChoice& choice);

}  // namespace fabscope::store
