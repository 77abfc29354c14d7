// Slurm's topology.conf, for its tree plugin.
#include <fmt/format.h>

#include "base/text/host_list.h"
#include "report/fabric/fabric.h"

namespace fabscope::report {

void write_slurm_topology(const model::SwitchTree& tree, const Sink& sink) {
  for (const model::SwitchTree::Switch& each : tree.switches)
    sink(fmt::format("SwitchName={} {}={}\n", each.name, each.is_leaf ? "Nodes" : "Switches",
                     host_list(each.children)));
}

}  // namespace fabscope::report
