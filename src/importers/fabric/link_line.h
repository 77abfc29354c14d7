// The line in which iblinkinfo, and ibqueryerrors with --report-port, show one port's link.
#pragma once

#include "importers/fabric/formats.h"

namespace fabscope::importers {

struct LinkLine {
  struct End {
    Guid guid;  ///< the port's; zero where the layout has none
    Lid lid;
    unsigned number = 0;
    /// The number on the chassis.
    std::string label;
    /// Nothing where the layout has none.
    std::optional<std::string> description;
  };

  /// `[GUID ["NAME"]] LID PORT[  ] ==( 4X 25.78125 Gbps Active/ LinkUp)==> [GUID] LID PORT[  ] "NAME" ( )`
  static std::optional<LinkLine> parse(std::string_view text);

  /// Gives the near port its state and its rates.
  void describe(model::Port& port) const;

  End near;
  /// Nothing if the port is down, or nothing answered there.
  std::optional<End> far;
  model::PortState state = model::PortState::unknown;
  model::LinkRate rate;
  /// The best that both ends support. Empty if the line does not say, or cannot be believed.
  model::RateSet supported;
};

/// For a line that does not say what its node is: the type that its description shows, or else the port.
model::NodeType likely_type(std::string_view description, bool port_suggests_switch);

/// Whether no adapter has a port of that number.
constexpr bool is_switch_port_number(unsigned number) { return number == 0 || number > 2; }

/// Gives `node` the port of that end, with its GUID, LID and label. Nothing past a limit.
std::optional<model::PortRef> add_link_end(Builder& builder, model::NodeIndex node, const LinkLine::End& end);

}  // namespace fabscope::importers
