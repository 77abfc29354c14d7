// Leaves under one spine, and a mesh with a rank on each of their hosts.
#pragma once

#include <fmt/core.h>

#include "model/mesh.h"
#include "support/importing.h"
#include "topology/load.h"

namespace fabscope::test {

struct Site {
  /// `above_leaves` takes the place of the spine.
  Site(unsigned leaves, unsigned hosts_each, std::string above_leaves = {}) : slurm(std::move(above_leaves)) {
    if (slurm.empty()) slurm = fmt::format("SwitchName=spine Switches=leaf[0-{}]\n", leaves - 1);
    for (unsigned leaf = 0; leaf < leaves; ++leaf)
      slurm += fmt::format("SwitchName=leaf{} Nodes=n[{}-{}]\n", leaf, leaf * hosts_each,
                           ((leaf + 1) * hosts_each) - 1);
    for (unsigned host = 0; host < leaves * hosts_each; ++host)
      mesh.ranks.push_back({fmt::format("n{}", host)});
    topology::Contents contents;
    std::vector<model::Problem> problems;
    test::read_fabric_text("topology.conf", slurm, contents, problems);
    fabric = join(std::move(contents), problems).value_or(model::Fabric());
  }

  std::string slurm;
  model::Fabric fabric;
  model::Mesh mesh{.probes = {{"ud_lat", 8}}};
};

}  // namespace fabscope::test
