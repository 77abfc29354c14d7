// Draws a topology diagram by tiers, with the hosts at the bottom.
#pragma once

#include "page/html.h"
#include "page/topology_diagram.h"

namespace fabscope::page {

enum class Detail : std::uint8_t {
  named,     ///< there is room for every name
  unnamed,   ///< for every node and link
  as_bands,  ///< only for a band for each tier, and what is in findings
};

struct TierDrawing {
  Html svg;
  Detail detail = Detail::named;
};

TierDrawing draw_tiers(const TopologyDiagram& diagram, const model::Verdict& verdict,
                       std::string_view description, double tier_height);

}  // namespace fabscope::page
