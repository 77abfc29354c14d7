// What the PA's earlier images say of the fabric as it is now.
#pragma once

#include "collect/mgmt/opa/images.h"
#include "model/fabric.h"

namespace fabscope::mgmt {

/// Nothing for a switch's port 0, or a port that the fabric lacks.
std::optional<model::PortRef> port_in(const model::Fabric& fabric, Guid guid, unsigned number);

/// The port must have been read.
model::PortCounters counters_in(const ImagePort& port, Time at);

/// The searches below go on for about `kSearchTimeLimit`, and call this if that was not enough.
void note_cut(model::Fabric& fabric, Time reached);

/// Finds when the errors that are increasing began, and with `find_bursts` those that stopped a short while
/// ago.
Result<> date_errors(Images& images, const Image& newest, bool find_bursts, model::Fabric& fabric);

/// If earlier images have cables whose ports are now empty or gone, makes `before` the fabric with those
/// cables, and adds the times of their link-downs to the health of their ports.
Result<> recall_lost_cables(Images& images, const Image& newest, model::Fabric& fabric,
                            std::optional<model::Fabric>& before);

}  // namespace fabscope::mgmt
