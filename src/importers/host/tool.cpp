#include "importers/host/tool.h"

#include <algorithm>
#include <cmath>

#include "base/text/parse.h"
#include "base/text/text.h"

namespace fabscope::importers::host_tools {

std::string_view Line::key() const { return trimmed(std::string_view(text).substr(0, text.find(':'))); }

std::string_view Line::value() const {
  const std::size_t colon = text.find(':');
  return colon == std::string::npos ? std::string_view() : trimmed(std::string_view(text).substr(colon + 1));
}

const Line* Record::find(std::string_view key) const {
  const auto found = std::ranges::find(lines, key, &Line::key);
  return found == lines.end() ? nullptr : &*found;
}

std::string_view Record::value_of(std::string_view key) const {
  const Line* line = find(key);
  return line == nullptr ? std::string_view() : line->value();
}

void Record::reject(const Line& line, std::string_view expected) {
  report.is_partial = true;
  reading.reject(line.number, fmt::format("'{:.40}' is not followed by {}", line.key(), expected));
}

void Record::note_cut(std::string_view missing) {
  report.is_partial = true;
  reading.reject(lines.back().number,
                 fmt::format("the output of {} is cut short: it lacks {}", report.tool, missing));
}

void Record::end_before_second(std::string_view key) {
  const auto first = std::ranges::find(lines, key, &Line::key);
  const auto second =
      first == lines.end() ? first : std::ranges::find(first + 1, lines.end(), key, &Line::key);
  if (second == lines.end()) return;
  report.is_partial = true;
  reading.reject(second->number, kHeadless);
  lines = {lines.begin(), second};
}

std::optional<std::uint64_t> Record::number_in(const Line& line, std::uint64_t max) {
  const Result<std::uint64_t> number = parse_count(first_word(line.value()), 0, max);
  if (number) return *number;
  reject(line, "a possible number");
  return std::nullopt;
}

Lid Record::lid_in(const Line& line) {
  // A port that has been given no LID may show the permissive one.
  constexpr std::uint64_t kPermissive = 0xffff;
  const std::uint64_t lid = number_in(line, UINT32_MAX).value_or(0);
  return {lid == kPermissive ? 0 : static_cast<std::uint32_t>(lid)};
}

Guid Record::guid_in(const Line& line) {
  const std::optional<Guid> guid = Guid::parse(first_word(line.value()));
  if (!guid) reject(line, "a GUID");
  return guid.value_or(Guid{});
}

Sighting& Record::add_for_target() {
  return report.sightings.emplace_back(
      Sighting{.adapter = {.name = target.device, .pci_address = target.pci_address},
               .interface = target.interface,
               .port = target.port,
               .fallback_name = target.other});
}

model::HostAdapter& Record::add_device(std::string_view name) {
  return report.sightings.emplace_back(Sighting{.adapter = {.name = std::string(name)}}).adapter;
}

bool is_mlxlink_error(std::string_view text) {
  return text.starts_with("-E- ") || contains(text, "\"-E- ") || contains(text, "\"Failed to open device");
}

void note_failure(topology::Reading& reading, const Report& report, const Target& target,
                  std::uint64_t line) {
  std::string_view device = "its port";
  for (const std::string* name : {&target.other, &target.pci_address, &target.device}) {
    if (!name->empty()) device = *name;
  }
  const std::string text = fmt::format("the tool failed, so {:.80} was not read", device);
  // sos also asks about virtual functions, which have no link of their own.
  if (report.is_in_sosreport) return reading.note(text, false);
  reading.reject(line, text);
}

std::string_view first_word(std::string_view text) { return topology::Scanner(text).word(); }

std::string_view single_quoted(std::string_view text) {
  return topology::Scanner(text.substr(std::min(text.find('\''), text.size())))
      .between('\'', '\'')
      .value_or("");
}

std::optional<double> leading_real(std::string_view text) {
  constexpr double kAboveAnyReading = 1e9;
  text = trimmed(text);
  const double sign = text.starts_with('-') ? -1 : 1;
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  const double value =
      real_number(text.substr(0, text.find_first_not_of("0123456789."))).value_or(kAboveAnyReading);
  return value < kAboveAnyReading ? std::optional(sign * value) : std::nullopt;
}

std::string port_state(std::string_view text) {
  std::string state = lower_case(first_word(text));
  if (state.starts_with("port_")) state.erase(0, std::string_view("port_").size());
  if (state == "active" || state == "active_defer") return "ACTIVE";
  if (state == "init" || state == "initializing") return "INIT";
  if (state == "armed") return "ARMED";
  return state == "down" ? "DOWN" : "";
}

}  // namespace fabscope::importers::host_tools
