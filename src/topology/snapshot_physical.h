// The physical layer in a snapshot. A store keeps the newest readings of each port in the same form.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "base/result.h"
#include "base/text/json_writer.h"
#include "model/fabric.h"

namespace fabscope::topology {

// Each writes its key and value, or nothing if nothing is known.
void write_cable_member(JsonWriter& json, const model::Port& port);
void write_fec_member(JsonWriter& json, const model::Port& port);
void write_physical_member(JsonWriter& json, const model::Fabric& fabric, model::PortRef port);
void write_chip_member(JsonWriter& json, const model::Chip& chip);

// These throw if a value is not what the format says, and have then changed nothing.
/// "cable", "fec" and "physical", from the object of a port.
void load_physical_members(const nlohmann::json& json, model::Fabric& fabric, model::PortRef port);
model::Chip loaded_chip(const nlohmann::json& json);

/// An object with only those three members of a port.
std::string physical_text(const model::Fabric& fabric, model::PortRef port);
Result<> load_physical_text(std::string_view text, model::Fabric& fabric, model::PortRef port);

}  // namespace fabscope::topology
