// What ibdiagnet says of a cable, by the same names in its .cables file and in its table CABLE_INFO.
#pragma once

#include "model/fabric.h"

namespace fabscope::importers {

/// Gathers the fields of one end of a cable.
class CableFields {
 public:
  /// `name` is a `plain_name`. One that is of no use is passed over.
  void take(std::string_view name, std::string_view value);
  /// Once, at the end.
  void give_to(model::Fabric& fabric, model::PortRef port);

 private:
  void take_lane(std::string_view name, std::string_view value);
  void take_limit(std::string_view name, std::string_view value);
  /// Nothing if its unit is not known.
  [[nodiscard]] std::optional<double> dbm_in(std::string_view value) const;

  model::CableIdentity identity_;
  model::ModuleReadings module_;
};

}  // namespace fabscope::importers
