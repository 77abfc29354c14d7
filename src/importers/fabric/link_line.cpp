#include "importers/fabric/link_line.h"

#include <algorithm>

#include "base/text/parse.h"
#include "base/text/text.h"

namespace fabscope::importers {
namespace {

using model::LinkRate;
using model::PortState;

/// Takes `[GUID ["NAME"]] LID PORT[LABEL]`.
std::optional<LinkLine::End> take_link_end(Scanner& line, bool is_near) {
  LinkLine::End end;
  if (line.rest().starts_with("0x")) {
    end.guid = Guid::parse(line.word()).value_or(Guid{});
    if (!end.guid) return std::nullopt;
    if (const auto name = is_near ? line.widely_quoted('"') : std::nullopt) end.description = trimmed(*name);
    // Before 2009, --additional put the switch's packet lifetime here.
    line.between('(', ')');
  }
  const auto lid = line.decimal(UINT16_MAX);
  const auto number = line.decimal(model::Node::kMaxInfinibandPorts);
  const auto label = line.between('[', ']');
  if (!lid || !number || !label) return std::nullopt;
  end.lid = {static_cast<std::uint32_t>(*lid)};
  end.number = static_cast<unsigned>(*number);
  end.label = trimmed(*label);
  return end;
}

/// "EDR" from "25.78125 Gbps", which is the signalling rate of one lane. Empty if `text` has no known speed.
std::string speed_in(std::string_view text) {
  struct Signalling {
    double gigabits;
    std::string_view name;
  };
  constexpr auto kSpeeds = std::to_array<Signalling>({{2.5, "SDR"},
                                                      {5, "DDR"},
                                                      {10, "QDR"},
                                                      {14.0625, "FDR"},
                                                      {25.78125, "EDR"},
                                                      {53.125, "HDR"},
                                                      {106.25, "NDR"},
                                                      {212.5, "XDR"}});
  if (text.find("FDR10") != std::string_view::npos) return "FDR10";
  const std::string_view before = trimmed(text.substr(0, text.find("Gbps")));
  const double gigabits = real_number(before.substr(before.find_last_of(" \t") + 1)).value_or(0);
  // Vendors' builds round these differently.
  const auto* speed = std::ranges::find_if(kSpeeds, [&](const Signalling& each) {
    return gigabits > 0.93 * each.gigabits && gigabits < 1.07 * each.gigabits;
  });
  return speed == kSpeeds.end() ? "" : std::string(speed->name);
}

/// Zero unless `text` starts with a width such as "4X".
unsigned lanes_in(std::string_view text) { return LinkRate::parse(Scanner(text).word()).lanes; }

/// From `4X 10.0 Gbps (FDR10) Active/  LinkUp`.
PortState state_in_link(std::string_view link) {
  const std::size_t slash = link.find('/');
  if (slash == std::string_view::npos) return PortState::unknown;
  const std::string_view logical = trimmed(link.substr(0, slash));
  if (logical.ends_with("Active")) return PortState::active;
  if (logical.ends_with("Armed")) return PortState::armed;
  if (logical.ends_with("Initialize") || logical.ends_with("Init")) return PortState::initializing;
  if (!logical.ends_with("Down")) return PortState::unknown;
  return Scanner(link.substr(slash + 1)).take("Disabled") ? PortState::disabled : PortState::down;
}

/// `remarks` is such as `Could be 4X Could be 53.125 Gbps`, and empty for a link that is at its best.
model::RateSet supported_in(std::string_view remarks, const LinkRate& rate) {
  constexpr std::string_view kRemark = "Could be";
  constexpr unsigned kUsualLanes = 4;
  LinkRate best = rate;
  for (std::size_t at = remarks.find(kRemark); at != std::string_view::npos; at = remarks.find(kRemark)) {
    remarks.remove_prefix(at + kRemark.size());
    const std::string_view remark = remarks.substr(0, remarks.find(kRemark));
    if (const unsigned lanes = lanes_in(remark)) {
      best.lanes = lanes;
    } else {
      best.speed = speed_in(remark);
    }
  }
  // Ports that claim 8 or 12 lanes are seldom cabled for them, and ibsim's claim every rate. Where a link
  // has ended up narrow or at the lowest speed, its peers are a better measure than the lack of a remark.
  model::RateSet supported;
  if (best.lanes != kUsualLanes || best.speed.empty() || best.speed == "SDR") return supported;
  supported.add(rate);
  supported.add(best);
  return supported;
}

}  // namespace

std::optional<LinkLine> LinkLine::parse(std::string_view text) {
  const std::size_t open = text.find("==(");
  const std::size_t close = text.find(")==>", open);
  if (close == std::string_view::npos) return std::nullopt;
  Scanner before(text.substr(0, open));
  const auto near = take_link_end(before, true);
  const std::string_view link = text.substr(open + 3, close - open - 3);
  const PortState state = state_in_link(link);
  if (!near || !before.rest().empty() || state == PortState::unknown) return std::nullopt;
  LinkLine line{.near = *near, .state = state};
  // A port that is down may give any width and speed.
  if (state < PortState::initializing) return line;
  line.rate = {lanes_in(link), speed_in(link)};

  Scanner after(text.substr(close + 4));
  if (after.take("\"Port not available\"") || (after.between('[', ']') && after.take("\"\""))) return line;
  auto far = take_link_end(after, false);
  const auto name = after.widely_quoted('"');
  const std::string_view remarks = after.rest();
  if (!far || far->number == 0 || !name || (!remarks.empty() && !remarks.ends_with(')'))) return std::nullopt;
  far->description = trimmed(*name);
  line.far = std::move(far);
  if (remarks.starts_with('('))
    line.supported = supported_in(remarks.substr(1, remarks.size() - 2), line.rate);
  return line;
}

void LinkLine::describe(model::Port& port) const {
  port.state = state;
  port.rate = rate;
  port.supported = port.enabled = supported;
}

model::NodeType likely_type(std::string_view description, bool port_suggests_switch) {
  constexpr auto kOfAdapters =
      std::to_array<std::string_view>({"mlx4_", "mlx5_", "mthca", "hca", " ibp", " qib", "connectx",
                                       "infinihost", "bluefield", "aggregation"});
  constexpr auto kOfSwitches =
      std::to_array<std::string_view>({"switch", "quantum", "infiniscale", "spine", "leaf", "ibsw"});
  const std::string lower = lower_case(description);
  const auto has = [&](std::string_view word) { return lower.find(word) != std::string::npos; };
  const bool is_switch =
      lower.starts_with("mf0;") || (std::ranges::none_of(kOfAdapters, has) &&
                                    (port_suggests_switch || std::ranges::any_of(kOfSwitches, has)));
  return is_switch ? model::NodeType::switch_node : model::NodeType::adapter;
}

std::optional<model::PortRef> add_link_end(Builder& builder, model::NodeIndex node,
                                           const LinkLine::End& end) {
  const model::PortRef port{node, end.number};
  if (!builder.reach(port)) return std::nullopt;
  model::Fabric& fabric = builder.fabric;
  if (end.guid) fabric[fabric.addressed(port)].guid = end.guid;
  fabric[fabric.addressed(port)].lid = end.lid;
  if (!end.label.empty()) fabric[port].label = end.label;
  return port;
}

}  // namespace fabscope::importers
