// perfquery, with or without -x: one InfiniBand port's counters.
#include <algorithm>
#include "importers/host/tool.h"
#include "model/counters/catalogue.h"

namespace fabscope::importers::host_tools {
namespace {

bool starts_perfquery(std::string_view line) {
  return line.starts_with("# Port counters: Lid ") || line.starts_with("# Port extended counters: Lid ");
}

/// Null for one that the catalogue lacks, and for data, which perfquery counts in another unit.
const model::CounterInfo* counter_titled(std::string_view title) {
  const auto all = model::all_counters();
  const auto found = std::ranges::find(all, title, &model::CounterInfo::title);
  return title.empty() || found == all.end() || found->unit == model::Unit::bytes ? nullptr : &*found;
}

void read_perfquery(Record& record) {
  const Line& header = record.lines.front();
  topology::Scanner scanner(header.value());
  const auto lid = scanner.take("Lid") ? scanner.decimal(UINT32_MAX) : std::nullopt;
  const auto number = scanner.take("port") ? scanner.decimal(kMaxPortNumber) : std::nullopt;
  if (!lid || !number) return record.reject(header, "a LID and a port");
  model::HostPort port{.lid = {static_cast<std::uint32_t>(*lid)}};
  for (const Line& line : record.lines) {
    const model::CounterInfo* counter = counter_titled(line.key());
    if (counter == nullptr) continue;
    const std::string_view value = line.value();
    const Line plain{
        line.number,
        fmt::format("{}:{}", line.key(), value.substr(std::min(value.find_first_not_of('.'), value.size())))};
    if (const auto count = record.number_in(plain)) port.counters[std::string(counter->key)] = *count;
  }
  if (record.find("PortRcvPkts") == nullptr) record.note_cut("'PortRcvPkts'");
  // With a LID on the command line, the device there is only the way into the fabric. sos gives none.
  Sighting& sighting =
      record.report.is_in_sosreport ? record.add_for_target() : record.report.sightings.emplace_back();
  constexpr unsigned kMaxPortsOfAdapter = 2;
  record.report.is_remote =
      !record.report.is_in_sosreport && (record.target.is_remote() || *number > kMaxPortsOfAdapter);
  sighting.port = static_cast<unsigned>(*number);
  sighting.fallback_name = fmt::format("lid-{}", *lid);
  sighting.adapter.ports.push_back(std::move(port));
}

}  // namespace

const Tool kPerfquery{"perfquery", Scope::detail, starts_perfquery, read_perfquery};

}  // namespace fabscope::importers::host_tools
