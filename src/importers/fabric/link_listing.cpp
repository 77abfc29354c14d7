#include "importers/fabric/link_listing.h"

#include <algorithm>
#include <unordered_map>

#include "base/text/units.h"
#include "model/naming.h"
#include "topology/cut.h"

namespace fabscope::importers {
namespace {

using model::NodeIndex;
using model::NodeType;
using model::PortRef;

bool is_assigned(Lid lid) { return lid && lid.value <= Lid::kLastUnicast; }

/// The same for a line and for the one from its other end, once that one's ends are swapped.
std::string key_of_link(const LinkLine::End& from, const LinkLine::End& to) {
  if (from.guid && to.guid)
    return fmt::format("{} {} {} {}", from.guid.value, from.number, to.guid.value, to.number);
  const bool has_lids = is_assigned(from.lid) && is_assigned(to.lid);
  return fmt::format("{} {} {} {}\n{}\n{}", from.lid.value, from.number, to.lid.value, to.number,
                     has_lids ? "" : from.description.value_or(""),
                     has_lids ? "" : to.description.value_or(""));
}

/// Of the switches that have been built, with and without a port for an aggregation node.
bool is_usual_port_count(std::size_t ports) {
  constexpr auto kCounts = std::to_array<std::size_t>(
      {8, 12, 18, 24, 32, 36, 37, 40, 41, 64, 65, 72, 73, 80, 81, 128, 129, 144, 145});
  return std::ranges::binary_search(kCounts, ports);
}

class LinkJoiner {
 public:
  explicit LinkJoiner(Reading& reading) : reading_(reading), builder_(reading) {}

  model::Fabric join(std::vector<LinkRecord>& records) {
    for (LinkRecord& record : records) add_record(record);
    recorded_ = builder_.fabric.nodes.size();
    for (const Half& half : halves_) connect(half);
    note_what_is_missing(records);
    return std::move(builder_.fabric);
  }

 private:
  /// A link as one of its ends shows it.
  struct Half {
    PortRef port;
    const LinkLine* line = nullptr;
    const LinkLine::End* far = nullptr;
  };

  static NodeType type_of(const LinkRecord& record) {
    if (record.type) return *record.type;
    const LinkLine& first = record.lines.front();
    // Outside the layout of --line, only an adapter's line has a GUID.
    if (!record.description) return first.near.guid ? NodeType::adapter : NodeType::switch_node;
    const LinkLine& last = record.lines.back();
    return likely_type(*record.description, is_switch_port_number(last.near.number) || !first.far ||
                                                (&last != &first && last.near.guid == first.near.guid));
  }

  void add_record(LinkRecord& record) {
    has_gaps_ = has_gaps_ || record.lines.empty() || !record.description;
    if (record.lines.empty()) return;
    model::Fabric& fabric = builder_.fabric;
    const NodeType type = type_of(record);
    record.type = type;
    const Guid guid = record.guid ? record.guid : record.lines.front().near.guid;
    const Lid lid = record.lines.front().near.lid;
    auto node = fabric.find(guid);
    if (const auto known = by_lid_.find(lid.value); !guid && known != by_lid_.end()) node = known->second;
    if (!node)
      node = builder_.add({.guid = guid, .type = type, .description = record.description.value_or("")});
    if (!node) return;
    if (fabric.nodes[*node].is_switch()) {
      fabric[{*node, 0}].guid = fabric.nodes[*node].guid;
      has_gaps_ = has_gaps_ || record.lines.back().near.number != record.lines.size() ||
                  record.lines.size() < kFewestSwitchPorts;
    }
    std::vector<PortRef> unanswered;
    std::size_t answered = 0;
    for (LinkLine& line : record.lines) {
      line.near.description = record.description;
      const auto port = add_line(*node, line);
      if (port && !line.far && fabric[*port].has_link()) unanswered.push_back(*port);
      answered += line.far ? 1U : 0U;
    }
    // With --hops, the switches at the edge of the scan say the same of all that lies beyond.
    if (unanswered.size() > std::max<std::size_t>(answered, 1)) {
      has_gaps_ = true;
      return;
    }
    for (const PortRef port : unanswered)
      fabric.unanswered.push_back(
          {port, model::UnansweredQuery::Subject::neighbour, "iblinkinfo got no answer"});
  }

  std::optional<PortRef> add_line(NodeIndex node, const LinkLine& line) {
    model::Fabric& fabric = builder_.fabric;
    const PortRef port{node, line.near.number};
    if (fabric.has(port) && fabric[port].state != model::PortState::unknown) {
      ++repeated_;
      return std::nullopt;
    }
    if (!add_link_end(builder_, node, line.near)) return std::nullopt;
    line.describe(fabric[port]);
    ++listed_ports_;
    if (is_assigned(line.near.lid)) by_lid_.emplace(line.near.lid.value, node);
    if (!line.far) return port;
    halves_.push_back({port, &line, &*line.far});
    by_key_[key_of_link(line.near, *line.far)].push_back(port);
    return port;
  }

  void connect(const Half& half) {
    model::Fabric& fabric = builder_.fabric;
    if (const auto& peer = fabric[half.port].peer) return name_if_unnamed(peer->node, *half.far);
    const std::vector<PortRef>& alike = by_key_.at(key_of_link(half.line->near, *half.far));
    const auto back = by_key_.find(key_of_link(*half.far, half.line->near));
    if (back == by_key_.end()) return connect_to_unlisted(half);
    const std::vector<PortRef>& others = back->second;
    // Where both ends look the same, the two lines have one key.
    if (others.size() != (&others == &alike ? 2 : 1) || alike.size() != others.size()) {
      ++unplaced_;
      return;
    }
    const PortRef far = others.front() == half.port ? others.back() : others.front();
    builder_.connect(half.port, far);
    name_if_unnamed(far.node, *half.far);
  }

  /// An excerpt may lack a node's heading.
  void name_if_unnamed(NodeIndex node, const LinkLine::End& end) {
    std::string& description = builder_.fabric.nodes[node].description;
    if (description.empty()) description = end.description.value_or("");
  }

  /// The node that a far end is on, if the file has shown it before.
  std::optional<NodeIndex> find_node(const LinkLine::End& end, const std::string& description) {
    const model::Fabric& fabric = builder_.fabric;
    const auto fits = [&](NodeIndex node) {
      const PortRef port{node, end.number};
      const std::string& known = fabric.nodes[node].description;
      return (known.empty() || known == description) &&
             (!fabric.has(port) || (!fabric[port].peer && fabric[port].state == model::PortState::unknown));
    };
    if (const auto node = fabric.find(end.guid)) return node;
    if (const auto known = by_lid_.find(end.lid.value); known != by_lid_.end() && fits(known->second))
      return known->second;
    const auto known = by_description_.find(description);
    return known != by_description_.end() && fits(known->second) ? std::optional(known->second)
                                                                 : std::nullopt;
  }

  void connect_to_unlisted(const Half& half) {
    model::Fabric& fabric = builder_.fabric;
    const LinkLine::End& end = *half.far;
    const std::string description = end.description.value_or("");
    const bool is_of_adapter = !fabric.nodes[half.port.node].is_switch();
    auto node = find_node(end, description);
    if (!node) {
      const NodeType type = likely_type(description, is_of_adapter || is_switch_port_number(end.number));
      node = builder_.add({.guid = end.guid, .type = type});
      if (!node) return;
      // The ports of an adapter have a LID each, and a switch that has none is known by nothing else.
      if (type == NodeType::adapter ? model::host_in(description).has_value()
                                    : !is_assigned(end.lid) && !end.guid)
        by_description_[description] = *node;
    }
    const auto far = add_link_end(builder_, *node, end);
    if (!far) return;
    name_if_unnamed(*node, end);
    if (is_assigned(end.lid)) by_lid_.emplace(end.lid.value, *node);
    fabric[*far].supported = fabric[*far].enabled = half.line->supported;
    builder_.connect(half.port, *far);
    ++(fabric.nodes[*node].is_switch() ? unlisted_switch_ports_ : unlisted_adapter_ports_);
  }

  /// No line ends the output, so a cut in the last switch's ports shows only in how many it has. So does an
  /// excerpt of the only switch's first ports.
  static bool lacks_last_ports(const std::vector<LinkRecord>& records) {
    std::vector<std::size_t> counts;
    for (const LinkRecord& record : records) {
      if (record.type == NodeType::switch_node) counts.push_back(record.lines.size());
    }
    if (counts.empty() || is_usual_port_count(counts.back())) return false;
    const bool has_down_port = std::ranges::any_of(records, [](const LinkRecord& record) {
      return !std::ranges::all_of(record.lines, [](const LinkLine& line) { return line.far.has_value(); });
    });
    if (records.back().type != NodeType::switch_node) return counts.size() == 1 && !has_down_port;
    return std::ranges::count(counts, counts.back()) == 1;
  }

  void note_what_is_missing(const std::vector<LinkRecord>& records) {
    const model::Fabric& fabric = builder_.fabric;
    const std::uint64_t last_line = reading_.lines().number();
    if (repeated_ > 0) reading_.note(fmt::format("lists {} twice", counted(repeated_, "port")));
    if (unplaced_ > 0)
      reading_.note_part(fmt::format(
          "the far ends of {} have neither LIDs nor names of their own, as when no subnet manager runs; "
          "iblinkinfo --line gives their GUIDs",
          counted(unplaced_, "port")));
    if (recorded_ == 0) return;
    const auto count_of = [&](NodeType type) { return std::ranges::count(records, type, &LinkRecord::type); };
    const bool has_adapters = count_of(NodeType::adapter) > 0;
    // --switches-only shows every cable.
    const bool lacks_records = unlisted_switch_ports_ > 0 || (has_adapters && unlisted_adapter_ports_ > 0);
    if (halves_.empty() && fabric.unanswered.empty()) {
      reading_.note_part("shows only ports that are down, and none of the links");
    } else if (count_of(NodeType::switch_node) == 0 && lacks_records) {
      reading_.note_part(fmt::format("line {}: it ends without having shown a switch's links", last_line));
    } else if (lacks_records || has_gaps_ || lacks_last_ports(records) ||
               (unplaced_ == 0 && !topology::is_connected(fabric))) {
      reading_.note_part(
          fmt::format("line {}: the file is cut short here, or is an excerpt: it has lines for only {} of {}",
                      last_line, counted(listed_ports_, "port"), counted(recorded_, "node")));
    }
  }

  Reading& reading_;
  Builder builder_;
  std::vector<Half> halves_;
  std::unordered_map<std::string, std::vector<PortRef>> by_key_;
  std::unordered_map<std::uint32_t, NodeIndex> by_lid_;
  /// Of nodes that only far ends show.
  std::unordered_map<std::string, NodeIndex> by_description_;
  std::size_t recorded_ = 0;
  std::size_t listed_ports_ = 0;
  std::size_t repeated_ = 0;
  std::size_t unplaced_ = 0;
  std::size_t unlisted_switch_ports_ = 0;
  std::size_t unlisted_adapter_ports_ = 0;
  bool has_gaps_ = false;
};

}  // namespace

model::Fabric fabric_of(std::vector<LinkRecord> records, Reading& reading) {
  return LinkJoiner(reading).join(records);
}

}  // namespace fabscope::importers
