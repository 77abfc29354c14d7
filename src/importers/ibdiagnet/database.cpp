// ibdiagnet's database, the .db_csv file.
#include <cmath>
#include <functional>

#include "base/text/parse.h"
#include "base/text/text.h"
#include "base/text/units.h"
#include "importers/fabric/formats.h"
#include "importers/ibdiagnet/cable_fields.h"
#include "importers/ibdiagnet/counter_columns.h"
#include "importers/ibdiagnet/port_codes.h"
#include "importers/ibdiagnet/runs.h"
#include "importers/table.h"
#include "model/naming.h"
#include "wire/smp.h"

namespace fabscope::importers {
namespace {

using model::NodeIndex;
using model::PortRef;

/// A remark about a key may quote it.
std::string without_keys(std::string_view remark) {
  if (lower_case(remark).find("key") == std::string::npos) return std::string(remark);
  std::string text;
  for (Scanner words(remark); !words.rest().empty();) {
    const std::string_view word = words.word();
    text.append(text.empty() ? "" : " ")
        .append(word.find_first_of("0123456789") == word.npos ? word : "(hidden)");
  }
  return text;
}

class DatabaseReader {
 public:
  explicit DatabaseReader(Reading& reading) : reading_(reading), builder_(reading) {}

  void read(Contents& contents) {
    const bool is_whole =
        read_tables(reading_, {[](std::string_view table) { return starter_of(table) != nullptr; },
                               [this](std::string_view table, const TableHeader& header) {
                                 table_ = table;
                                 return std::invoke(starter_of(table), this, header);
                               },
                               [this](std::string_view table) { ended_.emplace(table); }});
    if (is_whole) note_missing_tables();
    if (fabric_.nodes.empty()) return;
    if (is_scoped_) reading_.note_gap("ibdiagnet was given a scope");
    if (is_whole && !is_scoped_ && !reading_.has_rejected()) infer_from_absences();
    fabric_.subnets.front().has_skipped_counters = is_whole && fabric_.latest.empty();
    date_counters();
    place_remarks();
    if (ended_.contains("SM_INFO") && !is_scoped_) fabric_.subnets.front().managers = std::move(managers_);
    (ended_.contains("LINKS") ? contents.fabrics : contents.supplements).push_back(std::move(fabric_));
  }

 private:
  using Starter = ReadRow (DatabaseReader::*)(const TableHeader& header);

  /// Null for a table that is of no use.
  static Starter starter_of(std::string_view table) {
    constexpr auto kTables = std::to_array<std::pair<std::string_view, Starter>>({
        {"RUN_INFO", &DatabaseReader::start_run_info},
        {"NODES", &DatabaseReader::start_nodes},
        {"PORTS", &DatabaseReader::start_ports},
        {"PORT_HIERARCHY_INFO", &DatabaseReader::start_labels},
        {"SWITCHES", &DatabaseReader::start_switches},
        {"AR_INFO", &DatabaseReader::start_adaptive_routing},
        {"LINKS", &DatabaseReader::start_links},
        {"SM_INFO", &DatabaseReader::start_managers},
        {"PM_INFO", &DatabaseReader::start_totals},
        {"PM_DELTA", &DatabaseReader::start_deltas},
        {"NODES_INFO", &DatabaseReader::start_chips},
        {"TEMP_SENSING", &DatabaseReader::start_temperatures},
        {"CABLE_INFO", &DatabaseReader::start_cables},
        {"PHY_DB16", &DatabaseReader::start_bit_error_rates},
        {"STAGE_PERF_INFO", &DatabaseReader::start_stage_times},
    });
    if (table.starts_with("WARNINGS_") || table.starts_with("ERRORS_")) return &DatabaseReader::start_remarks;
    const auto* found = std::ranges::find(kTables, table, &std::pair<std::string_view, Starter>::first);
    return found == kTables.end() ? nullptr : found->second;
  }

  /// Reports the first that the table lacks.
  bool has_columns(const TableHeader& header, std::initializer_list<std::string_view> names) {
    const auto* missing =
        std::ranges::find_if(names, [&](std::string_view name) { return !header.find(name); });
    if (missing != names.end())
      reading_.reject(fmt::format("the table {} has no column {}", table_, *missing));
    return missing == names.end();
  }

  std::optional<Guid> guid_in(const TableRow& row, Column column) {
    const std::optional<Guid> guid = row.guid(column);
    if (!guid)
      reading_.reject(fmt::format("a GUID in {} is not a number, as in a file that has been masked", table_));
    return guid;
  }

  std::optional<NodeIndex> node_in(const TableRow& row, Column column) {
    const std::optional<Guid> guid = guid_in(row, column);
    // The rows of most tables follow the order of the nodes.
    for (const NodeIndex near : {last_node_, last_node_ + 1}) {
      if (guid && near < fabric_.nodes.size() && fabric_.nodes[near].guid == guid) return last_node_ = near;
    }
    const std::optional<NodeIndex> node = guid ? fabric_.find(*guid) : std::nullopt;
    last_node_ = node.value_or(0);
    if (guid && !node) reading_.reject(fmt::format("{} has a node that NODES lacks", table_));
    return node;
  }

  std::optional<PortRef> port_in(const TableRow& row, Column guid, Column number) {
    const std::optional<NodeIndex> node = node_in(row, guid);
    if (!node) return std::nullopt;
    const std::uint64_t given = row.number(number).value_or(UINT64_MAX);
    if (given <= fabric_.nodes[*node].port_count()) return PortRef{*node, static_cast<unsigned>(given)};
    reading_.reject(fmt::format("{} has a port that its node lacks", table_));
    return std::nullopt;
  }

  /// `take` gets each row's node.
  template <typename Take>
  ReadRow by_node(const TableHeader& header, const Take& take) {
    if (!has_columns(header, {"NodeGUID"})) return nullptr;
    return [this, take, guid = header.find("NodeGUID")](const TableRow& row) {
      if (const auto node = node_in(row, guid)) take(row, fabric_.nodes[*node]);
    };
  }

  /// `take` gets each row's port.
  template <typename Take>
  ReadRow by_port(const TableHeader& header, const Take& take) {
    const Column number = header.find({"PortNum", "PortNumber"});
    if (!has_columns(header, {"NodeGUID", number ? "NodeGUID" : "PortNum"})) return nullptr;
    return [this, take, guid = header.find("NodeGUID"), number](const TableRow& row) {
      if (const auto port = port_in(row, guid, number)) take(row, *port);
    };
  }

  /// The arguments may hold a key, and are not kept.
  ReadRow start_run_info(const TableHeader& header) {
    return [this, date = header.find("Date"), given = header.find("Args")](const TableRow& row) {
      constexpr std::string_view kPause = "--pm_pause_time";
      fabric_.subnets.front().seen_at = time_of_run(row.text(date));
      const std::string_view arguments = row.text(given);
      is_scoped_ =
          arguments.find("--scope") != arguments.npos || arguments.find("--exclude_scope") != arguments.npos;
      if (fmt::format("{} ", arguments).find("-pc ") != std::string::npos)
        reading_.note("ibdiagnet cleared the counters (--pc), so errors from before this run may not show",
                      false);
      Scanner pause(arguments.substr(std::min(arguments.find(kPause), arguments.size())));
      if (!pause.take(kPause)) return;
      pause.take("=");
      pause_ = std::chrono::seconds(pause.decimal(UINT32_MAX).value_or(1));
    };
  }

  /// Both sweeps and the pause between them make up one stage.
  ReadRow start_stage_times(const TableHeader& header) {
    return [this, name = header.find("Name"), real = header.find("Real")](const TableRow& row) {
      if (row.text(name) == "Port Counters")
        counters_stage_ = parse_duration(row.text(real)).value_or(Duration());
    };
  }

  ReadRow start_nodes(const TableHeader& header) {
    if (!has_columns(header, {"NodeGUID", "NumPorts", "NodeType"})) return nullptr;
    return [this, guid = header.find("NodeGUID"), ports = header.find("NumPorts"),
            type = header.find("NodeType"), description = header.find("NodeDesc"),
            system = header.find("SystemImageGUID"), vendor = header.find("VendorID"),
            device = header.find("DeviceID")](const TableRow& row) {
      constexpr std::array kTypes{model::NodeType::adapter, model::NodeType::switch_node,
                                  model::NodeType::router};
      const std::optional<Guid> own = guid_in(row, guid);
      const std::uint64_t port_count = row.number(ports).value_or(UINT64_MAX);
      const std::uint64_t type_code = row.number(type).value_or(0);
      if (!own) return;
      if (port_count > model::Node::kMaxInfinibandPorts || type_code == 0 || type_code > kTypes.size())
        return reading_.reject("expected a node of type 1, 2 or 3, with at most 254 ports");
      const auto node = builder_.add({.guid = *own,
                                      .system_guid = row.guid(system).value_or(Guid{}),
                                      .type = kTypes.at(type_code - 1),
                                      .vendor_id = static_cast<std::uint32_t>(row.number(vendor).value_or(0)),
                                      .device_id = static_cast<std::uint16_t>(row.number(device).value_or(0)),
                                      .description = std::string(row.text(description))});
      if (node) builder_.reach({*node, static_cast<unsigned>(port_count)});
    };
  }

  ReadRow start_ports(const TableHeader& header) {
    return by_port(header,
                   [this, codes = PortCodes(header), guid = header.find("PortGUID"), lid = header.find("LID"),
                    lmc = header.find("LMC")](const TableRow& row, PortRef at) {
                     model::Port& port = fabric_[at];
                     if (at.number != 0) codes.read(row, port);
                     if (fabric_.addressed(at) != at) return;
                     port.guid = row.guid(guid).value_or(Guid{});
                     if (const auto given = row.number(lid))
                       port.lid = Lid{static_cast<std::uint16_t>(*given)};
                     port.lmc = row.number(lmc).value_or(0) & 7U;
                   });
  }

  ReadRow start_labels(const TableHeader& header) {
    return by_port(header, [this, label = header.find("Label")](const TableRow& row, PortRef port) {
      fabric_[port].label = cage_label(row.text(label));
    });
  }

  ReadRow start_switches(const TableHeader& header) {
    return by_node(header, [enhanced = header.find("ENP0")](const TableRow& row, model::Node& node) {
      node.enhanced_port0 = row.number(enhanced) == 1U;
    });
  }

  ReadRow start_adaptive_routing(const TableHeader& header) {
    return [this, enabled = header.find("e")](const TableRow& row) {
      if (row.number(enabled) == 1U) fabric_.subnets.front().adaptive_routing = true;
    };
  }

  ReadRow start_links(const TableHeader& header) {
    if (!has_columns(header, {"NodeGuid1", "PortNum1", "NodeGuid2", "PortNum2"})) return nullptr;
    return [this, guids = std::array{header.find("NodeGuid1"), header.find("NodeGuid2")},
            numbers = std::array{header.find("PortNum1"), header.find("PortNum2")}](const TableRow& row) {
      const auto one = port_in(row, guids[0], numbers[0]);
      const auto other = one ? port_in(row, guids[1], numbers[1]) : std::nullopt;
      if (one && other && one->number != 0 && other->number != 0) builder_.connect(*one, *other);
    };
  }

  ReadRow start_managers(const TableHeader& header) {
    return by_port(header, [this, state = header.find("SmState"), priority = header.find("Priority")](
                               const TableRow& row, PortRef port) {
      managers_.push_back(
          {port, static_cast<unsigned>(row.number(priority).value_or(0) & 15U),
           std::string(wire::name_of(wire::kSmStates, row.number(state).value_or(UINT64_MAX)))});
    });
  }

  ReadRow start_totals(const TableHeader& header) {
    return by_port(header, [this, columns = CounterColumns(header)](const TableRow& row, PortRef port) {
      if (port.number != 0)
        columns.read_totals(row, fabric_.latest.add(port), fabric_[port].refused_counters);
    });
  }

  ReadRow start_deltas(const TableHeader& header) {
    return by_port(header, [this, columns = CounterColumns(header)](const TableRow& row, PortRef port) {
      if (!fabric_.latest.at(port).empty())
        columns.read_deltas(row, fabric_.latest.add(port), fabric_.earlier.add(port));
    });
  }

  ReadRow start_chips(const TableHeader& header) {
    const auto version = [&](const std::string& stem) {
      return std::array{header.find(stem + "Major"), header.find(stem + "Minor"),
                        header.find(stem + "SubMinor")};
    };
    return by_node(header, [versions = std::array{version("FWInfo_"), version("FWInfo_Extended_")},
                            board = header.find("FWInfo_PSID"), uptime = header.find("HWInfo_UpTime"),
                            process = header.find("HWInfo_technology")](const TableRow& row,
                                                                        model::Node& node) {
      constexpr std::array kNanometers{0U, 40U, 28U, 16U, 7U, 5U};
      for (const auto& [major, minor, patch] : versions) {
        if (row.number(major) > 0U)
          node.chip.firmware = fmt::format("{}.{}.{:04}", row.number(major).value_or(0),
                                           row.number(minor).value_or(0), row.number(patch).value_or(0));
      }
      if (row.text(board) != "N/A" && row.text(board) != "UNKNOWN") node.chip.board = row.text(board);
      // Firmware that keeps no uptime gives 0.
      if (const std::uint64_t seconds = row.number(uptime).value_or(0); seconds > 0 && seconds < UINT32_MAX)
        node.chip.uptime = std::chrono::seconds(seconds);
      if (const std::uint64_t code = row.number(process).value_or(0); code < kNanometers.size())
        node.chip.nanometers = kNanometers.at(code);
    });
  }

  ReadRow start_temperatures(const TableHeader& header) {
    return by_node(header,
                   [celsius = header.find("CurrentTemperature")](const TableRow& row, model::Node& node) {
                     node.chip.celsius = real_number(row.text(celsius));
                   });
  }

  ReadRow start_cables(const TableHeader& header) {
    std::vector<std::pair<std::size_t, CableFields::Take>> takers;
    for (std::size_t column = 0; column < header.names.size(); ++column) {
      if (auto take = CableFields::taker_of(header.names[column]))
        takers.emplace_back(column, std::move(take));
    }
    return by_port(header, [this, takers](const TableRow& row, PortRef port) {
      CableFields fields;
      for (const auto& [column, take] : takers) take(fields, row.text(column));
      fields.give_to(fabric_, port);
    });
  }

  /// From field12 on are the coefficient and the negative exponent of the raw, effective and symbol rates.
  ReadRow start_bit_error_rates(const TableHeader& header) {
    constexpr std::size_t kFirstField = 12;
    std::array<Column, 6> fields;
    for (std::size_t index = 0; index < fields.size(); ++index)
      fields.at(index) = header.find(fmt::format("field{}", kFirstField + index));
    return by_port(header, [this, fields](const TableRow& row, PortRef port) {
      const auto rate = [&](std::size_t first) -> std::optional<double> {
        const auto coefficient = row.number(fields.at(first));
        const auto exponent = row.number(fields.at(first + 1));
        // Both are 0 on a port that measures nothing.
        if (!coefficient || !exponent || *exponent == 0) return std::nullopt;
        return measured_rate(static_cast<double>(*coefficient) *
                             std::pow(10.0, -static_cast<double>(*exponent)));
      };
      const model::BitErrorRates rates{rate(0), rate(2), rate(4)};
      if (rates.empty() || !fabric_[port].has_link()) return;
      model::PhysicalLayer& physical = fabric_.physical[port];
      physical.from.source = reading_.source();
      physical.rates = rates;
    });
  }

  /// These tables may come before NODES.
  ReadRow start_remarks(const TableHeader& header) {
    return [this, is_error = table_.starts_with("ERRORS_"), guid = header.find("NodeGUID"),
            number = header.find("PortNumber"), event = header.find("EventName"),
            summary = header.find("Summary")](const TableRow& row) {
      fabric_.remarks.push_back({.source = reading_.source(),
                                 .is_error = is_error,
                                 .event = std::string(event ? row.text(event) : table_),
                                 .text = without_keys(row.text(summary))});
      places_of_remarks_.emplace_back(row.guid(guid).value_or(Guid{}),
                                      parse_count(row.text(number), 0, UINT8_MAX).value_or(0));
    };
  }

  void note_missing_tables() {
    for (const char* table : {"NODES", "PORTS", "LINKS"}) {
      if (!ended_.contains(table))
        reading_.note(
            fmt::format("line {}: the file ends without a table {}", reading_.lines().number(), table));
    }
  }

  /// A whole file leaves out only the ports that are down, and what did not answer.
  void infer_from_absences() {
    using Subject = model::UnansweredQuery::Subject;
    if (!ended_.contains("PORTS") || !ended_.contains("LINKS")) return;
    for (const PortRef at : fabric_.ports()) {
      model::Port& port = fabric_[at];
      const model::Node& node = fabric_.nodes[at.node];
      if (node.is_switch() && !port.peer && port.state == model::PortState::unknown)
        port.state = model::PortState::down;
      if (node.is_switch() && !port.peer && port.has_link())
        fabric_.unanswered.push_back({at, Subject::neighbour, "ibdiagnet found no node"});
      if (!port.peer || fabric_.latest.empty() || !fabric_.latest.at(at).empty()) continue;
      if (!is_aggregation_node(node) && !is_aggregation_node(fabric_.nodes[port.peer->node]))
        fabric_.unanswered.push_back({at, Subject::counters, "ibdiagnet got none"});
    }
  }

  void date_counters() {
    const Time start = fabric_.subnets.front().seen_at.value_or(Time());
    const Duration span = std::max({pause_, (pause_ + counters_stage_) / 2, Duration(1ms)});
    fabric_.earlier.set_time(start);
    fabric_.latest.set_time(start + span);
  }

  void place_remarks() {
    for (std::size_t index = 0; index < fabric_.remarks.size(); ++index) {
      const auto [guid, number] = places_of_remarks_[index];
      if (const auto node = fabric_.find(guid))
        fabric_.remarks[index].port = PortRef{*node, fabric_.has({*node, number}) ? number : 0};
    }
  }

  Reading& reading_;
  Builder builder_;
  model::Fabric& fabric_ = builder_.fabric;
  /// The one that is being read, and those that were read to their ends.
  std::string table_;
  std::set<std::string, std::less<>> ended_;
  NodeIndex last_node_ = 0;
  bool is_scoped_ = false;
  Duration pause_ = 1s;
  Duration counters_stage_{};
  std::vector<model::Manager> managers_;
  /// One for each of the fabric's remarks.
  std::vector<std::pair<Guid, unsigned>> places_of_remarks_;
};

Match sniff_database(const Prefix& prefix) {
  const auto first = std::ranges::find_if(prefix.lines, [](const std::string& line) {
    const auto table = table_marked(line, "START_");
    return table == "RUN_INFO" || table == "NODES" || line.starts_with("# INDEX_TABLE offset:");
  });
  // A title or a prompt may come before it.
  constexpr std::ptrdiff_t kMaxOtherLines = 3;
  if (first == prefix.lines.end() ||
      (!prefix.is_named && std::count_if(prefix.lines.begin(), first, has_content) > kMaxOtherLines &&
       !written_by_ibdiagnet(prefix.bytes)))
    return std::nullopt;
  return static_cast<std::size_t>(first - prefix.lines.begin()) + 1;
}

}  // namespace

void read_ibdiagnet_database(Reading& reading, Contents& contents) { DatabaseReader(reading).read(contents); }

const Importer kIbdiagnetDatabase{.name = "ibdiagnet's database",
                                  .sniff = sniff_database,
                                  .read = fabric_text<read_ibdiagnet_database>,
                                  .finish = add_ibdiagnet_runs};

}  // namespace fabscope::importers
