// What a cable is made of, by the code for its technology in SFF-8636 and CMIS.
#pragma once

#include "model/physical_layer.h"
#include "wire/cable.h"

namespace fabscope::modules {

inline model::Medium medium_of(std::uint64_t technology) {
  constexpr unsigned kFirstActiveCopper = 12;
  if (technology == wire::kOtherTechnology || technology >= wire::kTechnologies.size())
    return model::Medium::unknown;
  if (technology < wire::kFirstCopperTechnology) return model::Medium::optical;
  return technology < kFirstActiveCopper ? model::Medium::passive_copper : model::Medium::active_copper;
}

}  // namespace fabscope::modules
