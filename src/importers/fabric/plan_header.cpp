#include "importers/fabric/plan_header.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <span>
#include <utility>

#include "base/text/text.h"
#include "base/text_file.h"
#include "topology/plan/cells.h"

namespace fabscope::importers {
namespace {

using topology::has_unit_of_bytes;

using Words = std::initializer_list<std::string_view>;

/// NetBox calls a port a termination.
const Words kPortWords{"port", "interface", "termination"};
/// These have ports too, which are not the fabric's.
const Words kOtherEquipment{"panel", "patch",      "cassette", "odf",     "bmc", "ipmi", "idrac",
                            "mgmt",  "management", "oob",      "console", "kvm", "pdu",  "power"};
/// With one of these, a heading for ports is of a cable's end.
const Words kFabricWords{"uplink", "downlink", "roce",     "rdma",    "infiniband", "fabric", "data",
                         "eth",    "network",  "physical", "logical", "sfp",        "cage",   "rail",
                         "from",   "source",   "src",      "dest",    "dst",        "local",  "remote",
                         "peer",   "node",     "device",   "system",  "side",       "end",    "index"};

struct Heading {
  enum class Holds : std::uint8_t { other, equipment, node, adapter, port, role, rate, width };
  /// From the bottom of a fabric up.
  enum class Tier : std::uint8_t { none, host, leaf, any_switch, spine };
  /// The better, the lower.
  enum class Fit : std::uint8_t { exact, side_only, loose, guid };

  std::size_t column = 0;
  Holds holds = Holds::other;
  Fit fit = Fit::exact;
  /// Which end it is of: "near", "far", "host" or "switch". Empty if it does not say.
  std::string_view side;
  DeviceRole role = DeviceRole::unknown;
  Tier tier = Tier::none;
  std::string digits;
  std::string letters;
};

using Holds = Heading::Holds;
using Fit = Heading::Fit;
using Tier = Heading::Tier;

/// Takes the first of `words` that `text` has out of it. Headings run words together, as in "STARTDEVICE".
bool take_word(std::string& text, Words words) {
  return std::ranges::any_of(words, [&](std::string_view word) {
    const std::size_t at = text.find(word);
    if (at != std::string::npos) text.erase(at, word.size());
    return at != std::string::npos;
  });
}

bool is_one_of(std::string_view text, Words words) { return std::ranges::count(words, text) > 0; }

bool has_word(std::string text, Words words) { return take_word(text, words); }

bool is_bare_link(const Heading& heading) { return is_one_of(heading.letters, {"uplink", "downlink"}); }

/// `rest` is what the heading has besides the words for what it holds.
void read_side(std::string rest, Heading& heading) {
  const bool has_filler = take_word(rest, {"name", "description", "desc", "number", "num"});
  if (rest.size() > 3) take_word(rest, {"side"});
  if (rest.size() == 4 && (rest.starts_with("end") || rest.ends_with("end"))) take_word(rest, {"end"});
  if (is_one_of(rest, {"a", "local", "source", "src", "start", "from", "near", "left"}) ||
      heading.digits == "1") {
    heading.side = "near";
  } else if (is_one_of(rest, {"b", "z", "remote", "peer", "destination", "dest", "dst", "end", "to", "far",
                              "target", "neighbor", "neighbour", "right"}) ||
             heading.digits == "2") {
    heading.side = "far";
  } else if (!is_one_of(rest, {"", "id", "no", "ib"})) {
    heading.fit = Fit::loose;
  }
  if (heading.holds != Holds::other ||
      (heading.side.empty() && !has_filler &&
       !take_word(rest, {"from", "source", "src", "dest", "dst", "local", "remote", "peer"})))
    return;
  heading.holds = Holds::node;
  heading.fit = std::max(heading.fit, Fit::side_only);
}

/// Takes the words for the sort of device out of `rest`.
void read_tier(std::string& rest, Heading& heading) {
  if (take_word(rest, {"switch"})) heading.tier = Tier::any_switch;
  if (take_word(rest, {"leaf"})) heading.tier = Tier::leaf;
  if (take_word(rest, {"spine"})) heading.tier = Tier::spine;
  if (heading.tier != Tier::none) heading.role = DeviceRole::switch_device;
  if (!take_word(rest, {"host", "server"})) return;
  heading.tier = Tier::host;
  heading.role = DeviceRole::host;
}

Heading read_heading(std::size_t column, std::string_view text) {
  Heading heading{column};
  for (const char letter : text) {
    if (std::isdigit(static_cast<unsigned char>(letter)) != 0) heading.digits += letter;
    if (std::isalpha(static_cast<unsigned char>(letter)) != 0) heading.letters += letter;
  }
  std::string rest = heading.letters;
  if (take_word(rest, {"supported", "enabled", "generate", "operate", "error", "transport", "report",
                       "export", "import"}))
    return heading;
  if (const bool is_rate = take_word(rest, {"speed", "bandwidth", "rate"});
      is_rate || take_word(rest, {"width"})) {
    heading.holds = is_rate ? Holds::rate : Holds::width;
    return heading;
  }
  if (take_word(rest, {"type", "role"})) {
    take_word(rest, {"node", "device"});
    heading.holds = Holds::role;
    read_side(rest, heading);
    return heading;
  }
  if (take_word(rest, {"rack", "model", "label", "location", "state", "status", "serial", "address"}) ||
      rest.ends_with("lid") || rest.ends_with("ip") || rest.ends_with("mac"))
    return heading;
  if (has_word(rest, kOtherEquipment) || rest.starts_with("ilo")) {
    if (!has_word(rest, kPortWords)) heading.holds = Holds::equipment;
    return heading;
  }

  const bool is_guid = take_word(rest, {"guid"});
  const bool is_port = take_word(rest, kPortWords);
  const bool is_adapter = take_word(rest, {"hca", "nic", "adapter"});
  read_tier(rest, heading);
  if (is_adapter) heading.role = DeviceRole::host;
  const bool is_node = take_word(rest, {"node", "device", "system"}) || heading.role != DeviceRole::unknown;
  if (is_node || is_guid) heading.holds = Holds::node;
  if (is_adapter && !is_guid) heading.holds = Holds::adapter;
  if (is_port && !is_guid) heading.holds = Holds::port;
  read_side(rest, heading);
  if (is_guid) heading.fit = Fit::guid;
  if (heading.side.empty() && heading.role != DeviceRole::unknown)
    heading.side = heading.role == DeviceRole::host ? "host" : "switch";
  return heading;
}

/// Some headings mean what they do only beside others.
std::vector<Heading> read_headings(const std::vector<std::string>& texts) {
  std::vector<Heading> headings;
  headings.reserve(texts.size());
  for (const std::string& text : texts) headings.push_back(read_heading(headings.size(), text));
  const bool is_netbox_import = std::ranges::count(headings, "sideadevice", &Heading::letters) > 0;
  // Beside a host, a lone "Uplink" may as well be a remark.
  const bool links_are_ports = std::ranges::count_if(headings, is_bare_link) == 2 ||
                               std::ranges::count(headings, DeviceRole::host, &Heading::role) == 0;
  for (Heading& heading : headings) {
    if ((is_netbox_import && is_one_of(heading.letters, {"sideaname", "sidebname"})) ||
        (links_are_ports && is_bare_link(heading)))
      heading.holds = Holds::port;
    // "Patch Panel,Port"
    if (heading.column > 0 && headings[heading.column - 1].holds == Holds::equipment &&
        heading.letters == "port")
      heading.holds = Holds::other;
  }
  return headings;
}

/// The best two or fewer, in the order of the columns. More if it cannot be told which.
std::vector<Heading> best_columns(std::vector<Heading> found, Holds holds) {
  std::erase_if(found, [&](const Heading& heading) { return heading.holds != holds; });
  // Of two columns for one end, as "Peer Node" and "Peer GUID", the better one counts.
  const std::vector<Heading> all = found;
  std::erase_if(found, [&](const Heading& heading) {
    return !heading.side.empty() && std::ranges::any_of(all, [&](const Heading& other) {
      return other.side == heading.side && other.fit < heading.fit;
    });
  });
  std::ranges::stable_sort(found, {}, &Heading::fit);
  while (found.size() > 2 && found.back().fit > found[1].fit) found.pop_back();
  std::ranges::sort(found, {}, &Heading::column);
  return found;
}

/// "node01,Port 1,switch2,Port 3" is a cable, and "Node 1,Port 1,Node 2,Port 2" a header.
bool is_data(std::span<const Heading> nodes, std::span<const Heading> ports) {
  const auto has_digits = [](const Heading& heading) { return !heading.digits.empty(); };
  if (std::ranges::none_of(nodes, has_digits) && std::ranges::none_of(ports, has_digits)) return false;
  const auto are_first_and_second = [&](std::span<const Heading> pair) {
    return std::ranges::none_of(pair, has_digits) ||
           (pair.size() == 2 && pair[0].letters == pair[1].letters &&
            is_one_of(pair[0].digits + pair[1].digits, {"12", "21"}));
  };
  return !are_first_and_second(nodes) || !are_first_and_second(ports);
}

/// Whether the heading of a port says that it is of `node`, at whose other end is `other`.
bool is_port_of(const Heading& port, const Heading& node, const Heading& other) {
  if (port.tier != Tier::none && node.side == other.side) return port.tier == node.tier;
  if (is_bare_link(port) && node.tier != Tier::none && other.tier != Tier::none)
    return port.letters == "uplink" ? node.tier < other.tier : node.tier > other.tier;
  return port.side == node.side;
}

/// "Tray Port" is of something that is neither of the nodes.
bool is_of_unknown_thing(const Heading& port, std::span<const Heading> nodes) {
  if (port.fit != Fit::loose || !port.side.empty() || has_word(port.letters, kFabricWords)) return false;
  std::string rest = port.letters;
  take_word(rest, kPortWords);
  take_word(rest, {"name", "number", "num"});
  return std::ranges::none_of(nodes, [&](const Heading& node) { return has_word(node.letters, {rest}); });
}

/// Ports go with the node whose side they name, and otherwise in the order of the columns.
bool assign_ports(PlanHeader::Cable& cable, std::span<const Heading> nodes, std::vector<Heading> ports,
                  std::span<const Heading> adapters) {
  const auto fits = [&](std::size_t node, std::size_t port) {
    return is_port_of(ports[port], nodes[node], nodes[1 - node]) ? 1 : 0;
  };
  const auto host = std::ranges::find(nodes, DeviceRole::host, &Heading::role);
  const std::size_t host_side = host == nodes.begin() ? 0 : 1;
  if (adapters.size() == 1 && host != nodes.end()) cable.ends.at(host_side).adapter = adapters[0].column;
  if (adapters.size() == 2) {
    for (const std::size_t side : {0U, 1U}) cable.ends.at(side).adapter = adapters[side].column;
  }
  if (ports.size() == 2) {
    if (fits(0, 1) + fits(1, 0) > fits(0, 0) + fits(1, 1)) std::swap(ports[0], ports[1]);
    for (const std::size_t side : {0U, 1U}) cable.ends.at(side).port = ports[side].column;
    return true;
  }
  // "Host,Switch,Switch Port" leaves out the host's.
  if (ports.size() != 1 || host == nodes.end() || nodes[1 - host_side].role != DeviceRole::switch_device ||
      ports[0].role == DeviceRole::host)
    return false;
  cable.ends.at(1 - host_side).port = ports[0].column;
  return true;
}

/// The first column that `holds` something for the rail with these digits, or else for all rails.
std::optional<std::size_t> column_for(std::span<const Heading> headings, Holds holds,
                                      std::optional<std::string_view> digits = std::nullopt) {
  std::optional<std::size_t> common;
  for (const Heading& heading : headings) {
    if (heading.holds != holds) continue;
    if (!digits || heading.digits == *digits) return heading.column;
    if (heading.digits.empty() && !common) common = heading.column;
  }
  return common;
}

/// For "Host,Rail 0 Switch,Rail 0 Port,Rail 1 Switch,Rail 1 Port". Empty for any other layout.
std::vector<PlanHeader::Cable> cables_of_rails(const std::vector<Heading>& headings) {
  const auto host = std::ranges::find_if(headings, [](const Heading& heading) {
    return heading.holds == Holds::node && heading.role != DeviceRole::switch_device &&
           heading.fit == Fit::exact && heading.digits.empty();
  });
  if (host == headings.end()) return {};
  std::vector<PlanHeader::Cable> cables;
  for (const Heading& node : headings) {
    if (node.holds != Holds::node || node.column == host->column || node.fit == Fit::guid) continue;
    if (node.role != DeviceRole::switch_device || node.digits.empty()) return {};
    PlanHeader::Cable cable{
        {{{.node = host->column, .role = DeviceRole::host}, {.node = node.column, .role = node.role}}},
        column_for(headings, Holds::rate, node.digits),
        column_for(headings, Holds::width, node.digits)};
    for (const Heading& heading : headings) {
      if (heading.digits != node.digits) continue;
      if (heading.holds == Holds::adapter) cable.ends[0].adapter = heading.column;
      std::optional<std::size_t>& port = cable.ends.at(heading.role == DeviceRole::host ? 0 : 1).port;
      if (heading.holds == Holds::port && std::exchange(port, heading.column)) return {};
    }
    if (!cable.ends[1].port) return {};
    cables.push_back(cable);
  }
  if (cables.size() < 2) cables.clear();
  return cables;
}

/// For the usual layout, with a cable in each row. False if the headings are no header.
bool find_cable(const std::vector<Heading>& headings, PlanHeader& header) {
  const std::vector<Heading> nodes = best_columns(headings, Holds::node);
  const std::vector<Heading> ports = best_columns(headings, Holds::port);
  if (nodes.size() < 2 || ports.empty() || is_data(nodes, ports)) return false;
  if (nodes.size() > 2 || ports.size() > 2) {
    std::vector<std::string> names;
    for (const Heading& heading : nodes.size() > 2 ? nodes : ports)
      names.push_back(header.headings[heading.column]);
    header.ambiguity =
        fmt::format("the columns '{}' could all hold {}s, and a cable has two; rename or delete the others",
                    fmt::join(names, "', '"), nodes.size() > 2 ? "node" : "port");
    return ports.size() >= 2;
  }
  PlanHeader::Cable cable{.rate = column_for(headings, Holds::rate),
                          .width = column_for(headings, Holds::width)};
  if (!assign_ports(cable, nodes, ports, best_columns(headings, Holds::adapter))) return false;
  const auto stranger =
      std::ranges::find_if(ports, [&](const Heading& port) { return is_of_unknown_thing(port, nodes); });
  if (stranger != ports.end()) {
    header.ambiguity =
        fmt::format("the column '{}' may hold the ports of neither '{}' nor '{}'; rename or delete it",
                    header.headings[stranger->column], header.headings[nodes[0].column],
                    header.headings[nodes[1].column]);
    return true;
  }
  header.is_numbered = !nodes[0].digits.empty() || !ports[0].digits.empty();
  for (const std::size_t side : {0U, 1U}) {
    PlanHeader::End& end = cable.ends.at(side);
    end.node = nodes[side].column;
    // "Host A" and "Host B" are only devices.
    if (nodes[side].role == DeviceRole::switch_device || nodes[1 - side].role == DeviceRole::switch_device)
      end.role = nodes[side].role;
    const auto role = std::ranges::find_if(headings, [&](const Heading& heading) {
      return heading.holds == Holds::role && heading.fit == Fit::exact && !heading.side.empty() &&
             heading.side == nodes[side].side;
    });
    if (role != headings.end()) end.stated_role = role->column;
  }
  header.cables = {cable};
  return true;
}

constexpr std::size_t kLongestHeader = 4096;

}  // namespace

bool PlanHeader::is_of_an_end(std::size_t column) const {
  const auto has_it = [&](const End& end) {
    return end.node == column || end.adapter == column || end.port == column;
  };
  return std::ranges::any_of(cables,
                             [&](const Cable& cable) { return std::ranges::any_of(cable.ends, has_it); });
}

std::optional<PlanHeader> plan_header(std::string_view row) {
  if (row.size() > kLongestHeader) return std::nullopt;
  const std::string lower = lower_case(row);
  if (!has_word(lower, kPortWords) && !has_word(lower, {"uplink", "side"})) return std::nullopt;
  PlanHeader header{separator_of(row)};
  header.headings = cells_of(lower, header.separator);
  const std::vector<Heading> headings = read_headings(header.headings);
  header.cables = cables_of_rails(headings);
  if (header.cables.empty() && !find_cable(headings, header)) return std::nullopt;
  if (const auto rate = column_for(headings, Holds::rate))
    header.has_rates_in_bytes = has_unit_of_bytes(cells_of(row, header.separator).at(*rate));
  return header;
}

std::string_view missing_plan_column(std::string_view row) {
  if (row.size() > kLongestHeader) return {};
  std::vector<Heading> headings = read_headings(cells_of(lower_case(row), separator_of(row)));
  // Any sentence may have such words.
  std::erase_if(headings, [](const Heading& heading) { return heading.fit >= Fit::loose; });
  const std::vector<Heading> nodes = best_columns(headings, Holds::node);
  const std::vector<Heading> ports = best_columns(headings, Holds::port);
  if (nodes.empty() || nodes.size() + ports.size() < 2 || nodes.size() > 2 || is_data(nodes, ports))
    return {};
  if (nodes.size() == 1) return "the second node";
  return ports.empty() ? "the ports" : "the other port";
}

}  // namespace fabscope::importers
