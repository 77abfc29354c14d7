// What to do about a bad cable until someone mends it.
#include "rules/fabric/rules.h"
#include "topology/cut.h"

namespace fabscope::rules {

std::string advice_until_repair(const Examination& exam, PortRef port) {
  // Each answer may walk the whole fabric.
  constexpr std::size_t kMaxFindingsAdvised = 256;
  const model::Fabric& fabric = exam.fabric;
  const PortRef near = fabric.first_end(port);
  const auto& far = fabric[near].peer;
  if (!far || ++exam.cut_searches > kMaxFindingsAdvised) return {};
  if (fabric.nodes[far->node].type == model::NodeType::adapter) return " Until then, drain the host.";
  if (!fabric.nodes[far->node].is_switch()) return {};
  if (!topology::cut_off_by(fabric, near).empty())
    return fmt::format(" Do not disable the port: it is the only way between {} and {}.",
                       exam.name({near.node, 0}), exam.name({far->node, 0}));
  const Lid lid = fabric.lid_of(near);
  if (!lid) return " Until then, disable the port so that routes avoid it.";
  const std::string command = fabric.subnets[fabric[near].subnet].is_omni_path()
                                  ? fmt::format("opaportconfig -l {} -m {}", lid.value, near.number)
                                  : fmt::format("ibportstate {} {}", lid.value, near.number);
  return fmt::format(" Until then, routes avoid it after '{0} disable'; '{0} enable' undoes that.", command);
}

}  // namespace fabscope::rules
