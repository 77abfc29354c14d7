// The rules about the physical layer, on each port of a host.
#include "rules/host/rules.h"
#include "rules/link/physical.h"

namespace fabscope::rules {
namespace {

PhysicalPort::State link_state_of(const model::HostPort& port) {
  if (port.is_active() || port.state == "INIT" || port.state == "ARMED") return PhysicalPort::State::up;
  return port.state.empty() ? PhysicalPort::State::unknown : PhysicalPort::State::down;
}

/// Only mlxlink gives a status, and it could have given the rest.
bool lacks_mlxlink_options(const model::HostPort& port, const model::PhysicalLayer& read) {
  return read.status && link_state_of(port) == PhysicalPort::State::up &&
         (read.rates.empty() || (read.module.empty() && !port.cable));
}

std::string chassis_of(const model::Host& host, const LocalPort& local) {
  // A cage's label follows the device's name.
  if (host.is_remote) return local.adapter->name.substr(0, local.adapter->name.find('/'));
  return host.name.value_or(host.label.empty() ? host.source : host.label);
}

}  // namespace

void find_host_physical_faults(HostExamination& exam) {
  bool lacks_options = false;
  for (const LocalPort& local : exam.ports) {
    const model::HostPort& port = *local.port;
    if (!port.physical) continue;
    const model::PhysicalLayer& read = *port.physical;
    lacks_options = lacks_options || lacks_mlxlink_options(port, read);
    const PhysicalPort physical{.read = read,
                                .rate = port.rate,
                                .state = link_state_of(port),
                                .is_ethernet = port.is_ethernet(),
                                .bits_per_second = port.link_bits_per_second(),
                                .fec = port.fec,
                                .medium = port.cable ? port.cable->medium : model::Medium::unknown};
    const PhysicalEnd end{local.name(), exam.blank_observation(local),
                          &read,        chassis_of(exam.host, local),
                          "",           signs_of(physical, exam.policy.thresholds, exam.coverage)};
    std::ranges::move(physical_symptoms(end.name, {&end, 1}, exam.blank_for(local)),
                      std::back_inserter(exam.symptoms));
  }
  if (lacks_options)
    exam.skip("physical-layer",
              "mlxlink shows bit error rates only with -c, and light and heat only with -m");
}

}  // namespace fabscope::rules
