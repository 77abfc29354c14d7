// What ibdiagnet says of a cable, by the same names in its .cables file and in its table CABLE_INFO.
#pragma once

#include <functional>

#include "model/fabric.h"

namespace fabscope::importers {

/// The fields of one end of a cable.
struct CableFields {
  using Take = std::function<void(CableFields& fields, std::string_view value)>;

  /// For a `plain_name`. Null if the field is of no use, as most are.
  static Take taker_of(std::string_view name);

  /// Once, at the end.
  void give_to(model::Fabric& fabric, model::PortRef port);

  model::CableIdentity identity;
  model::ModuleReadings module;
};

}  // namespace fabscope::importers
