// The output of ibqueryerrors: the totals of the ports that have any, and a summary of what was asked.
#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <unordered_map>
#include <utility>

#include "base/text/parse.h"
#include "base/text/text.h"
#include "base/text/units.h"
#include "importers/fabric/link_line.h"

namespace fabscope::importers {
namespace {

using model::CounterInfo;
using model::NodeIndex;
using model::NodeType;
using model::PortRef;

/// Null for one that the catalogue lacks, as those of --details are.
const CounterInfo* counter_titled(std::string_view title) {
  static const auto kByTitle = [] {
    constexpr auto kBefore2010 = std::to_array<std::pair<std::string_view, std::string_view>>(
        {{"SymbolErrors", "symbol_error"},
         {"LinkRecovers", "link_error_recovery"},
         {"LinkDowned", "link_downed"},
         {"RcvErrors", "port_rcv_errors"},
         {"RcvRemotePhysErrors", "port_rcv_remote_physical_errors"},
         {"RcvSwRelayErrors", "port_rcv_switch_relay_errors"},
         {"XmtDiscards", "port_xmit_discards"},
         {"XmtConstraintErrors", "port_xmit_constraint_errors"},
         {"RcvConstraintErrors", "port_rcv_constraint_errors"},
         {"LinkIntegrityErrors", "local_link_integrity_errors"},
         {"ExcBufOverrunErrors", "excessive_buffer_overrun_errors"},
         {"XmtWait", "port_xmit_wait"},
         {"XmtData", model::kSentBytes},
         {"RcvData", model::kReceivedBytes},
         {"XmtPkts", "port_xmit_packets"},
         {"RcvPkts", "port_rcv_packets"}});
    std::unordered_map<std::string_view, const CounterInfo*> by_title;
    for (const CounterInfo& info : model::all_counters()) {
      if (info.reset_bit != 0 && !info.title.empty()) by_title.emplace(info.title, &info);
    }
    for (const auto& [old_title, key] : kBefore2010) by_title.emplace(old_title, model::find_counter(key));
    return by_title;
  }();
  const auto found = kByTitle.find(title);
  return found == kByTitle.end() ? nullptr : found->second;
}

/// These are printed only on request, and the others whenever they are above their thresholds.
bool counts_traffic(const CounterInfo& info) {
  return info.unit == model::Unit::bytes || info.role == model::Role::rdma_packets;
}

struct PortTotals {
  model::PortCounters counters;
  std::vector<model::Counter> refused;
};

/// Takes `[SymbolErrorCounter == 7] [PortXmitWait == 2048 (2.000K)]`.
std::optional<PortTotals> take_port_totals(Scanner& line) {
  constexpr auto kLayer = model::LinkLayer::infiniband;
  PortTotals totals;
  do {
    Scanner item(line.between('[', ']').value_or(""));
    const CounterInfo* info = counter_titled(item.word());
    const auto count = item.take("==") ? whole_number(item.word()) : std::nullopt;
    if (!count) return std::nullopt;
    if (info == nullptr) continue;
    const std::uint64_t scale = info->unit == model::Unit::bytes ? model::data_word_bytes(kLayer) : 1;
    // An error counter is followed by a rounded form only if it was read 64 bits wide.
    const bool may_be_narrow = item.rest().empty() || counts_traffic(*info);
    if (*count >= model::kMinImpossibleCount / scale) {
      totals.refused.push_back(info->counter);
    } else {
      totals.counters.set(info->counter, *count * scale,
                          may_be_narrow && is_at_maximum(*info, *count * scale, kLayer));
    }
  } while (!line.rest().empty());
  return totals;
}

struct ErrorsHeading {
  Guid guid;  ///< zero for an adapter's errors
  std::string description;
  /// It is of --counters, which gives no errors, and has nodes' GUIDs in place of ports'.
  bool is_of_traffic = false;
};

/// `Errors for 0x2c90200000010 "leaf01"`, `Errors for "node01 mlx5_0"` or `Data Counters for 0x.. ".."`
std::optional<ErrorsHeading> heading_of_errors(std::string_view text) {
  Scanner line(text);
  ErrorsHeading heading{.is_of_traffic = line.take("Data Counters for")};
  if (!heading.is_of_traffic && !line.take("Errors for")) return std::nullopt;
  if (line.rest().starts_with("0x")) heading.guid = {line.hex().value_or(0)};
  const auto description = line.widely_quoted('"');
  if (!description || !line.rest().empty()) return std::nullopt;
  heading.description = trimmed(*description);
  return heading;
}

/// The lines that start with `##`, which end the output.
struct ErrorsSummary {
  void read(Scanner& line) {
    if (line.take("Thresholds:")) {
      while (const auto item = line.between('[', ']')) read_threshold(*item);
    } else if (line.take("Suppressed:") || line.take("Suppresed:")) {
      while (!line.rest().empty()) withheld.insert(counter_titled(line.word()));
      is_whole = has_ports;
    } else {
      line.take("Summary:");
      read_count(line);
      while (line.take(",")) read_count(line);
    }
  }

  void read_threshold(std::string_view text) {
    Scanner item(text);
    const CounterInfo* info = counter_titled(item.word());
    if (item.take("=") && item.decimal(UINT64_MAX) != 0U) withheld.insert(info);
  }

  void read_count(Scanner& line) {
    const std::uint64_t count = line.decimal(UINT32_MAX).value_or(0);
    if (line.take("nodes checked")) nodes = count;
    if (line.take("ports checked")) ports = count;
    if (line.take("PMA query failures")) failures = count;
    if (!line.take("ports have errors")) return;
    ports_with_errors = count;
    has_ports = true;
  }

  std::uint64_t nodes = 0;
  std::uint64_t ports = 0;
  std::uint64_t ports_with_errors = 0;
  std::uint64_t failures = 0;
  /// The counters that a port may have counted without their being printed.
  std::set<const CounterInfo*> withheld;
  bool has_ports = false;
  bool is_whole = false;
};

/// Reads one run.
class IbqueryerrorsReader {
 public:
  explicit IbqueryerrorsReader(Reading& reading) : reading_(reading), builder_(reading) {}

  /// False for a line of no use.
  bool read_line(std::string_view text) {
    Scanner line(text);
    if (line.take("##")) {
      summary_.read(line);
      return true;
    }
    if (line.take("GUID 0x")) {
      read_port(line);
    } else if (line.take("Link info:")) {
      read_link(line.rest());
    } else if (auto heading = heading_of_errors(text)) {
      is_of_traffic_ = is_of_traffic_ || heading->is_of_traffic;
      heading_ = std::move(*heading);
      has_heading_ = true;
      node_.reset();
    } else if (text.starts_with("Errors for ")) {
      has_heading_ = false;
      reading_.reject("expected a node such as: Errors for 0x2c90200000010 \"leaf01\"");
    } else {
      // Many devices lack the attributes that --details asks for.
      if (text.find("Details query failed") != std::string_view::npos) ++failed_details_;
      return false;
    }
    return true;
  }

  [[nodiscard]] bool has_ended() const { return summary_.is_whole; }
  [[nodiscard]] bool has_begun() const {
    return has_heading_ || summary_.nodes > 0 || !builder_.fabric.nodes.empty();
  }

  model::Fabric finish() {
    for (const auto& [near, far] : links_) connect(near, far);
    if (!summary_.is_whole) {
      reading_.note_cut_at_line("before its summary, or is an excerpt");
    } else if (is_of_traffic_) {
      reading_.note("has only counters of traffic, and none of errors", false);
    } else if (port_lines_ < summary_.ports_with_errors) {
      reading_.note_part(fmt::format("line {}: its summary counts {} with errors, and it lists {}",
                                     reading_.lines().number(), counted(summary_.ports_with_errors, "port"),
                                     grouped(port_lines_)));
    } else {
      add_zeros();
    }
    const std::uint64_t failures = summary_.failures - std::min(summary_.failures, failed_details_);
    if (failures > 0 || (summary_.is_whole && summary_.ports == 0)) {
      builder_.fabric.subnets.front().survey.reset();
      reading_.note(failures == 0 ? "says that no port was checked"
                                  : fmt::format("{} of ibqueryerrors' queries got no answer, so errors there "
                                                "would not show",
                                                grouped(failures)));
    }
    return std::move(builder_.fabric);
  }

 private:
  /// After `GUID 0x`: `2c90200000010 port 7: [...]`.
  void read_port(Scanner& line) {
    port_.reset();
    is_port_skipped_ = true;
    const Guid guid{whole_number(line.word(), 16).value_or(0)};
    const bool is_sum = line.take("port") && line.take("ALL");
    const auto number = is_sum ? 0 : line.decimal(model::Node::kMaxInfinibandPorts);
    auto totals = line.take(":") ? take_port_totals(line) : std::nullopt;
    if (!guid || !number || !totals)
      return reading_.reject("expected a port such as: GUID 0x2c90200000010 port 7: [PortRcvErrors == 3]");
    port_lines_ += is_sum ? 0U : 1U;
    const auto node = node_of(guid, static_cast<unsigned>(*number));
    // Port 0 is the switch's own processor, and has no cable.
    if (!node || *number == 0) return;
    const PortRef port{*node, static_cast<unsigned>(*number)};
    if (!builder_.reach(port)) return;
    model::Fabric& fabric = builder_.fabric;
    if (!fabric.latest.at(port).empty()) return reading_.reject("this port is listed twice");
    if (!is_of_traffic_) fabric[fabric.addressed(port)].guid = guid;
    fabric[port].is_assumed_up = true;
    fabric[port].refused_counters = std::move(totals->refused);
    fabric.latest.add(port) = std::move(totals->counters);
    listed_.push_back(port);
    is_port_skipped_ = false;
    port_ = port;
  }

  std::optional<NodeIndex> node_of(Guid guid, unsigned number) {
    model::Fabric& fabric = builder_.fabric;
    // An excerpt may lack headings. An adapter's has no GUID, and its ports have one each.
    const bool is_headed = has_heading_ && (heading_.guid ? heading_.guid == guid : number != 0);
    const std::string description = is_headed ? heading_.description : "";
    auto node = fabric.find(guid);
    if (!node && is_headed && !heading_.guid) node = node_;
    if (!node) {
      const bool suggests_switch = is_switch_port_number(number) || (is_headed && !is_of_traffic_);
      node = builder_.add({.guid = guid,
                           .type = is_headed && !heading_.guid ? NodeType::adapter
                                                               : likely_type(description, suggests_switch),
                           .description = description});
    } else if (is_switch_port_number(number) && (!is_headed || heading_.guid)) {
      fabric.nodes[*node].type = likely_type(fabric.nodes[*node].description, true);
    }
    if (is_headed) node_ = node;
    return node;
  }

  void read_link(std::string_view text) {
    if (!port_ && is_port_skipped_) return;
    const auto link = LinkLine::parse(text);
    const auto port = std::exchange(port_, std::nullopt);
    if (!port || !link || link->near.number != port->number)
      return reading_.reject("expected the link of the port in the line above");
    model::Fabric& fabric = builder_.fabric;
    add_link_end(builder_, port->node, link->near);
    link->describe(fabric[*port]);
    fabric[*port].is_assumed_up = false;
    if (link->far && link->far->guid) links_.emplace_back(*port, *link->far);
  }

  /// Once every node has had its own lines, which say better what it is.
  void connect(PortRef near, const LinkLine::End& end) {
    model::Fabric& fabric = builder_.fabric;
    if (fabric[near].peer) return;
    const std::string description = end.description.value_or("");
    auto node = fabric.find(end.guid);
    // Each port of an adapter has a GUID of its own, in a row.
    for (const unsigned other : {1U, 2U}) {
      const auto sibling = node ? std::nullopt : fabric.find({end.guid.value + other - end.number});
      if (sibling && !fabric.nodes[*sibling].is_switch() &&
          fabric.nodes[*sibling].description == description && fabric.has({*sibling, other}) &&
          fabric[{*sibling, other}].guid)
        node = sibling;
    }
    const bool suggests_switch = is_switch_port_number(end.number) || !fabric.nodes[near.node].is_switch();
    if (!node)
      node = builder_.add(
          {.guid = end.guid, .type = likely_type(description, suggests_switch), .description = description});
    const auto far = node ? add_link_end(builder_, *node, end) : std::nullopt;
    if (!far || !fabric.connect(near, *far)) return;
    fabric[*far].supported = fabric[*far].enabled = fabric[near].supported;
  }

  /// What was checked and is not printed is zero.
  void add_zeros() {
    model::Fabric& fabric = builder_.fabric;
    model::CounterSurvey survey{.nodes = summary_.nodes, .ports = summary_.ports};
    std::vector<std::string_view> withheld;
    for (const CounterInfo& info : model::all_counters()) {
      if (counter_titled(info.title) != &info || counts_traffic(info)) continue;
      summary_.withheld.contains(&info) ? withheld.push_back(info.title)
                                        : survey.unlisted.set(info.counter, 0);
    }
    for (const PortRef port : listed_) {
      model::PortCounters& counters = fabric.latest.add(port);
      for (const model::PortCounters::Entry& zero : survey.unlisted.entries()) {
        if (!counters.get(zero.counter) &&
            std::ranges::count(fabric[port].refused_counters, zero.counter) == 0)
          counters.set(zero.counter, 0);
      }
    }
    if (!withheld.empty())
      reading_.note(fmt::format("leaves out {}, wholly or below a threshold", fmt::join(withheld, ", ")),
                    false);
    if (!reading_.has_rejected()) fabric.subnets.front().survey = std::move(survey);
  }

  Reading& reading_;
  Builder builder_;
  ErrorsHeading heading_;
  bool has_heading_ = false;
  /// Of that heading, once a port has shown it.
  std::optional<NodeIndex> node_;
  /// The port whose link may come next.
  std::optional<PortRef> port_;
  /// The last port's line was a sum, port 0's or unreadable, so its link is of no use.
  bool is_port_skipped_ = false;
  bool is_of_traffic_ = false;
  std::vector<PortRef> listed_;
  std::vector<std::pair<PortRef, LinkLine::End>> links_;
  std::uint64_t port_lines_ = 0;
  std::uint64_t failed_details_ = 0;
  ErrorsSummary summary_;
};

/// A file may hold several runs, as one for each rail.
void read_ibqueryerrors(Reading& reading, Contents& contents) {
  constexpr std::size_t kMaxRuns = 255;
  StrayLines strays(reading, kIbqueryerrors);
  std::size_t ports = 0;
  for (bool has_ended = true; has_ended;) {
    IbqueryerrorsReader run(reading);
    while (const auto text = run.has_ended() ? std::nullopt : reading.next()) {
      if (!run.read_line(*text)) strays.add(*text);
    }
    has_ended = run.has_ended();
    if (!run.has_begun() && !has_ended && !contents.supplements.empty()) break;
    ports += contents.supplements.emplace_back(run.finish()).ports().size();
    if (contents.supplements.size() > kMaxRuns || ports > model::Fabric::kMaxPorts)
      reading.give_up(
          fmt::format("more than {} runs or {} ports", kMaxRuns, grouped(model::Fabric::kMaxPorts)));
  }
  // Even a whole run shows few of the cables, and a baseline's others are not missing.
  if (!reading.is_partial()) contents.partial_sources.push_back(reading.source());
}

/// A run that found no errors has only its summary. ibcheckerrors has a like one, without this last line.
bool claims_ibqueryerrors(std::string_view text) {
  Scanner line(text);
  if (line.take("##")) return line.take("Suppressed:") || line.take("Suppresed:");
  if (line.take("GUID 0x"))
    return !line.word().empty() && line.take("port") && line.rest().find(" == ") != std::string_view::npos;
  const auto heading = heading_of_errors(text);
  return heading && heading->guid;
}

Match sniff_ibqueryerrors(const Prefix& prefix) {
  const auto is_summary = [](const std::string& line) {
    return line.find("ports checked") != std::string::npos;
  };
  const Match match = sniff_lines(prefix, claims_ibqueryerrors, [](std::string_view line) {
    return claims_ibqueryerrors(line) || heading_of_errors(line) || line.starts_with("Link info:") ||
           is_discovery_message(line);
  });
  // Without the rest of the summary, "## Suppressed:" may be a heading in Markdown.
  if (!match || !prefix.lines[*match - 1].starts_with('#')) return match;
  return std::ranges::none_of(prefix.lines.first(*match), is_summary) ? std::nullopt : match;
}

}  // namespace

const Importer kIbqueryerrors{"the output of ibqueryerrors", Kind::topology, sniff_ibqueryerrors,
                              fabric_text<read_ibqueryerrors>};

}  // namespace fabscope::importers
