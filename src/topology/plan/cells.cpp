#include "topology/plan/cells.h"

#include <algorithm>
#include <cctype>
#include <cmath>

#include "base/text/parse.h"
#include "base/text/text.h"
#include "topology/directory.h"
#include "topology/reading.h"

namespace fabscope::topology {
namespace {

constexpr std::string_view kDigits = "0123456789";

bool is_letter(char letter) { return std::isalpha(static_cast<unsigned char>(letter)) != 0; }

/// A spreadsheet turns the label 2/1 into "2-Jan", "Feb-01" or "2/1/2027".
bool is_spreadsheet_date(std::string_view text) {
  constexpr std::array kMonths{"jan", "feb", "mar", "apr", "may", "jun",
                               "jul", "aug", "sep", "oct", "nov", "dec"};
  if (text.size() - text.rfind('/') == 5 && std::ranges::count(text, '/') == 2) return true;
  if (text.find('-') == std::string_view::npos) return false;
  const std::string lower = lower_case(text);
  return std::ranges::any_of(kMonths, [&](const std::string& month) {
    return lower.starts_with(month + '-') || lower.ends_with('-' + month);
  });
}

std::optional<PortName> blade_port(std::string_view text) {
  constexpr auto kMax = model::Node::kMaxInfinibandPorts;
  Scanner port(text);
  const auto blade = port.take("Blade") ? port.decimal(kMax) : std::nullopt;
  port.take("_");
  const auto chip = port.take("Port") ? port.decimal(kMax) : std::nullopt;
  const std::uint64_t number = port.take("/") ? port.decimal(kMax).value_or(0) : 0;
  if (!blade || !chip || number == 0 || !port.rest().empty()) return std::nullopt;
  return PortName{PortName::Form::blade, fmt::format("Blade {:02}_Port {}/{}", *blade, *chip, number),
                  fmt::format("L{:02}/U{}", *blade, *chip), static_cast<unsigned>(number)};
}

/// Also "7.0" and "7.00E+00", as a spreadsheet may save 7.
std::optional<PortName> numbered_port(std::string_view digits) {
  if (digits.find('/') != std::string_view::npos) {
    if (digits.find_first_not_of("0123456789/") != std::string_view::npos) return std::nullopt;
    return PortName{PortName::Form::cage, std::string(digits)};
  }
  const double number = real_number(digits).value_or(0);
  if (number < 1 || number > kMaxPlannedPorts || number != std::floor(number)) return std::nullopt;
  return PortName{.form = PortName::Form::number, .number = static_cast<unsigned>(number)};
}

std::optional<PortName> named_port_in(std::string_view text, const std::string& node) {
  PortName port{PortName::Form::name};
  const std::size_t space = text.starts_with(node + ' ') ? node.size() : text.find(' ');
  port.is_description =
      space != std::string_view::npos && without_domains(text.substr(0, space)) == without_domains(node);
  if (port.is_description) text = trimmed(text.substr(space));
  const std::string lower = lower_case(text);
  if (text.empty() || !is_letter(text.front()) || lower == "nan" || lower == "inf" || lower == "infinity")
    return std::nullopt;
  const std::size_t mark = std::min(text.find_last_of(":/"), text.size());
  port.label = text;
  port.part = text.substr(0, mark);
  if (mark < text.size())
    port.number = static_cast<unsigned>(parse_count(text.substr(mark + 1), 1, kMaxPlannedPorts).value_or(0));
  return port;
}

/// The gigabits in "400", "400G", "100 Gb/sec (4X EDR)", "100GBASE-SR4", "1.6T" or ethtool's "25000Mb/s".
std::optional<double> gigabits_in(std::string_view text) {
  constexpr std::array kUsualRates{10.0, 20.0, 25.0, 40.0, 50.0, 56.0, 100.0, 200.0, 400.0, 800.0, 1600.0};
  const std::size_t end = std::min(text.find_first_not_of("0123456789."), text.size());
  const double number = real_number(text.substr(0, end)).value_or(0);
  const std::string unit = lower_case(trimmed(text.substr(end)));
  if (unit.empty()) {
    const double gigabits = number > kUsualRates.back() ? number / 1000 : number;
    return std::ranges::count(kUsualRates, gigabits) > 0 ? std::optional(gigabits) : std::nullopt;
  }
  const std::size_t power = std::string_view("mgt").find(unit.front());
  // "100G/200G" names two rates.
  const bool has_another =
      unit.find_first_of(kDigits) < unit.find_first_of("-(") && unit.find('x') == std::string::npos;
  if (power == std::string_view::npos || has_another) return std::nullopt;
  const double gigabits = number * std::pow(1000.0, static_cast<double>(power)) / 1000;
  return gigabits >= 1 && gigabits <= 10'000 ? std::optional(gigabits) : std::nullopt;
}

std::optional<model::LinkRate> rate_in_phrase(std::string_view text, unsigned lanes) {
  using model::LinkRate;
  LinkRate rate = LinkRate::parse(text);
  const bool is_generation = !rate.speed.empty() && is_letter(rate.speed.front());
  if (rate.lanes == 0 && is_generation) rate.lanes = lanes;
  if (rate.lanes != 0 && rate.bits_per_second()) return rate;
  // "HDR100" and "EDR 100G" are known by their numbers.
  if (const std::size_t digit = text.find_first_of(kDigits);
      digit != std::string_view::npos && is_letter(text.front())) {
    const std::string_view prefix = text.substr(0, text.find_first_of(" -(0123456789"));
    if (!LinkRate{4, LinkRate::parse(prefix).speed}.bits_per_second()) return std::nullopt;
    text.remove_prefix(digit);
  }
  const auto gigabits = gigabits_in(text);
  return gigabits ? std::optional(LinkRate::of_whole_link(*gigabits)) : std::nullopt;
}

/// Whether `text` starts with one of the words, with no letter after it.
bool starts_with_word(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](std::string_view word) {
    return text.starts_with(word) &&
           (text.size() == word.size() || std::isalpha(static_cast<unsigned char>(text[word.size()])) == 0);
  });
}

}  // namespace

Result<PortName> port_name(const PlannedEnd& end) {
  if (end.port.empty()) return PortName{};
  Scanner bare(end.port);
  if (!bare.take("Port")) bare.take("P");
  const bool is_numbered = bare.rest().find_first_of(kDigits) == 0;
  if (is_spreadsheet_date(end.port))
    return fail("'{}' is not a port, but a date that a spreadsheet made of one; write it as 'Port 2/1'",
                end.port);
  std::optional<PortName> port;
  if (Scanner(end.port).take("Blade")) {
    port = blade_port(end.port);
  } else {
    if (is_numbered) port = numbered_port(bare.rest());
    // "p0" and "p1p2" are names of interfaces.
    if (!port && !(is_numbered && Scanner(end.port).take("Port"))) port = named_port_in(end.port, end.node);
  }
  if (!port) return fail("'{}' is not a port such as 7, 18/1, swp7 or mlx5_0", end.port);
  return *port;
}

std::optional<model::LinkRate> planned_rate(std::string_view text, unsigned lanes) {
  if (auto rate = rate_in_phrase(text, lanes)) return rate;
  // "IB NDR", "QSFP56 200G" and "HDR 2x" have one word for the rate, and perhaps one for the lanes.
  std::vector<std::string_view> words;
  for (Scanner scanner(text); !scanner.rest().empty();) {
    const std::string_view word = scanner.word();
    if (const auto width = planned_lanes(word); width && word.find_first_of("xX") != std::string_view::npos) {
      lanes = *width;
    } else if (rate_in_phrase(word, lanes)) {
      words.push_back(word);
    }
  }
  return words.size() == 1 ? rate_in_phrase(words.front(), lanes) : std::nullopt;
}

std::optional<unsigned> planned_lanes(std::string_view text) {
  constexpr std::uint64_t kMaxLanes = 16;
  Scanner scanner(text);
  scanner.take("x");
  const std::uint64_t lanes = scanner.decimal(kMaxLanes).value_or(0);
  scanner.take("x");
  return lanes > 0 && scanner.rest().empty() ? std::optional(static_cast<unsigned>(lanes)) : std::nullopt;
}

bool has_unit_of_bytes(std::string_view text) {
  const auto has = [&](std::string_view unit) { return text.find(unit) != std::string_view::npos; };
  return std::ranges::any_of(std::array{"B/s", "B/S", "Bps", "MiB", "GiB", "byte", "Byte", "BYTE"}, has);
}

DeviceRole planned_role(std::string_view text) {
  const std::string word = lower_case(text);
  if (word == "switch" || word == "leaf" || word == "spine") return DeviceRole::switch_device;
  return word == "host" || word == "server" ? DeviceRole::host : DeviceRole::unknown;
}

bool means_nothing(std::string_view cell) {
  static constexpr auto kWords = std::to_array<std::string_view>(
      {"n/a",       "n.a",        "na",          "n/c",          "n.c",      "nc",      "none",
       "null",      "nil",        "empty",       "blank",        "free",     "open",    "vacant",
       "available", "unassigned", "unconnected", "disconnected", "uncabled", "unknown", "planned",
       "pending",   "todo",       "t.b.d",       "tba",          "tbc",      "\u2013",  "\u2014"});
  // These may go on, as in "reserved for rack 7" and "not connected".
  static constexpr auto kFirstWords =
      std::to_array<std::string_view>({"spare", "reserved", "future", "unused", "tbd", "not", "no", "to"});
  constexpr std::string_view kMarks = "-:?.*_()[]<> ";
  const std::size_t start = cell.find_first_not_of(kMarks);
  if (start == std::string_view::npos) return true;
  cell = cell.substr(start, cell.find_last_not_of(kMarks) + 1 - start);
  const std::string_view first = cell.substr(0, cell.find_first_of(" :("));
  if (first.find_first_of(kDigits) != std::string_view::npos) return false;
  return std::ranges::count(kFirstWords, lower_case(first)) > 0 ||
         std::ranges::count(kWords, lower_case(cell)) > 0;
}

bool is_switch_name(std::string_view name) {
  for (std::size_t at = 0; at < name.size(); ++at) {
    const bool starts_word = at == 0 || std::isalpha(static_cast<unsigned char>(name[at - 1])) == 0;
    if (starts_word &&
        starts_with_word(name.substr(at), {"leaf", "spine", "core", "switch", "sw", "tor", "agg"}))
      return true;
  }
  return false;
}

bool is_adapter_name(std::string_view text) {
  const std::string name = lower_case(text);
  return starts_with_word(name, {"mlx", "hca", "hfi", "bnxt", "irdma", "ionic", "rxe", "rdma", "roce",
                                 "rocep", "nic", "ibp", "ibs", "eno", "ens", "enp", "bond"}) ||
         (starts_with_word(name, {"eth", "ib"}) && name.find('/') == std::string::npos);
}

bool is_row_number(std::string_view cell) { return cell.starts_with('#') && whole_number(cell.substr(1)); }

bool is_attribute_heading(std::string_view heading) {
  static constexpr auto kParts = std::to_array<std::string_view>(
      {"rack",    "cabinet", "room", "location", "position", "slot",  "site",  "type",
       "model",   "vendor",  "role", "group",    "serial",   "user",  "owner", "tenant",
       "cluster", "domain",  "vlan", "vrf",      "network",  "status"});
  return heading == "row" || std::ranges::any_of(kParts, [&](std::string_view part) {
           return heading.find(part) != std::string_view::npos;
         });
}

std::string_view without_quotes(std::string_view cell) {
  using Marks = std::pair<std::string_view, std::string_view>;
  for (const auto& [open, close] : {Marks("'", "'"), Marks("\u2018", "\u2019"), Marks("\u201c", "\u201d"),
                                    Marks("\u201e", "\u201c"), Marks("'", "")}) {
    if (cell.size() > open.size() + close.size() && cell.starts_with(open) && cell.ends_with(close) &&
        cell != "''")
      return trimmed(cell.substr(open.size(), cell.size() - open.size() - close.size()));
  }
  return cell;
}

}  // namespace fabscope::topology
