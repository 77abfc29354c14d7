// The output of `ibnetdiscover --ports`: one line for each port.
#include "base/text/text.h"
#include "importers/fabric/formats.h"

namespace fabscope::importers {
namespace {

struct ListedPort {
  model::NodeType type;
  Lid lid;
  unsigned number;
  Guid guid;  ///< the port's: this format never gives an adapter's own
};

/// Takes `CA 134 1 0x7cfe9003003b4bde`.
std::optional<ListedPort> take_listed_port(Scanner& line) {
  auto type = model::NodeType::adapter;
  if (line.take("SW")) {
    type = model::NodeType::switch_node;
  } else if (line.take("RT")) {
    type = model::NodeType::router;
  } else if (!line.take("CA")) {
    return std::nullopt;
  }
  const auto lid = line.decimal(UINT32_MAX);
  const auto number = line.decimal(model::Node::kMaxInfinibandPorts);
  const auto guid = Guid::parse(line.word());
  if (!lid || !number || *number == 0 || !guid || !*guid) return std::nullopt;
  return ListedPort{type, {static_cast<std::uint32_t>(*lid)}, static_cast<unsigned>(*number), *guid};
}

std::optional<model::PortRef> add_listed(Builder& builder, const ListedPort& listed,
                                         std::string_view description) {
  model::Fabric& fabric = builder.fabric;
  auto node = fabric.find(listed.guid);
  if (!node)
    node = builder.add({.guid = listed.guid, .type = listed.type, .description = std::string(description)});
  if (!node || !builder.reach({*node, listed.number})) return std::nullopt;
  const model::PortRef port{*node, listed.number};
  fabric[fabric.addressed(port)].guid = listed.guid;
  fabric[fabric.addressed(port)].lid = listed.lid;
  return port;
}

void read_listed_port(Reading& reading, Builder& builder, const ListedPort& near, Scanner& line) {
  const std::string width(line.word());
  const std::string_view speed = line.word();
  const bool has_far_end =
      !line.rest().starts_with('\'') && line.rest().find(" 0x") != std::string_view::npos;
  if (!line.take("- ") && !has_far_end) {
    const auto port = add_listed(builder, near, line.widely_quoted('\'').value_or(line.rest()));
    if (port && !builder.fabric[*port].peer) builder.fabric[*port].state = model::PortState::down;
    return;
  }
  constexpr std::string_view kBetween = "' - '";
  const auto far = take_listed_port(line);
  line.take("(");
  const std::string_view names = line.widely_quoted('\'').value_or("");
  const std::size_t split = names.find(kBetween);
  if (!far || split == std::string_view::npos)
    return reading.reject("expected a far end such as: - SW 12 3 0x0002c90200000010 ( 'near' - 'far' )");
  const auto from = add_listed(builder, near, names.substr(0, split));
  const auto to = add_listed(builder, *far, names.substr(split + kBetween.size()));
  if (!from || !to) return;
  builder.connect(*from, *to);
  builder.fabric[*from].rate = model::LinkRate::parse(width + std::string(speed));
}

bool claims_port_list(std::string_view text) {
  Scanner line(text);
  return take_listed_port(line).has_value();
}

void read_port_list(Reading& reading, Contents& contents) {
  Builder builder(reading);
  StrayLines strays(reading, kPortList);
  while (const auto text = reading.next()) {
    Scanner line(*text);
    if (const auto near = take_listed_port(line)) {
      read_listed_port(reading, builder, *near, line);
    } else if (text->starts_with("CA ") || text->starts_with("SW ") || text->starts_with("RT ")) {
      reading.reject("expected a port such as: CA 134 1 0x0002c90300000011");
    } else {
      strays.add(*text);
    }
  }
  contents.fabrics.push_back(std::move(builder.fabric));
}

Match sniff_port_list(const Prefix& prefix) {
  return sniff_lines(prefix, claims_port_list, [](std::string_view line) {
    return claims_port_list(line) || is_discovery_message(line);
  });
}

}  // namespace

const Importer kPortList{"the output of ibnetdiscover --ports", Kind::topology, sniff_port_list,
                         fabric_text<read_port_list>};

}  // namespace fabscope::importers
