// Finds nodes and ports by what users call them.
#pragma once

#include "base/result.h"
#include "model/fabric.h"

namespace fabscope::topology {

/// "node7 mlx5_0" from "Node7.example.org mlx5_0", as two spellings of a node's name may be compared.
std::string without_domains(std::string_view name);

/// Borrows the fabric, whose nodes must have been named.
class Directory {
 public:
  explicit Directory(const model::Fabric& fabric);

  /// By name, description or GUID; else by host; else by those without their domains. Case does not count.
  [[nodiscard]] std::vector<model::NodeIndex> nodes_called(std::string_view name) const;

  /// "NODE", "NODE:PORT" or "NODE[PORT]", where NODE may also be a LID, and PORT a name. With no port, a
  /// switch's port 0 or an adapter's only cabled port. An ambiguous name is an error that lists the choices.
  [[nodiscard]] Result<model::PortRef> port(std::string_view text) const;
  /// All that `text` fits. It is an error if there is none.
  [[nodiscard]] Result<std::vector<model::PortRef>> candidates(std::string_view text) const;

 private:
  using Index = std::unordered_map<std::string, std::vector<model::NodeIndex>>;

  [[nodiscard]] std::vector<model::PortRef> ports_called(std::string_view text) const;

  const model::Fabric& fabric_;
  /// In the order in which they are tried: names, hosts, and without their domains hosts and then switches.
  /// Two switches' names that both have a dot are never taken for one, since it may be no domain's.
  std::array<Index, 4> indexes_;
};

}  // namespace fabscope::topology
