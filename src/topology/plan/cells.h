// What the cells of a cabling plan mean, and those of other sheets that name nodes.
#pragma once

#include "topology/plan/plan.h"

namespace fabscope::topology {

/// Of one device: over three times those of the largest modular switch with every port split.
inline constexpr unsigned kMaxPlannedPorts = 16'384;

struct PortName {
  enum class Form : std::uint8_t {
    none,    ///< the cell is empty
    number,  ///< "7", "Port 7", "P7"
    cage,    ///< "18/1", "Port 18/1"
    blade,   ///< "Blade 16_Port 2/20": a director's blade, the chip on it, and that chip's port
    name,    ///< "swp7", "Ethernet1/7", "mlx5_0", "mlx5_0:2"
  };

  Form form = Form::none;
  /// Without "Port" or the node's own name before it.
  std::string label;
  /// With `name`, the adapter and its port if that is what they are. With `blade`, "L16/U2" and its port.
  std::string part;
  unsigned number = 1;  ///< zero if what follows an adapter's name is no port number
  /// It starts with its node's name, as an adapter's description does.
  bool is_description = false;
};

Result<PortName> port_name(const PlannedEnd& end);

/// "HDR" or "2xNDR", or the whole link's rate, as in "400", "100G", "100 Gb/s", "25GbE" and "NDR200". `lanes`
/// is for a generation that is given without any. Nothing for anything else.
std::optional<model::LinkRate> planned_rate(std::string_view text, unsigned lanes);

/// "4x", "x4" or "4".
std::optional<unsigned> planned_lanes(std::string_view text);

/// Whether a speed or its heading has a unit such as "GB/s", which people write for bits as well.
bool has_unit_of_bytes(std::string_view text);

/// "switch", "Leaf" or "server".
DeviceRole planned_role(std::string_view text);

/// What people write where there is nothing, or nothing yet: "-", "n/a", "(spare)", "TBD", "future use".
bool means_nothing(std::string_view cell);

/// Whether a name in lower case has a word such as "leaf" or "sw".
bool is_switch_name(std::string_view name);

/// "mlx5_0", "ens1f0" or "ib0". "Eth1/7" and "IB1/7" are a switch's ports.
bool is_adapter_name(std::string_view text);

/// "#12", which numbers a row and starts no comment.
bool is_row_number(std::string_view cell);

/// Whether a heading in lower case is for where a device is, or whose, or of what sort, and so not for its
/// name.
bool is_attribute_heading(std::string_view heading);

/// Without single or typographic quotation marks around it, or the apostrophe that keeps a spreadsheet from
/// taking the rest for a formula or a date.
std::string_view without_quotes(std::string_view cell);

}  // namespace fabscope::topology
