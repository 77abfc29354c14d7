// Slurm's nodes, and the reasons that fabscope gives it for draining one.
#pragma once

#include "base/text_file.h"
#include "model/finding.h"

namespace fabscope::verdict {

/// What a reason of ours says.
struct OwnReason {
  [[nodiscard]] std::optional<model::Kind> kind() const {
    return model::kind_named(finding_id.substr(0, finding_id.find('/')));
  }

  model::Origin origin;
  std::string finding_id;
  std::string needs;  ///< as from `needs_of`
};

constexpr bool is_of_host_check(model::Origin origin) {
  return origin == model::Origin::host || origin == model::Origin::host_store;
}

struct SlurmNode {
  /// Nothing for someone else's reason, or none.
  [[nodiscard]] std::optional<OwnReason> own_reason() const;
  [[nodiscard]] bool is_drained() const { return state.starts_with("drain") || state.starts_with("drng"); }

  std::string name;    ///< safe as a word of a shell command
  std::string state;   ///< in lower case: "idle", "drained*"
  std::string reason;  ///< empty if it has none
};

/// By their plain names.
using SlurmNodes = std::map<std::string, SlurmNode>;

/// The output of `sinfo -h -N -o '%N %T %E'`. One that names no node is an error, as when sinfo failed.
Result<SlurmNodes> read_sinfo(Lines& lines);

/// "fabscope fabric link-errors/0x0002c902000008c0:13 Errors are rising on ...", with no character that could
/// end a shell's single quotes or act on scontrol.
std::string reason_for(const model::Finding& finding, const std::string& needs);

/// Any host can give its adapter any description, and to Slurm "ALL" is every node.
bool is_safe_node_name(const std::string& name);

}  // namespace fabscope::verdict
