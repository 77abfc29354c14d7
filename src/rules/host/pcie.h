// The narrowest PCIe link between an adapter and the root port.
#pragma once

#include "model/host.h"

namespace fabscope::rules {

/// One link of the path.
struct PcieHop {
  /// In bits a second.
  [[nodiscard]] double carried() const;
  [[nodiscard]] bool is_below_best() const {
    return link.lanes < link.max_lanes || link.gigatransfers < link.max_gigatransfers;
  }

  /// Its address is that of the lower end, and its best is what both ends support.
  model::PcieLink link;
  bool is_of_card = false;
  bool has_both_ends = false;
};

std::optional<PcieHop> narrowest_hop(const model::HostAdapter& adapter);

inline constexpr std::string_view kRetrainAdvice =
    "Reseat the card and its riser, or move it to a slot of its full width and generation; check the "
    "BIOS's link settings.";

}  // namespace fabscope::rules
