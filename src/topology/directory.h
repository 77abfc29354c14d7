// Finds nodes and ports by what users call them.
#pragma once

#include "base/result.h"
#include "evidence/fabric.h"

namespace fabscope::topology {

/// Borrows the fabric, whose nodes must have been named.
class Directory {
 public:
  explicit Directory(const evidence::Fabric& fabric);

  /// By name, description or GUID; else by host; else by host without its domain. Case does not count.
  [[nodiscard]] std::vector<evidence::NodeIndex> nodes_called(std::string_view name) const;

  /// "NODE", "NODE:PORT" or "NODE[PORT]", where NODE may also be a LID. With no port, a switch's port 0 or an
  /// adapter's only cabled port. An ambiguous name is an error that lists the choices.
  [[nodiscard]] Result<evidence::PortRef> port(std::string_view text) const;
  /// All that `text` fits. It is an error if there is none.
  [[nodiscard]] Result<std::vector<evidence::PortRef>> candidates(std::string_view text) const;

 private:
  using Index = std::unordered_map<std::string, std::vector<evidence::NodeIndex>>;

  [[nodiscard]] std::vector<evidence::PortRef> ports_called(std::string_view text) const;

  const evidence::Fabric& fabric_;
  std::array<Index, 3> indexes_;  ///< in the order in which they are tried
};

}  // namespace fabscope::topology
