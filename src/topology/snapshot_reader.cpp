#include "base/text/parse.h"
#include "topology/snapshot.h"
#include "topology/snapshot_format.h"
#include "topology/snapshot_physical.h"
#include "topology/snapshot_values.h"

namespace fabscope::topology {
namespace {

using model::Fabric;
using model::PortCounters;

Guid guid_at(const Json& json, const char* key) { return Guid::parse(text_at(json, key)).value_or(Guid{}); }

std::vector<model::Counter> counters_named(const Json& keys) {
  std::vector<model::Counter> counters;
  for (const Json& key : keys) {
    if (const auto* info = model::find_counter(key.get_ref<const std::string&>()))
      counters.push_back(info->counter);
  }
  return counters;
}

PortCounters loaded_counters(const Json& json) {
  PortCounters counters;
  if (json.contains("at")) counters.at = time_at(json, "at");
  const auto stuck =
      json.contains("saturated") ? counters_named(json["saturated"]) : std::vector<model::Counter>();
  for (const auto& [key, value] : json.items()) {
    if (const auto* info = model::find_counter(key))
      counters.set(info->counter, number_in<std::uint64_t>(value),
                   std::ranges::count(stuck, info->counter) > 0);
  }
  return counters;
}

model::LinkHealth loaded_health(const Json& json) {
  model::LinkHealth health{number_at<unsigned>(json, "quality"), number_at<unsigned>(json, "lanes_down")};
  for (const Json& fall : json.at("falls"))
    health.link_downs.push_back({time_at(fall, "at"), text_at(fall, "reason")});
  for (const Json& score : json.at("scores"))
    health.scores.push_back({text_at(score, "category"), number_at<std::uint64_t>(score, "value"),
                             number_at<std::uint64_t>(score, "threshold")});
  if (json.contains("errors_since")) health.errors_since = time_at(json, "errors_since");
  health.errors_may_be_older = json.value("errors_may_be_older", false);
  return health;
}

std::map<model::Subnet::Field, model::Provenance> loaded_provenance(const Json& json) {
  std::map<model::Subnet::Field, model::Provenance> merged;
  for (unsigned value = 0; value <= static_cast<unsigned>(model::Subnet::kLastField); ++value) {
    const auto field = static_cast<model::Subnet::Field>(value);
    const auto entry = json.find(std::string(name_of(field)));
    if (entry == json.end()) continue;
    merged[field].source = text_at(*entry, "source");
    if (entry->contains("seen_at")) merged[field].seen_at = time_at(*entry, "seen_at");
  }
  return merged;
}

class SnapshotReader {
 public:
  SnapshotReader(Reading& reading, Contents& contents)
      : reading_(reading), contents_(contents), builder_(reading) {}

  void read() {
    while (const auto text = reading_.next()) {
      try {
        const Json line = Json::parse(*text);
        if (line.contains("fabscope_snapshot") && !read_header(line)) return;
        if (line.contains("gap")) reading_.note_gap(text_at(line, "gap"));
        if (line.contains("index")) read_node(line);
        if (line.contains("more_ports")) read_more_ports(line["more_ports"]);
        if (line.contains("subnet")) read_subnet(line["subnet"]);
        if (line.contains("silence")) read_silence(line["silence"]);
        if (line.contains("twin")) read_twin(line["twin"]);
        if (line.contains("quarantined")) read_quarantined(line["quarantined"]);
        if (line.contains("remark")) read_remark(line["remark"]);
        whole_ = line.contains("end");
      } catch (const std::bad_alloc&) {
        throw;
      } catch (const std::exception& error) {
        reading_.reject(fmt::format("is damaged: {:.160}", error.what()));
      }
    }
    note_lost_nodes();
    for (const auto& [from, to] : cables_) {
      const auto near = resolved(from);
      const auto far = resolved(to);
      if (near && far && far->number != 0) builder_.connect(*near, *far);
    }
    contents_.fabrics.push_back(std::move(builder_.fabric));
  }

 private:
  /// The file does not say how many nodes it had, but its cables show some that it has lost.
  void note_lost_nodes() {
    std::size_t nodes = 0;
    for (const auto& [saved_index, index] : by_index_) nodes = std::max(nodes, std::size_t{saved_index} + 1);
    for (const auto& [from, to] : cables_) nodes = std::max(nodes, std::size_t{to.node} + 1);
    if (by_index_.size() < nodes) {
      reading_.note_cut(by_index_.size(), nodes, whole_);
    } else if (!whole_) {
      reading_.note("is cut short");
    }
  }

  bool read_header(const Json& line) {
    if (const auto version = number_at<std::uint64_t>(line, "fabscope_snapshot");
        version > kSnapshotVersion) {
      reading_.note(fmt::format("is a version {} snapshot, from a newer fabscope; this one reads version {}",
                                version, kSnapshotVersion));
      return false;
    }
    std::vector<model::Subnet>& subnets = builder_.fabric.subnets;
    subnets.resize(std::max<std::size_t>(subnets.size(), number_at<std::uint8_t>(line, "subnets")),
                   subnets.front());
    return true;
  }

  static model::PortRef reference_in(const Json& json) {
    return {number_in<model::NodeIndex>(json.at(0)),
            number_in(json.at(1), unsigned{model::Fabric::kMaxPorts})};
  }

  /// Nothing if the node's line was lost.
  [[nodiscard]] std::optional<model::PortRef> resolved(model::PortRef port) const {
    const auto node = by_index_.find(port.node);
    if (node == by_index_.end() || !builder_.fabric.has({node->second, port.number})) return std::nullopt;
    return model::PortRef{node->second, port.number};
  }

  [[nodiscard]] model::Port loaded_port(const Json& json) const {
    model::Port port{
        .state = named_at(json, "state", model::PortState::active),
        .rate = {number_at(json, "width", 16U), text_at(json, "speed")},
        .subnet = number_at(json, "subnet", static_cast<std::uint16_t>(builder_.fabric.subnets.size() - 1)),
        .guid = guid_at(json, "guid"),
        .lmc = number_at<std::uint8_t>(json, "lmc", 7),
        .label = text_at(json, "label")};
    if (const auto rate = model::LinkRate::parse(port.rate.speed); rate.stated_bits_per_second != 0)
      port.rate = {.lanes = port.rate.lanes, .stated_bits_per_second = rate.stated_bits_per_second};
    if (json.contains("bits_per_second"))
      port.rate.stated_bits_per_second = number_at<std::uint64_t>(json, "bits_per_second");
    if (json.contains("width_code")) port.rate.width_code = number_at<unsigned>(json, "width_code");
    port.supported = model::RateSet::parse(text_at(json, "supported"));
    port.enabled =
        json.contains("enabled") ? model::RateSet::parse(text_at(json, "enabled")) : port.supported;
    if (json.contains("refused_counters")) port.refused_counters = counters_named(json["refused_counters"]);
    if (json.contains("lid")) port.lid = Lid{number_at<std::uint32_t>(json, "lid")};
    return port;
  }

  static std::vector<std::uint8_t> loaded_table(std::string_view digits) {
    std::vector<std::uint8_t> table(digits.size() / 2);
    for (std::size_t lid = 0; lid < table.size(); ++lid) {
      const auto port = whole_number(digits.substr(2 * lid, 2), 16);
      if (!port) throw Malformed("a forwarding table is not hexadecimal");
      table[lid] = static_cast<std::uint8_t>(*port);
    }
    return table;
  }

  static const Json& ports_in(const Json& line) {
    const Json& ports = line.at("ports");
    if (!ports.is_array() || ports.empty() || ports.size() > kPortsPerLine)
      throw Malformed("a line has 1 to 255 ports");
    return ports;
  }

  void read_node(const Json& line) {
    const auto saved_index = number_at<model::NodeIndex>(line, "index");
    const Json& ports = ports_in(line);
    if (by_index_.contains(saved_index)) throw Malformed("another node has this index");
    const auto index =
        builder_.add({.guid = guid_at(line, "guid"),
                      .system_guid = guid_at(line, "system_guid"),
                      .type = named_at(line, "type", model::NodeType::aggregation),
                      .vendor_id = number_at<std::uint32_t>(line, "vendor_id"),
                      .device_id = number_at<std::uint16_t>(line, "device_id"),
                      .enhanced_port0 = line.contains("enhanced_port0"),
                      .description = text_at(line, "description"),
                      .mapped_name = text_at(line, "mapped_name"),
                      .forwarding = loaded_table(text_at(line, "forwarding")),
                      .forwarding_is_partial = line.contains("forwarding_is_partial"),
                      .chip = line.contains("chip") ? loaded_chip(line["chip"]) : model::Chip{}});
    Fabric& fabric = builder_.fabric;
    if (!index || !builder_.reach({*index, static_cast<unsigned>(ports.size() - 1)}) ||
        !has_room_for_table(reading_, contents_, fabric.nodes[*index].forwarding.size()))
      return;
    by_index_.emplace(saved_index, *index);
    fabric[{*index, 0}] = loaded_port(ports[0]);
    for (unsigned number = 1; number < ports.size(); ++number)
      read_port(ports[number], saved_index, {*index, number});
  }

  void read_more_ports(const Json& json) {
    const model::PortRef first = reference_in(json.at("from"));
    const Json& ports = ports_in(json);
    const auto node = by_index_.find(first.node);
    if (node == by_index_.end() || builder_.fabric.nodes[node->second].ports.size() != first.number ||
        first.number < kPortsPerLine || !builder_.fabric.nodes[node->second].forwarding.empty())
      throw Malformed("these ports do not follow those of a node without a forwarding table");
    for (unsigned offset = 0; offset < ports.size(); ++offset) {
      const model::PortRef at{node->second, first.number + offset};
      if (builder_.reach(at)) read_port(ports[offset], first.node, at);
    }
  }

  void read_port(const Json& json, model::NodeIndex saved_index, model::PortRef at) {
    Fabric& fabric = builder_.fabric;
    model::Port& port = fabric[at] = loaded_port(json);
    // Unless the file says otherwise, a node without a GUID came from a plan, where a label replaces the
    // number.
    port.has_made_up_number =
        !port.label.empty() && json.value("made_up_number", !fabric.nodes[at.node].guid);
    if (port.has_made_up_number && port.label == kUnnamedPort) port.label.clear();
    if (json.contains("peer"))
      cables_.emplace_back(model::PortRef{saved_index, at.number}, reference_in(json["peer"]));
    load_physical_members(json, fabric, at);
    if (json.contains("health")) fabric.health[at] = loaded_health(json["health"]);
    if (json.contains("earlier_counters")) fabric.earlier.add(at) = loaded_counters(json["earlier_counters"]);
    if (json.contains("counters")) fabric.latest.add(at) = loaded_counters(json["counters"]);
  }

  void read_subnet(const Json& json) {
    model::Subnet& subnet = builder_.fabric.subnets.at(subnets_read_++);
    subnet.adaptive_routing = json.at("adaptive_routing").get<bool>();
    if (json.contains("omni_path")) subnet.link_layer = model::LinkLayer::omni_path;
    subnet.has_skipped_counters = json.contains("skipped_counters");
    subnet.is_asked_by_limited_member = json.contains("limited_member");
    if (json.contains("seen_at")) subnet.seen_at = time_at(json, "seen_at");
    if (json.contains("origin")) subnet.origin = resolved(reference_in(json["origin"]));
    if (json.contains("merged")) subnet.merged = loaded_provenance(json["merged"]);
    if (!json.contains("managers")) return;
    std::vector<model::Manager> managers;
    for (const Json& manager : json["managers"]) {
      const auto port = resolved(reference_in(manager.at("port")));
      if (!port) return;
      managers.push_back({*port, number_at<unsigned>(manager, "priority"), text_at(manager, "state")});
    }
    subnet.managers = std::move(managers);
  }

  void read_silence(const Json& json) {
    const auto subject = named_at(json, "subject", model::UnansweredQuery::Subject::counters);
    if (const auto port = resolved(reference_in(json.at("port"))))
      builder_.fabric.unanswered.push_back({*port, subject, text_at(json, "reason")});
  }

  void read_quarantined(const Json& json) {
    if (const auto behind = resolved(reference_in(json.at("behind"))))
      builder_.fabric.quarantined.push_back(
          {*behind, guid_at(json, "guid"), text_at(json, "description"), text_at(json, "reasons")});
  }

  void read_remark(const Json& json) {
    builder_.fabric.remarks.push_back(
        {text_at(json, "source"), json.value("error", false), text_at(json, "event"),
         json.contains("port") ? resolved(reference_in(json["port"])) : std::nullopt, text_at(json, "text")});
  }

  void read_twin(const Json& json) {
    const auto claimed = resolved(reference_in(json.at("claimed")));
    const auto seen_from = resolved(reference_in(json.at("seen_from")));
    if (claimed && seen_from) builder_.fabric.duplicate_guids.push_back({*claimed, *seen_from});
  }

  Reading& reading_;
  Contents& contents_;
  Builder builder_;
  std::unordered_map<model::NodeIndex, model::NodeIndex> by_index_;
  std::vector<std::pair<model::PortRef, model::PortRef>> cables_;  ///< by saved index
  std::size_t subnets_read_ = 0;
  bool whole_ = false;
};

}  // namespace

void read_snapshot(Reading& reading, Contents& contents) { SnapshotReader(reading, contents).read(); }

}  // namespace fabscope::topology
