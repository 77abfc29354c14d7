// Counters that stand at their maximum, and so count nothing more.
#include "diagnose/host/rules.h"

namespace fabscope::diagnose {

using model::Certainty;
using model::Finding;
using model::Kind;
using model::Severity;

void find_stuck_counters(HostExamination& exam) {
  Finding* finding = nullptr;
  std::vector<std::string> names;
  for (const LocalPort& local : exam.ports) {
    std::vector<std::string> stuck;
    std::uint32_t mask = 0;
    bool matters = false;
    for (const model::CounterInfo& info : model::all_counters()) {
      const auto counter = local.port->counters.find(info.key);
      if (info.role == model::Role::corrected_errors || counter == local.port->counters.end() ||
          !is_at_maximum(info, counter->second, local.port->link_layer))
        continue;
      stuck.emplace_back(info.key);
      mask |= info.reset_bit;
      matters = matters || shows_link_faults(info.role);
    }
    if (stuck.empty() || !local.port->is_active()) continue;
    const std::string command =
        local.port->lid ? fmt::format("perfquery -C {0} -P {1} -R {2} {1} {3:#x}", local.adapter->name,
                                      local.port->number, local.port->lid.value, mask)
                        : fmt::format("perfquery -C {} -P {} -R", local.adapter->name, local.port->number);
    const bool can_reset = local.port->link_layer == model::LinkLayer::infiniband;
    const std::string text =
        fmt::format("{} has {} at the maximum{}", local.name(), listed(stuck, stuck.size()),
                    can_reset ? "; to reset: " + command : "");
    if (finding == nullptr) {
      finding = &exam.add(Kind::counter_saturated, Severity::info, Certainty::confirmed, "ports", text);
    } else {
      finding->evidence.push_back({exam.host.source, text});
    }
    if (matters) finding->severity = Severity::warning;
    names.push_back(local.name());
  }
  if (finding == nullptr) return;
  finding->id += '/' + fingerprint(names);
  finding->summary =
      fmt::format("Counters are stuck at their maximum on {}, so a new fault would not show: {}",
                  counted(names.size(), "port"), listed(names));
  finding->action = "Reset them with perfquery -R, or by reloading the driver, and check again.";
}

}  // namespace fabscope::diagnose
