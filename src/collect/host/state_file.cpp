#include "collect/host/state_file.h"

#include <fmt/format.h>

#include "base/text/date.h"
#include "base/text/parse.h"

namespace fabscope::host {
namespace {

using model::ClockReading;
using model::PortMemory;
using Cells = std::vector<std::string>;

constexpr std::string_view kStateHeader = "fabscope host state ";
constexpr std::uint64_t kStateVersion = 2;
/// In place of an empty cell.
constexpr std::string_view kNothing = "-";
constexpr std::string_view kLinkUp = "link-up";

constexpr auto kPortFlags = std::to_array<std::pair<std::string_view, bool PortMemory::*>>({
    {"in-use", &PortMemory::was_in_use},
    {"addressed", &PortMemory::had_address},
    {"bond", &PortMemory::is_bond},
    {"active", &PortMemory::was_active},
});

/// A name that would break its line, or vanish from it, could not be read back.
std::string as_cell(std::string text) {
  std::ranges::replace_if(
      text, [](char letter) { return letter <= ' ' || letter > '~' || letter == '"'; }, '?');
  return text.empty() ? std::string(kNothing) : text;
}

std::optional<Duration> nanoseconds_in(const std::string& cell) {
  const auto count = whole_number(cell);
  if (!count) return std::nullopt;
  Duration duration{};
  accumulate(duration, Duration(std::min<std::uint64_t>(*count, INT64_MAX)));
  return duration;
}

std::optional<Time> time_in(const std::string& cell) {
  const Result<Date> date = parse_date(cell);
  if (!date) return std::nullopt;
  return std::clamp(date->time, Time(), time_from(UINT32_MAX, 0));
}

// Each of these is false for a line that is not of its kind, or is damaged.

bool read_clock_line(const Cells& cells, ClockReading& clock) {
  if (cells.size() != 2) return false;
  if (cells[0] == "boot") {
    clock.boot_id = cells[1];
    return true;
  }
  const auto time = time_in(cells[1]);
  if (!time || (cells[0] != "time" && cells[0] != "booted")) return false;
  if (cells[0] == "time") clock.at = *time;
  if (cells[0] == "booted") clock.booted = time;
  return true;
}

/// PORT NAME VALUE
bool read_version_1_line(const Cells& cells, model::HostMemory& memory) {
  std::vector<PortMemory>& ports = memory.ports;
  if (cells.size() != 3) return false;
  const auto value = whole_number(cells[2]);
  const std::size_t colon = cells[0].rfind(':');
  const auto number = parse_count(cells[0].substr(colon + 1), 0, UINT32_MAX);
  if (!value || !number || colon == std::string::npos) return false;
  if (ports.empty() || ports.back().name() != cells[0])
    ports.push_back({.device = cells[0].substr(0, colon), .number = static_cast<unsigned>(*number)});
  PortMemory& port = ports.back();
  if (cells[1] == "best_bits_per_second") {
    port.best_bits_per_second = value;
    port.was_in_use = port.was_active = true;
  } else {
    port.counters[as_cell(cells[1])] = *value;
  }
  return true;
}

/// port DEVICE NUMBER GUID PCI_ADDRESS BEST_RATE GENERATION AGE FLAG...
bool read_port_line(const Cells& cells, std::vector<PortMemory>& ports) {
  constexpr std::size_t kFirstFlag = 8;
  if (cells.size() < kFirstFlag) return false;
  const auto number = parse_count(cells[2], 0, UINT32_MAX);
  const auto guid = Guid::parse(cells[3]);
  const auto best = whole_number(cells[5]);
  const auto generation = whole_number(cells[6]);
  const auto age = nanoseconds_in(cells[7]);
  if (!number || !generation || !age || (!guid && cells[3] != kNothing) || (!best && cells[5] != kNothing))
    return false;
  PortMemory& port = ports.emplace_back(PortMemory{.device = cells[1],
                                                   .number = static_cast<unsigned>(*number),
                                                   .guid = guid.value_or(Guid{}),
                                                   .pci_address = cells[4] == kNothing ? "" : cells[4],
                                                   .best_bits_per_second = best,
                                                   .generation = *generation,
                                                   .age = *age});
  std::size_t flags = 0;
  for (const auto& [word, flag] : kPortFlags) {
    port.*flag = std::find(cells.begin() + kFirstFlag, cells.end(), word) != cells.end();
    flags += port.*flag ? 1 : 0;
  }
  return flags == cells.size() - kFirstFlag;
}

/// interval UNTIL AGE SPAN [link-up]
bool read_interval_line(const Cells& cells, PortMemory& port) {
  const bool has_link_up = cells.size() == 5 && cells[4] == kLinkUp;
  if (cells.size() != 4 && !has_link_up) return false;
  const auto until = time_in(cells[1]);
  const auto age = nanoseconds_in(cells[2]);
  const auto span = nanoseconds_in(cells[3]);
  if (!until || !age || !span || (!port.intervals.empty() && *age > port.intervals.back().age)) return false;
  port.intervals.push_back({*until, *age, *span, has_link_up});
  return true;
}

/// host NAME, or rebooted AGE
bool read_host_line(const Cells& cells, model::HostMemory& memory) {
  if (cells.size() != 2) return false;
  if (cells[0] == "host") {
    memory.host_name = as_cell(cells[1]);
    return true;
  }
  memory.since_reboot = nanoseconds_in(cells[1]);
  return memory.since_reboot.has_value();
}

/// mtu BYTES
bool read_mtu_line(const Cells& cells, PortMemory& port) {
  if (cells.size() != 2) return false;
  const auto bytes = parse_count(cells[1], 0, UINT32_MAX);
  if (bytes) port.best_interface_mtu = static_cast<unsigned>(*bytes);
  return bytes.has_value();
}

bool read_version_2_line(const Cells& cells, model::HostMemory& memory) {
  std::vector<PortMemory>& ports = memory.ports;
  if (cells[0] == "host" || cells[0] == "rebooted") return read_host_line(cells, memory);
  if (cells[0] == "port") return read_port_line(cells, ports);
  if (ports.empty()) return false;
  PortMemory& port = ports.back();
  if (cells[0] == "mtu") return read_mtu_line(cells, port);
  if (cells[0] == "interval") return read_interval_line(cells, port);
  const auto value = cells.size() == 3 ? whole_number(cells[2]) : std::nullopt;
  if (!value || (cells[0] != "counter" && (cells[0] != "increase" || port.intervals.empty()))) return false;
  (cells[0] == "counter" ? port.counters : port.intervals.back().increases)[as_cell(cells[1])] = *value;
  return true;
}

void append_port(std::string& text, const PortMemory& port) {
  const auto out = std::back_inserter(text);
  fmt::format_to(out, "port\t{}\t{}\t{}\t{}\t{}\t{}\t{}", as_cell(port.device), port.number,
                 as_cell(port.guid ? port.guid.text() : ""), as_cell(port.pci_address),
                 as_cell(port.best_bits_per_second ? std::to_string(*port.best_bits_per_second) : ""),
                 port.generation, port.age.count());
  for (const auto& [word, flag] : kPortFlags) {
    if (port.*flag) fmt::format_to(out, "\t{}", word);
  }
  text += '\n';
  if (port.best_interface_mtu) fmt::format_to(out, "mtu\t{}\n", *port.best_interface_mtu);
  for (const auto& [name, value] : port.counters)
    fmt::format_to(out, "counter\t{}\t{}\n", as_cell(name), value);
  for (const model::CounterInterval& interval : port.intervals) {
    fmt::format_to(out, "interval\t{}\t{}\t{}", rfc3339(interval.until), interval.age.count(),
                   interval.span.count());
    text += interval.has_link_up ? fmt::format("\t{}\n", kLinkUp) : "\n";
    for (const auto& [name, value] : interval.increases)
      fmt::format_to(out, "increase\t{}\t{}\n", as_cell(name), value);
  }
}

}  // namespace

void State::advance_to(const ClockReading& now) {
  const bool has_rebooted = !clock.boot_id.empty() && clock.boot_id != now.boot_id;
  const Duration step =
      !has_rebooted && clock.booted && now.booted ? *now.booted - *clock.booted : Duration::zero();
  const Duration passed = elapsed(clock.at, now.at - step);
  if (has_rebooted) {
    memory.since_reboot = elapsed(std::max(now.booted.value_or(Time()), now.at - passed), now.at);
  } else if (memory.since_reboot) {
    accumulate(*memory.since_reboot, passed);
  }
  for (PortMemory& port : memory.ports) {
    if (has_rebooted) port.counters.clear();
    accumulate(port.age, passed);
    for (model::CounterInterval& interval : port.intervals) accumulate(interval.age, passed);
  }
  clock = now;
}

Result<std::optional<State>> read_state(Lines& lines) {
  constexpr std::uint64_t kMaxLines = 1'000'000;
  const std::string header(lines.next().value_or(""));
  if (const auto& error = lines.error()) return fail(*error);
  if (lines.number() == 0) return std::nullopt;
  if (!header.starts_with(kStateHeader)) return fail("is not a state file of fabscope's, and is left alone");
  const auto version = whole_number(header.substr(kStateHeader.size())).value_or(0);
  if (version == 0) return fail("line 1: is damaged; delete the file to start afresh");
  if (version > kStateVersion) return fail("is the state of a newer fabscope, and is left alone");
  const auto read_line = version == 1 ? read_version_1_line : read_version_2_line;

  State state;
  while (const auto line = lines.next()) {
    if (lines.number() > kMaxLines) return fail("has more than 1,000,000 lines");
    const Cells cells = cells_of(*line, '\t');
    if (!cells.empty() && !read_clock_line(cells, state.clock) && !read_line(cells, state.memory))
      return fail("line {}: is damaged; delete the file to start afresh", lines.number());
  }
  if (const auto& error = lines.error()) return fail(*error);
  return state;
}

std::string state_text(const State& state) {
  std::string text = fmt::format("{}{}\ntime\t{}\n", kStateHeader, kStateVersion, rfc3339(state.clock.at));
  if (state.clock.booted) text += fmt::format("booted\t{}\n", rfc3339(*state.clock.booted));
  if (!state.clock.boot_id.empty()) text += fmt::format("boot\t{}\n", as_cell(state.clock.boot_id));
  if (const auto& age = state.memory.since_reboot) text += fmt::format("rebooted\t{}\n", age->count());
  if (const auto& name = state.memory.host_name) text += fmt::format("host\t{}\n", as_cell(*name));
  for (const PortMemory& port : state.memory.ports) append_port(text, port);
  return text;
}

}  // namespace fabscope::host
