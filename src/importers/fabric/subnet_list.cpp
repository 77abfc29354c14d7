// OpenSM's `subnet.lst` and ibdiagnet's `.lst`: one line for each link, with both of its ends.
#include <algorithm>
#include <set>

#include "base/text/parse.h"
#include "base/text/text.h"
#include "base/text/units.h"
#include "importers/fabric/formats.h"
#include "topology/cut.h"

namespace fabscope::importers {
namespace {

struct BracedEnd {
  model::NodeType type = model::NodeType::adapter;
  unsigned ports = 0;
  Guid system_guid;
  Guid node_guid;
  Guid port_guid;
  std::uint32_t vendor_id = 0;
  std::uint16_t device_id = 0;
  std::string_view description;
  Lid lid;
  unsigned number = 0;
  /// OpenSM gives the vendor of a line's first end six digits, and ibdiagnet eight.
  bool has_short_vendor = false;
};

/// Takes `KEY:1f`. Every number of this format is hexadecimal, with no prefix.
std::optional<std::uint64_t> take_hex_field(Scanner& line, std::string_view key,
                                            std::uint64_t max = UINT64_MAX) {
  const auto value = line.take(key) ? whole_number(line.word(), 16) : std::nullopt;
  return value <= max ? value : std::nullopt;
}

/// Takes `{ SW Ports:24 SystemGUID:.. NodeGUID:.. PortGUID:.. VenID:.. DevID:.. Rev:.. {name} LID:7 PN:0c }`.
std::optional<BracedEnd> take_braced_end(Scanner& line) {
  constexpr unsigned kMaxPort = model::Node::kMaxInfinibandPorts;
  if (!line.take("{")) return std::nullopt;
  BracedEnd end;
  const std::string_view type = line.word();
  if (type.starts_with("SW")) end.type = model::NodeType::switch_node;
  if (type.starts_with('R')) end.type = model::NodeType::router;
  const auto ports = take_hex_field(line, "Ports:", kMaxPort);
  const auto system_guid = take_hex_field(line, "SystemGUID:");
  const auto node_guid = take_hex_field(line, "NodeGUID:");
  const auto port_guid = take_hex_field(line, "PortGUID:");
  end.has_short_vendor = Scanner(line).word().size() == std::string_view("VenID:0002C9").size();
  const auto vendor = take_hex_field(line, "VenID:", UINT32_MAX);
  const auto device = take_hex_field(line, "DevID:", UINT32_MAX);
  if (!ports || !system_guid || !node_guid || *node_guid == 0 || !port_guid || !vendor || !device)
    return std::nullopt;
  // A description may hold braces of its own.
  const std::string_view rest = line.rest();
  const std::size_t lid_field = rest.find("LID:", rest.find('}'));
  const std::size_t open = rest.find('{');
  const std::size_t close = rest.rfind('}', lid_field);
  if (lid_field == std::string_view::npos || open > close) return std::nullopt;
  end.description = trimmed(rest.substr(open + 1, close - open - 1));
  line = Scanner(rest.substr(lid_field));
  const auto lid = take_hex_field(line, "LID:", UINT16_MAX);
  const auto number = take_hex_field(line, "PN:", kMaxPort);
  if (!lid || !number || *number == 0 || !line.take("}")) return std::nullopt;
  end.ports = static_cast<unsigned>(*ports);
  end.system_guid = {*system_guid};
  end.node_guid = {*node_guid};
  end.port_guid = {*port_guid};
  end.vendor_id = static_cast<std::uint32_t>(*vendor);
  // OpenSM shifts the device of a line's second end by 16 bits.
  end.device_id = static_cast<std::uint16_t>(*device > UINT16_MAX ? *device >> 16U : *device);
  end.lid = {static_cast<std::uint32_t>(*lid)};
  end.number = static_cast<unsigned>(*number);
  return end;
}

class SubnetListReader {
 public:
  explicit SubnetListReader(Reading& reading) : reading_(reading), builder_(reading) {}

  void read(Contents& contents) {
    StrayLines strays(reading_, kSubnetList);
    bool has_header = false;
    while (const auto text = reading_.next()) {
      has_header = has_header || (text->starts_with('#') && listed_.empty());
      doubtful_speed_.reset();
      text->starts_with('{') ? read_link(*text) : strays.add(*text);
    }
    if (doubtful_speed_) {
      builder_.fabric[*doubtful_speed_].rate = {};
      reading_.reject("the file seems to be cut inside this link's speed");
    }
    const model::Fabric& fabric = builder_.fabric;
    const auto lacks_way_back = [&](model::PortRef port) {
      return !listed_.contains(fabric[port].peer.value_or(port));
    };
    const auto one_way = static_cast<std::size_t>(std::ranges::count_if(listed_, lacks_way_back));
    if (one_way > 0 && (is_of_opensm_ || 2 * one_way < listed_.size())) {
      reading_.note_cut_at_line(
          fmt::format("before it gives {} from the other end", counted(one_way, "link")));
    } else if (fabric.duplicate_guids.empty() && !topology::is_connected(fabric)) {
      reading_.note_part("its links do not join all its nodes, so it is an excerpt, or several lists");
    } else if (one_way > 0 && !has_header) {
      // Nothing says that it is whole, so a cable that it lacks may not be lost.
      contents.partial_sources.push_back(reading_.source());
    }
    contents.fabrics.push_back(std::move(builder_.fabric));
  }

 private:
  void read_link(std::string_view text) {
    Scanner line(text);
    const auto near = take_braced_end(line);
    const auto far = take_braced_end(line);
    const std::string_view width = line.take("PHY=") ? line.word() : "";
    const model::PortState state = state_in_dump(line.take("LOG=") ? line.word() : "");
    // The oldest versions give no speed, and then in no line.
    const std::string_view speed = line.take("SPD=") ? line.word() : "";
    if (!near || !far || width.empty() || state == model::PortState::unknown ||
        (speed.empty() && !last_speed_.empty()))
      return reading_.reject(
          "expected a link such as: { SW Ports:24 ... } { CA Ports:01 ... } PHY=4x LOG=ACT");
    const bool may_be_cut = last_speed_.size() > speed.size() && last_speed_.starts_with(speed);
    last_speed_ = speed;
    is_of_opensm_ = is_of_opensm_ || (near->has_short_vendor && !far->has_short_vendor);
    const auto from = add_end(*near);
    const auto to = add_end(*far);
    if (!from || !to) return;
    model::Fabric& fabric = builder_.fabric;
    if (!listed_.insert(*from).second && fabric[*from].peer == to)
      return reading_.give_up("this link is listed again, so a second list starts here; give each as a file");
    fabric[*from].state = state;
    if (fabric[*to].state == model::PortState::unknown) fabric[*to].state = state;
    if (state == model::PortState::down) return;
    builder_.connect(*from, *to);
    if (may_be_cut) doubtful_speed_ = from;
    fabric[*from].rate =
        model::LinkRate::parse(fmt::format("{}{}", width == "??" ? "?x" : width, speed_of_lane(speed)));
  }

  std::optional<model::PortRef> add_end(const BracedEnd& end) {
    model::Fabric& fabric = builder_.fabric;
    auto index = fabric.find(end.node_guid);
    if (!index)
      index = builder_.add({.guid = end.node_guid,
                            .system_guid = end.system_guid,
                            .type = end.type,
                            .vendor_id = end.vendor_id,
                            .description = std::string(end.description)});
    if (!index || !builder_.reach({*index, std::max(end.ports, end.number)})) return std::nullopt;
    if (fabric.nodes[*index].device_id == 0) fabric.nodes[*index].device_id = end.device_id;
    const model::PortRef port{*index, end.number};
    fabric[fabric.addressed(port)].guid = end.port_guid;
    fabric[fabric.addressed(port)].lid = end.lid;
    return port;
  }

  Reading& reading_;
  Builder builder_;
  /// The first end of each line. OpenSM lists each link from both ends, and ibdiagnet from one.
  std::set<model::PortRef> listed_;
  bool is_of_opensm_ = false;
  std::string last_speed_;
  /// Set if the last line's speed, such as "10", is the start of the one before it, such as "100".
  std::optional<model::PortRef> doubtful_speed_;
};

void read_subnet_list(Reading& reading, Contents& contents) { SubnetListReader(reading).read(contents); }

/// It looks no further than the first fields, so that a file whose GUIDs are masked gets its lines named.
bool claims_subnet_list(std::string_view text) {
  Scanner line(text);
  return line.take("{") && !line.word().empty() && take_hex_field(line, "Ports:") && line.take("SystemGUID:");
}

Match sniff_subnet_list(const Prefix& prefix) {
  return sniff_lines(prefix, claims_subnet_list, claims_subnet_list);
}

}  // namespace

const Importer kSubnetList{"an .lst file of links", Kind::topology, sniff_subnet_list,
                           fabric_text<read_subnet_list>};

}  // namespace fabscope::importers
