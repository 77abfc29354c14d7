// A fabric and its routes, for people and for other tools.
#pragma once

#include <span>

#include "model/naming.h"
#include "model/route.h"
#include "model/switch_tree.h"
#include "report/sink.h"
#include "report/style.h"

namespace fabscope::report {

/// "4xHDR, 2 m, serial number MT2012VS01234"
std::string cable_details(const model::Cable& cable);

void write_topology_text(const model::Fabric& fabric, const Style& style, const Sink& sink);
/// `gaps` say why part of the fabric may be missing.
void write_topology_json(const model::Fabric& fabric, const Sink& sink,
                         std::span<const std::string> gaps = {});
void write_ibnetdiscover(const model::Fabric& fabric, const Sink& sink);

void write_slurm_topology(const model::SwitchTree& tree, const Sink& sink);
/// `tiers` is by node.
void write_graphviz(const model::Fabric& fabric, std::span<const unsigned> tiers, const Sink& sink);

std::string route_text(const model::Fabric& fabric, const model::Route& route, const Style& style);
void write_route_json(const model::Fabric& fabric, const model::Route& route, const Sink& sink);

}  // namespace fabscope::report
