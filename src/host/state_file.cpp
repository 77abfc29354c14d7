#include "host/state_file.h"

#include "base/date.h"
#include "base/parse.h"

namespace fabscope::host {
namespace {

constexpr std::string_view kStateHeader = "fabscope host state ";
constexpr std::string_view kStateVersion = "1";
constexpr std::string_view kBestRate = "best_bits_per_second";

}  // namespace

Result<std::optional<evidence::HostSample>> read_state(Lines& lines) {
  constexpr std::uint64_t kMostLines = 1'000'000;
  const std::string header(lines.next().value_or(""));
  if (const auto& error = lines.error()) return fail(*error);
  if (lines.number() == 0) return std::nullopt;
  if (!header.starts_with(kStateHeader)) return fail("is not a state file of fabscope's, and is left alone");
  if (header.substr(kStateHeader.size()) != kStateVersion)
    return fail("is the state of a newer fabscope, and is left alone");

  evidence::HostSample sample;
  while (const auto line = lines.next()) {
    const std::vector<std::string> cells = cells_of(*line, '\t');
    const auto number = cells.size() == 3 ? whole_number(cells[2]) : std::nullopt;
    const auto date = cells.size() == 2 && cells[0] == "time" ? parse_date(cells[1]) : Result<Date>(fail(""));
    if (lines.number() > kMostLines) return fail("has more than 1,000,000 lines");
    if (date) {
      sample.at = date->time;
    } else if (cells.size() == 2 && cells[0] == "boot") {
      sample.boot_id = cells[1];
    } else if (number && cells[1] == kBestRate) {
      sample.ports[cells[0]].best_bits_per_second = *number;
    } else if (number) {
      sample.ports[cells[0]].counters[cells[1]] = *number;
    } else if (!cells.empty()) {
      return fail("line {}: is damaged; delete the file to start afresh", lines.number());
    }
  }
  if (const auto& error = lines.error()) return fail(*error);
  return sample;
}

std::string state_text(const evidence::Host& host) {
  std::map<std::string, evidence::HostSample::Port> ports;
  if (host.earlier) {
    for (const auto& [name, port] : host.earlier->ports)
      ports[name].best_bits_per_second = port.best_bits_per_second;
  }
  for (const evidence::HostAdapter& adapter : host.adapters) {
    for (const evidence::HostPort& port : adapter.ports) {
      evidence::HostSample::Port& saved = ports[DeviceChoice{adapter.name, port.number}.text()];
      saved.counters = port.counters;
      if (port.is_active())
        saved.best_bits_per_second =
            std::max(saved.best_bits_per_second.value_or(0), port.bits_per_second.value_or(0));
    }
  }
  std::string text = fmt::format("{}{}\ntime\t{}\n", kStateHeader, kStateVersion, rfc3339(host.at));
  if (!host.boot_id.empty()) text += fmt::format("boot\t{}\n", host.boot_id);
  const auto add = [&](const std::string& port, std::string_view name, std::uint64_t value) {
    // A name that would break the line could not be read back.
    if ((port + std::string(name)).find_first_of("\t\r\n\"") == std::string::npos)
      text += fmt::format("{}\t{}\t{}\n", port, name, value);
  };
  for (const auto& [name, port] : ports) {
    if (port.best_bits_per_second) add(name, kBestRate, *port.best_bits_per_second);
    for (const auto& [counter, value] : port.counters) add(name, counter, value);
  }
  return text;
}

}  // namespace fabscope::host
