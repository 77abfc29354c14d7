// A fabric and its routes, for people and for other tools.
#pragma once

#include <span>

#include "evidence/naming.h"
#include "evidence/route.h"
#include "evidence/switch_tree.h"
#include "report/sink.h"
#include "report/style.h"

namespace fabscope::report {

/// "4xHDR, 2 m, serial number MT2012VS01234"
std::string cable_details(const evidence::Cable& cable);

void write_topology_text(const evidence::Fabric& fabric, const Style& style, const Sink& sink);
/// `gaps` say why part of the fabric may be missing.
void write_topology_json(const evidence::Fabric& fabric, const Sink& sink,
                         std::span<const std::string> gaps = {});
void write_ibnetdiscover(const evidence::Fabric& fabric, const Sink& sink);

void write_slurm_topology(const evidence::SwitchTree& tree, const Sink& sink);
/// `tiers` is by node.
void write_graphviz(const evidence::Fabric& fabric, std::span<const unsigned> tiers, const Sink& sink);

std::string route_text(const evidence::Fabric& fabric, const evidence::Route& route, const Style& style);
void write_route_json(const evidence::Fabric& fabric, const evidence::Route& route, const Sink& sink);

}  // namespace fabscope::report
