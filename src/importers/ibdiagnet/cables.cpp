// ibdiagnet's .cables file: a block for each end of a cable.
#include "base/text/text.h"
#include "importers/fabric/formats.h"
#include "importers/ibdiagnet/cable_fields.h"
#include "importers/ibdiagnet/tables.h"
#include "importers/table.h"

namespace fabscope::importers {
namespace {

class CablesReader {
 public:
  explicit CablesReader(Reading& reading) : reading_(reading), builder_(reading) {}

  model::Fabric read() {
    while (const auto line = reading_.next()) {
      if (line->starts_with("Port=")) {
        end_block();
        start_block(*line);
      } else if (const std::size_t colon = line->find(':'); colon != line->npos && port_) {
        const CableFields::Take& take = taker_of(line->substr(0, colon));
        if (take && !reading_.lines().is_unterminated()) take(fields_, trimmed(line->substr(colon + 1)));
      }
    }
    end_block();
    return std::move(builder_.fabric);
  }

 private:
  /// `Port=1 Lid=0x0018 GUID=0xb0cf0e0300e5b940 Port Name=leaf1/U1/P1`
  void start_block(std::string_view text) {
    Scanner line(text);
    const auto number = line.take("Port=") ? line.decimal(model::Node::kMaxInfinibandPorts) : std::nullopt;
    if (line.take("Lid=")) line.word();
    const auto guid = line.take("GUID=") ? Guid::parse(line.word()) : std::nullopt;
    if (!number || *number == 0 || !guid || !*guid)
      return reading_.reject("expected a port such as: Port=1 Lid=0x0018 GUID=0x0002c90200000010");
    std::optional<model::NodeIndex> node = builder_.fabric.find(*guid);
    if (!node) node = builder_.add({.guid = *guid});
    if (!node || !builder_.reach({*node, static_cast<unsigned>(*number)})) return;
    port_ = {*node, static_cast<unsigned>(*number)};
    // Nothing says what the node is. The GUID is that of an adapter's port, or of a whole switch.
    model::Node& known = builder_.fabric.nodes[*node];
    if (*number > 2) known.type = model::NodeType::switch_node;
    known.ports[*number].guid = *guid;
    if (line.take("Port Name=")) known.description = line.rest().substr(0, line.rest().find('/'));
  }

  /// Every block has the same names in the same order.
  const CableFields::Take& taker_of(std::string_view name) {
    constexpr std::size_t kMaxRemembered = 1000;
    const std::size_t index = std::min(fields_seen_++, kMaxRemembered);
    if (index == takers_.size()) takers_.emplace_back();
    if (takers_[index].first != name)
      takers_[index] = {std::string(name), CableFields::taker_of(plain_name(name))};
    return takers_[index].second;
  }

  void end_block() {
    fields_seen_ = 0;
    if (port_) std::exchange(fields_, {}).give_to(builder_.fabric, *port_);
    port_.reset();
  }

  Reading& reading_;
  Builder builder_;
  std::optional<model::PortRef> port_;
  CableFields fields_;
  std::size_t fields_seen_ = 0;
  std::vector<std::pair<std::string, CableFields::Take>> takers_;
};

void read_cables(Reading& reading, Contents& contents) {
  contents.supplements.push_back(CablesReader(reading).read());
}

/// Other files of ibdiagnet's have such blocks too, with lines of `name=value`.
Match sniff_cables(const Prefix& prefix) {
  const auto head = std::ranges::find_if(prefix.lines, [](const std::string& line) {
    return line.starts_with("Port=") && line.find(" GUID=") != line.npos;
  });
  const auto block = std::span(head, prefix.lines.end());
  const bool has_vendor =
      std::ranges::any_of(block.first(std::min<std::size_t>(block.size(), 12)),
                          [](const std::string& line) { return line.starts_with("Vendor:"); });
  return has_vendor ? Match(static_cast<std::size_t>(head - prefix.lines.begin()) + 1) : std::nullopt;
}

}  // namespace

const Importer kIbdiagnetCables{"ibdiagnet's list of cables", Kind::topology, sniff_cables,
                                fabric_text<read_cables>};

}  // namespace fabscope::importers
