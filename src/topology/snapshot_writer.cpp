// Keys are in alphabetical order, as in every release, so that snapshots of one fabric can be compared as
// text.
#include <algorithm>
#include <map>
#include <utility>

#include "base/text/date.h"
#include "base/text/json_writer.h"
#include "topology/snapshot.h"
#include "topology/snapshot_format.h"
#include "topology/snapshot_physical.h"

namespace fabscope::topology {
namespace {

void write_reference(JsonWriter& json, model::PortRef port) {
  json.begin_array().value(port.node).value(port.number).end_array();
}

void write_counters(JsonWriter& json, const model::PortCounters& counters) {
  constexpr std::string_view kTime = "at";
  constexpr std::string_view kSaturated = "saturated";
  std::vector<std::pair<std::string_view, std::uint64_t>> members{{kTime, 0}};
  std::vector<std::string_view> saturated;
  for (const auto& [counter, is_saturated, value] : counters.entries()) {
    members.emplace_back(info_of(counter).key, value);
    if (is_saturated) saturated.emplace_back(info_of(counter).key);
  }
  if (!saturated.empty()) members.emplace_back(kSaturated, 0);
  std::ranges::sort(members);
  json.begin_object();
  for (const auto& [key, value] : members) {
    if (key == kTime) {
      if (counters.at != Time()) json.member(key, rfc3339(counters.at));
    } else if (key == kSaturated) {
      json.member(key, saturated);
    } else {
      json.member(key, value);
    }
  }
  json.end_object();
}

void write_health(JsonWriter& json, const model::LinkHealth& health) {
  json.begin_object();
  if (health.errors_may_be_older) json.member("errors_may_be_older", true);
  if (health.errors_since) json.member("errors_since", rfc3339(*health.errors_since));
  json.key("falls").array(health.link_downs, [](JsonWriter& out, const auto& down) {
    out.begin_object().member("at", rfc3339(down.at)).member("reason", down.reason).end_object();
  });
  json.member("lanes_down", health.lanes_down).member("quality", health.quality);
  json.key("scores").array(health.scores, [](JsonWriter& out, const auto& score) {
    out.begin_object().member("category", score.category).member("threshold", score.threshold);
    out.member("value", score.value).end_object();
  });
  json.end_object();
}

void write_port(JsonWriter& json, const model::Fabric& fabric, model::PortRef at) {
  const model::Port& port = fabric[at];
  json.begin_object();
  if (!port.rate.speed.empty() && port.rate.stated_bits_per_second != 0)
    json.member("bits_per_second", port.rate.stated_bits_per_second);
  write_cable_member(json, port);
  if (!fabric.latest.at(at).empty()) write_counters(json.key("counters"), fabric.latest.at(at));
  if (!fabric.earlier.at(at).empty()) write_counters(json.key("earlier_counters"), fabric.earlier.at(at));
  if (port.enabled != port.supported) json.member("enabled", port.enabled.text());
  write_fec_member(json, port);
  if (port.guid) json.member("guid", port.guid.text());
  if (const auto health = fabric.health.find(at); health != fabric.health.end())
    write_health(json.key("health"), health->second);
  const bool has_label = !port.label.empty() || port.has_made_up_number;
  if (has_label) json.member("label", port.label.empty() ? kUnnamedPort : std::string_view(port.label));
  if (port.lid) json.member("lid", port.lid->value);
  if (port.lmc != 0) json.member("lmc", unsigned{port.lmc});
  if (has_label && port.has_made_up_number == static_cast<bool>(fabric.nodes[at.node].guid))
    json.member("made_up_number", port.has_made_up_number);
  if (port.peer) write_reference(json.key("peer"), *port.peer);
  write_physical_member(json, fabric, at);
  if (!port.refused_counters.empty())
    json.key("refused_counters").array(port.refused_counters, [](JsonWriter& out, model::Counter counter) {
      out.value(info_of(counter).key);
    });
  if (const std::string speed = port.rate.speed_text(); !speed.empty()) json.member("speed", speed);
  if (port.state != model::PortState::unknown) json.member("state", name_of(port.state));
  if (port.subnet != 0) json.member("subnet", port.subnet);
  if (port.supported != model::RateSet{}) json.member("supported", port.supported.text());
  if (port.rate.lanes != 0) json.member("width", port.rate.lanes);
  if (port.rate.width_code) json.member("width_code", *port.rate.width_code);
  json.end_object();
}

/// As many as one line holds.
void write_ports(JsonWriter& json, const model::Fabric& fabric, model::PortRef first) {
  json.begin_array();
  for (model::PortRef port = first; fabric.has(port) && port.number - first.number < kPortsPerLine;
       ++port.number)
    write_port(json, fabric, port);
  json.end_array();
}

void write_node_lines(JsonWriter& json, const model::Fabric& fabric, model::NodeIndex index) {
  const model::Node& node = fabric.nodes[index];
  write_chip_member(json.begin_object(), node.chip);
  json.member("description", node.description).member("device_id", node.device_id);
  if (node.enhanced_port0) json.member("enhanced_port0", true);
  if (!node.forwarding.empty()) {
    TextBuffer& digits = json.key("forwarding").raw();
    digits << '"';
    for (const std::uint8_t port : node.forwarding) digits.hex_digits(port, 2);
    digits << '"';
  }
  if (node.forwarding_is_partial) json.member("forwarding_is_partial", true);
  json.member("guid", node.guid.text()).member("index", index);
  if (!node.mapped_name.empty()) json.member("mapped_name", node.mapped_name);
  write_ports(json.key("ports"), fabric, {index, 0});
  json.member("system_guid", node.system_guid.text()).member("type", name_of(node.type));
  json.member("vendor_id", node.vendor_id).end_object().end_document();

  for (model::PortRef next{index, kPortsPerLine}; fabric.has(next); next.number += kPortsPerLine) {
    write_reference(json.begin_object().key("more_ports").begin_object().key("from"), next);
    write_ports(json.key("ports"), fabric, next);
    json.end_object().end_object().end_document();
  }
}

void write_merged_fields(JsonWriter& json, const model::Subnet& subnet) {
  std::map<std::string_view, const model::Provenance*> by_name;
  for (const auto& [field, from] : subnet.merged) by_name.emplace(name_of(field), &from);
  json.begin_object();
  for (const auto& [name, from] : by_name) {
    json.key(name).begin_object();
    if (const auto& seen_at = from->seen_at) json.member("seen_at", rfc3339(*seen_at));
    json.member("source", from->source).end_object();
  }
  json.end_object();
}

void write_members(JsonWriter& json, const model::Subnet& subnet) {
  json.member("adaptive_routing", subnet.adaptive_routing);
  if (subnet.is_asked_by_limited_member) json.member("limited_member", true);
  if (subnet.managers)
    json.key("managers").array(*subnet.managers, [](JsonWriter& out, const model::Manager& manager) {
      write_reference(out.begin_object().key("port"), manager.port);
      out.member("priority", manager.priority).member("state", manager.state).end_object();
    });
  if (!subnet.merged.empty()) write_merged_fields(json.key("merged"), subnet);
  if (subnet.is_omni_path()) json.member("omni_path", true);
  if (subnet.origin) write_reference(json.key("origin"), *subnet.origin);
  if (subnet.seen_at) json.member("seen_at", rfc3339(*subnet.seen_at));
  if (subnet.has_skipped_counters) json.member("skipped_counters", true);
  json.member("source", subnet.source);
}

void write_members(JsonWriter& json, const model::UnansweredQuery& query) {
  write_reference(json.key("port"), query.port);
  json.member("reason", query.reason).member("subject", name_of(query.subject));
}

void write_members(JsonWriter& json, const model::DuplicateGuid& duplicate) {
  write_reference(json.key("claimed"), duplicate.claimed);
  write_reference(json.key("seen_from"), duplicate.seen_from);
}

void write_members(JsonWriter& json, const model::Quarantine& held) {
  write_reference(json.key("behind"), held.behind);
  json.member("description", held.description).member("guid", held.guid.text());
  json.member("reasons", held.reasons);
}

void write_members(JsonWriter& json, const model::ToolRemark& remark) {
  json.member("error", remark.is_error).member("event", remark.event);
  if (remark.port) write_reference(json.key("port"), *remark.port);
  json.member("source", remark.source).member("text", remark.text);
}

/// A line {"key": {...}} for each.
template <typename Item>
void write_item_lines(JsonWriter& json, std::string_view key, const std::vector<Item>& items) {
  for (const Item& item : items) {
    write_members(json.begin_object().key(key).begin_object(), item);
    json.end_object().end_object().end_document();
  }
}

void write_snapshot_lines(JsonWriter& json, const model::Fabric& fabric, std::span<const std::string> gaps) {
  json.begin_object().member("fabscope_snapshot", kSnapshotVersion).member("subnets", fabric.subnets.size());
  json.end_object().end_document();
  for (const std::string& gap : gaps) json.begin_object().member("gap", gap).end_object().end_document();
  for (model::NodeIndex node = 0; node < fabric.nodes.size(); ++node) write_node_lines(json, fabric, node);
  write_item_lines(json, "subnet", fabric.subnets);
  write_item_lines(json, "silence", fabric.unanswered);
  write_item_lines(json, "twin", fabric.duplicate_guids);
  write_item_lines(json, "quarantined", fabric.quarantined);
  write_item_lines(json, "remark", fabric.remarks);
  json.begin_object().member("end", true).end_object().end_document();
}

}  // namespace

std::string snapshot_text(const model::Fabric& fabric) {
  std::string text;
  JsonWriter json([&](std::string_view line) { text += line; });
  write_snapshot_lines(json, fabric, {});
  return text;
}

Result<> write_snapshot(const model::Fabric& fabric, const File& file, std::span<const std::string> gaps) {
  constexpr std::size_t kChunk = 1 << 16;
  std::string pending;
  Result<> written;
  JsonWriter json([&](std::string_view line) {
    if (!written) return;
    pending += line;
    if (pending.size() >= kChunk) written = file.write(as_bytes(std::exchange(pending, {})));
  });
  write_snapshot_lines(json, fabric, gaps);
  return written ? file.write(as_bytes(pending)) : written;
}

}  // namespace fabscope::topology
