#include "model/finding.h"

namespace fabscope::model {
namespace {

constexpr auto kOriginNames =
    std::to_array<std::string_view>({"fabric", "fabric-store", "host", "host-store", "mesh", "capture",
                                     "manager-log", "kernel-log", "job-log"});

}  // namespace

std::vector<PortId> ports_blamed(const Finding& finding) {
  std::vector<PortId> ports;
  const auto add = [&](const NamedPort& port) {
    ports.push_back(id_of(port));
    if (finding.cables.empty() && id_by_name(port) != ports.back()) ports.push_back(id_by_name(port));
  };
  for (const Cable& cable : finding.cables) std::ranges::for_each(cable.ends, add);
  std::ranges::for_each(finding.ports, add);
  return ports;
}

std::string_view name_of(Severity severity) {
  constexpr std::array<std::string_view, 3> kNames{"info", "warning", "critical"};
  return kNames.at(static_cast<std::size_t>(severity));
}

std::string_view name_of(Certainty certainty) {
  constexpr std::array<std::string_view, 3> kNames{"one-of", "likely", "confirmed"};
  return kNames.at(static_cast<std::size_t>(certainty));
}

std::string_view name_of(Origin origin) { return kOriginNames.at(static_cast<std::size_t>(origin)); }

std::optional<Origin> origin_named(std::string_view name) {
  const auto* found = std::ranges::find(kOriginNames, name);
  if (found == kOriginNames.end()) return std::nullopt;
  return static_cast<Origin>(found - kOriginNames.begin());
}

std::string_view name_of(Status status) {
  constexpr std::array<std::string_view, 4> kNames{"ok", "warning", "critical", "unknown"};
  return kNames.at(static_cast<std::size_t>(status));
}

std::string_view name_of(JobOutcome outcome) {
  constexpr std::array<std::string_view, 3> kNames{"unknown", "finished", "failed"};
  return kNames.at(static_cast<std::size_t>(outcome));
}

std::string_view name_of(Answer answer) {
  constexpr std::array<std::string_view, 3> kNames{"unknown", "no", "yes"};
  return kNames.at(static_cast<std::size_t>(answer));
}

std::string JobVerdict::name() const {
  const std::string whose = id.empty() ? sources.at(0) : "job " + id;
  if (run) return "run " + std::to_string(*run) + " of " + whose;
  return id.empty() ? "the job of " + whose : whose;
}

}  // namespace fabscope::model
