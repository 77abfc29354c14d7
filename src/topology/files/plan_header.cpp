#include "topology/files/plan_header.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <span>

#include "base/text.h"
#include "base/text_file.h"

namespace fabscope::topology {
namespace {

using Words = std::initializer_list<std::string_view>;

/// NetBox calls a port a termination.
const Words kPortWords{"port", "interface", "termination"};

struct Heading {
  enum class Holds : std::uint8_t { other, node, adapter, port, rate, width };
  /// The better, the lower.
  enum class Fit : std::uint8_t { exact, side_only, loose, guid };

  std::size_t column = 0;
  Holds holds = Holds::other;
  Fit fit = Fit::exact;
  /// Which end it is of: "near", "far", "host" or "switch". Empty if it does not say.
  std::string_view side;
  DeviceRole role = DeviceRole::unknown;
  std::string digits;
  std::string letters;
};

using Holds = Heading::Holds;
using Fit = Heading::Fit;

/// Takes the first of `words` that `text` has out of it. Headings run words together, as in "STARTDEVICE".
bool take_word(std::string& text, Words words) {
  return std::ranges::any_of(words, [&](std::string_view word) {
    const std::size_t at = text.find(word);
    if (at != std::string::npos) text.erase(at, word.size());
    return at != std::string::npos;
  });
}

bool is_one_of(std::string_view text, Words words) { return std::ranges::count(words, text) > 0; }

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
  if (take_word(rest,
                {"type", "rack", "model", "label", "location", "state", "status", "serial", "address"}) ||
      rest.ends_with("lid") || rest.ends_with("ip") || rest.ends_with("mac"))
    return heading;

  const bool is_guid = take_word(rest, {"guid"});
  const bool is_port = take_word(rest, kPortWords);
  const bool is_adapter = take_word(rest, {"hca", "nic", "adapter"});
  if (take_word(rest, {"switch", "leaf", "spine"})) heading.role = DeviceRole::switch_device;
  if (take_word(rest, {"host", "server"}) || is_adapter) heading.role = DeviceRole::host;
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

/// Ports go with the node whose side they name, and otherwise in the order of the columns.
bool assign_ports(PlanHeader& header, std::span<const Heading> nodes, std::vector<Heading> ports,
                  std::span<const Heading> adapters) {
  const auto fits = [&](std::size_t node, std::size_t port) {
    return nodes[node].side == ports[port].side ? 1 : 0;
  };
  const auto host = std::ranges::find(nodes, DeviceRole::host, &Heading::role);
  const std::size_t host_side = host == nodes.begin() ? 0 : 1;
  if (adapters.size() == 1 && host != nodes.end()) header.ends.at(host_side).adapter = adapters[0].column;
  if (adapters.size() == 2) {
    for (const std::size_t side : {0U, 1U}) header.ends.at(side).adapter = adapters[side].column;
  }
  if (ports.size() == 2) {
    if (fits(0, 1) + fits(1, 0) > fits(0, 0) + fits(1, 1)) std::swap(ports[0], ports[1]);
    for (const std::size_t side : {0U, 1U}) header.ends.at(side).port = ports[side].column;
    return true;
  }
  // "Host,Switch,Switch Port" leaves out the host's.
  if (ports.size() != 1 || host == nodes.end() || nodes[1 - host_side].role != DeviceRole::switch_device ||
      ports[0].role == DeviceRole::host)
    return false;
  header.ends.at(1 - host_side).port = ports[0].column;
  return true;
}

}  // namespace

std::optional<PlanHeader> plan_header(std::string_view row) {
  constexpr std::size_t kLongestHeader = 4096;
  if (row.size() > kLongestHeader) return std::nullopt;
  const std::string lower = lower_case(row);
  if (std::string rest = lower; !take_word(rest, kPortWords)) return std::nullopt;
  PlanHeader header{separator_of(row)};
  header.headings = cells_of(lower, header.separator);
  std::vector<Heading> headings;
  for (const std::string& text : header.headings) {
    const Heading& heading = headings.emplace_back(read_heading(headings.size(), text));
    if (heading.holds == Holds::rate && !header.rate) header.rate = heading.column;
    if (heading.holds == Holds::width && !header.width) header.width = heading.column;
  }
  const std::vector<Heading> nodes = best_columns(headings, Holds::node);
  const std::vector<Heading> ports = best_columns(headings, Holds::port);
  if (nodes.size() < 2 || ports.empty() || is_data(nodes, ports)) return std::nullopt;
  if (nodes.size() > 2 || ports.size() > 2) {
    std::vector<std::string> names;
    for (const Heading& heading : nodes.size() > 2 ? nodes : ports)
      names.push_back(header.headings[heading.column]);
    header.ambiguity =
        fmt::format("the columns '{}' could all hold {}s, and a cable has two; rename or delete the others",
                    fmt::join(names, "', '"), nodes.size() > 2 ? "node" : "port");
    return ports.size() < 2 ? std::nullopt : std::optional(header);
  }
  if (!assign_ports(header, nodes, ports, best_columns(headings, Holds::adapter))) return std::nullopt;
  header.is_numbered = !nodes[0].digits.empty() || !ports[0].digits.empty();
  for (const std::size_t side : {0U, 1U}) {
    header.ends.at(side).node = nodes[side].column;
    // "Host A" and "Host B" are only devices.
    const bool says_role =
        nodes[side].role == DeviceRole::switch_device || nodes[1 - side].role == DeviceRole::switch_device;
    if (says_role) header.ends.at(side).role = nodes[side].role;
  }
  return header;
}

}  // namespace fabscope::topology
