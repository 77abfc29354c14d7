// ibdiagnet's .net_dump, which has a table for each switch, and its .net_dump_ext, which has one for all
// ports and their bit error rates.
#include "base/text/parse.h"
#include "base/text/text.h"
#include "base/text/units.h"
#include "importers/fabric/formats.h"
#include "importers/ibdiagnet/port_codes.h"
#include "importers/table.h"

namespace fabscope::importers {
namespace {

using model::PortRef;

bool is_net_dump_header(std::string_view line, bool is_extended) {
  return line.starts_with(is_extended ? "Ty" : "#") && line.find("PhysSta") != line.npos &&
         line.find(':') != line.npos;
}

/// In the last column, a quoted name may hold colons.
std::vector<std::string> colon_cells(std::string_view line) {
  std::vector<std::string> cells;
  for (std::size_t colon = 0; colon != line.npos; line.remove_prefix(colon + 1)) {
    line = trimmed(line);
    colon = line.starts_with('"') ? line.npos : line.find(':');
    cells.emplace_back(trimmed(line.substr(0, colon)));
  }
  return cells;
}

/// "RS_FEC_544_514" or "MLNX_RS_271_257_PLR"
model::FecMode fec_named(std::string_view name) {
  using Code = model::FecMode::Code;
  constexpr auto kMarks = std::to_array<std::pair<std::string_view, Code>>({{"544", Code::rs_544},
                                                                            {"271", Code::low_latency},
                                                                            {"272", Code::low_latency},
                                                                            {"LL", Code::low_latency},
                                                                            {"528", Code::rs_528},
                                                                            {"STD-RS", Code::rs_528},
                                                                            {"FIRE", Code::fire_code},
                                                                            {"NO-FEC", Code::none},
                                                                            {"NO_FEC", Code::none}});
  for (const auto& [mark, code] : kMarks) {
    if (name.find(mark) != name.npos) return {code, name.find("PLR") != name.npos};
  }
  return {};
}

class NetDumpReader {
 public:
  NetDumpReader(Reading& reading, bool is_extended)
      : reading_(reading), builder_(reading), is_extended_(is_extended) {}

  model::Fabric read() {
    while (const auto line = reading_.next()) {
      if (is_net_dump_header(*line, is_extended_)) {
        read_header(*line);
      } else if (line->starts_with('"')) {
        read_switch(*line);
      } else if (!columns_.empty() && has_content(*line) && !reading_.lines().is_unterminated()) {
        cells_ = colon_cells(*line);
        read_row();
      }
    }
    connect();
    return std::move(fabric_);
  }

 private:
  /// A cable's far end is given by its label, and by a LID or a GUID.
  struct FarEnd {
    PortRef near;
    std::uint64_t node = 0;
    std::string label;
    Lid lid;
    std::string description;
  };

  void read_header(std::string_view line) {
    columns_ = colon_cells(line);
    for (std::string& name : columns_) name = name == "#" ? "label" : plain_name(name);
  }

  [[nodiscard]] std::string_view cell(std::string_view name) const {
    const auto index = static_cast<std::size_t>(std::ranges::find(columns_, name) - columns_.begin());
    return index < std::min(cells_.size(), columns_.size()) ? std::string_view(cells_[index]) : "";
  }

  [[nodiscard]] Lid lid_in(std::string_view name) const {
    return {static_cast<std::uint32_t>(Scanner(cell(name)).decimal(UINT16_MAX).value_or(0))};
  }

  std::optional<model::NodeIndex> node_of(Guid guid, model::NodeType type, std::string_view description) {
    const auto known = fabric_.find(guid);
    return known ? known
                 : builder_.add({.guid = guid, .type = type, .description = std::string(description)});
  }

  /// `"leaf1", Mellanox, 0xb0cf0e0300e5b940, LID 24`
  void read_switch(std::string_view text) {
    Scanner line(text);
    const std::string_view description = line.widely_quoted('"').value_or("");
    const std::vector<std::string> rest = cells_of(line.rest(), ',');
    const auto guid = rest.size() >= 4 ? Guid::parse(rest[2]) : std::nullopt;
    switch_.reset();
    if (!guid || !*guid)
      return reading_.reject("expected a switch such as: \"leaf1\", Mellanox, 0x0002c90200000010, LID 24");
    switch_ = node_of(*guid, model::NodeType::switch_node, description);
    Scanner lid(rest[3]);
    if (switch_ && lid.take("LID"))
      address({*switch_, 0}, {static_cast<std::uint32_t>(lid.decimal(UINT16_MAX).value_or(0))});
  }

  void address(PortRef port, Lid lid) {
    fabric_[fabric_.addressed(port)].guid = fabric_.nodes[port.node].guid;
    fabric_[fabric_.addressed(port)].lid = lid;
  }

  std::optional<PortRef> port_of_row() {
    const auto number =
        Scanner(cell("ib").empty() ? cell("label") : cell("ib")).decimal(model::Node::kMaxInfinibandPorts);
    const auto guid = is_extended_ ? Guid::parse(cell("guid")) : std::nullopt;
    std::optional<model::NodeIndex> node = switch_;
    if (guid && *guid) {
      using enum model::NodeType;
      node = node_of(*guid,
                     cell("ty") == "SW"            ? switch_node
                     : cell("ty").starts_with('R') ? router
                                                   : adapter,
                     Scanner(cell("nodedesc")).widely_quoted('"').value_or(""));
    }
    // The row of a port that is down may end early.
    if (!node || !number || *number == 0 || cell("physsta").empty() ||
        (is_extended_ && cells_.size() < columns_.size())) {
      reading_.reject("expected a port's row, with its GUID, its number and its state");
      return std::nullopt;
    }
    const PortRef port{*node, static_cast<unsigned>(*number)};
    return builder_.reach(port) ? std::optional(port) : std::nullopt;
  }

  void read_row() {
    const std::optional<PortRef> at = port_of_row();
    if (!at) return;
    if (is_extended_) address(*at, lid_in("lid"));
    labelled_.emplace(
        std::pair(is_extended_ ? lid_in("lid").value : fabric_.nodes[at->node].guid.value, cell("label")),
        *at);
    model::Port& port = fabric_[*at];
    port.label = cage_label(cell("label"));
    port.state = cell("physsta").starts_with("DIS") ? model::PortState::disabled : state_in_dump(cell("sta"));
    if (!port.has_link()) return;
    port.rate = model::LinkRate::parse(fmt::format("{}{}", cell("lwa"), speed_of_lane(cell("lsa"))));
    port.fec = fec_named(cell("fecmode"));
    if (is_extended_) {
      read_rates(*at);
      Scanner far(cell("connlid"));
      const std::uint64_t lid = far.decimal(UINT16_MAX).value_or(0);
      far_ends_.push_back({*at, lid, std::string(far.between('(', ')').value_or(""))});
    } else {
      far_ends_.push_back(
          {*at, Guid::parse(cell("neighborguid")).value_or(Guid{}).value, std::string(cell("n")),
           lid_in("nlid"),
           std::string(Scanner(cell("neighbordescription")).widely_quoted('"').value_or(""))});
    }
  }

  void read_rates(PortRef port) {
    const auto rate = [&](std::string_view name) { return measured_rate(real_number(cell(name))); };
    const model::BitErrorRates rates{rate("rawber"), rate("effectiveber"), rate("symbolber"),
                                     whole_number(cell("effectiveerr")), whole_number(cell("symbolerr"))};
    if (!rates.empty()) fabric_.physical[port] = {.from = {reading_.source()}, .rates = rates};
  }

  /// A .net_dump has rows for switches alone. The label of an adapter's port is its number, or ends in it.
  std::optional<PortRef> adapter_at(const FarEnd& far) {
    const auto number = Scanner(std::string_view(far.label).substr(far.label.rfind('/') + 1))
                            .decimal(model::Node::kMaxInfinibandPorts);
    const auto node =
        number > 0U ? node_of({far.node}, model::NodeType::adapter, far.description) : std::nullopt;
    if (!node || !number || fabric_.nodes[*node].is_switch()) return std::nullopt;
    const PortRef port{*node, static_cast<unsigned>(*number)};
    if (!builder_.reach(port)) return std::nullopt;
    address(port, far.lid);
    return port;
  }

  void connect() {
    std::uint64_t unknown = 0;
    for (const FarEnd& far : far_ends_) {
      const auto listed = labelled_.find({far.node, far.label});
      std::optional<PortRef> port;
      if (far.node != 0)
        port = listed != labelled_.end() ? listed->second : is_extended_ ? std::nullopt : adapter_at(far);
      if (port) builder_.connect(far.near, *port);
      if (!port) ++unknown;
    }
    if (unknown > 0) reading_.note_gap(fmt::format("it lacks the far ends of {}", counted(unknown, "cable")));
  }

  Reading& reading_;
  Builder builder_;
  model::Fabric& fabric_ = builder_.fabric;
  bool is_extended_;
  std::vector<std::string> columns_;
  std::vector<std::string> cells_;
  std::optional<model::NodeIndex> switch_;
  std::map<std::pair<std::uint64_t, std::string>, PortRef> labelled_;
  std::vector<FarEnd> far_ends_;
};

template <bool IsExtended>
void read_net_dump(Reading& reading, Contents& contents) {
  model::Fabric fabric = NetDumpReader(reading, IsExtended).read();
  if (!fabric.nodes.empty()) contents.fabrics.push_back(std::move(fabric));
}

template <bool IsExtended>
Match sniff_net_dump(const Prefix& prefix) {
  const auto header = std::ranges::find_if(
      prefix.lines, [](const std::string& line) { return is_net_dump_header(line, IsExtended); });
  return header == prefix.lines.end() ? std::nullopt
                                      : Match(static_cast<std::size_t>(header - prefix.lines.begin()) + 1);
}

}  // namespace

const Importer kIbdiagnetNetDump{"ibdiagnet's dump of switches", Kind::topology, sniff_net_dump<false>,
                                 fabric_text<read_net_dump<false>>};
const Importer kIbdiagnetPortDump{"ibdiagnet's dump of ports", Kind::topology, sniff_net_dump<true>,
                                  fabric_text<read_net_dump<true>>};

}  // namespace fabscope::importers
