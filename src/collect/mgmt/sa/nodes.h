// Finds nodes by what users call them, without discovering the fabric.
#pragma once

#include "collect/mgmt/sa/session.h"

namespace fabscope::mgmt {

struct KnownNode {
  Guid guid;
  Lid lid;
  std::string_view description;
};

/// The indexes of those that `name` stands for: a LID, a node's GUID, a description, or else a host, with or
/// without its domain. Case does not count. It is an error if they are not all of one node.
Result<std::vector<std::size_t>> nodes_named(std::span<const KnownNode> nodes, std::string_view name);

/// The LID of the one port that `name` stands for, which may also be a port's GUID.
Result<Lid> find_lid(const Session& session, std::string_view name);

}  // namespace fabscope::mgmt
