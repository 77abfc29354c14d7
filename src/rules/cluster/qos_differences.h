// Which differences in QoS settings reach RDMA's traffic.
#pragma once

#include "rules/cluster/properties.h"

namespace fabscope::rules {

/// It is a QoS setting of a port or host whose RDMA would miss the lossless priority. That is never what is
/// usual, however many have it.
bool is_part_of_lossy_setup(Property property, const Compared& of);

/// The two differ in this QoS setting only where their RDMA traffic does not go.
bool is_beside_rdma(Property property, const Compared& own, const Compared& usual);

}  // namespace fabscope::rules
