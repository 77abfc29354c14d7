// Hosts and switches that restarted. That is an event and no fault, unless it struck the job that is asked
// about, or happens again and again.
#include "base/text/host_list.h"
#include "rules/fabric/rules.h"

namespace fabscope::rules {
namespace {

using Devices = std::vector<const RestartedDevice*>;

void observe_restarts(const Examination& exam, Symptom& symptom, const RestartedDevice& device) {
  const Outage& last = device.restarts.back();
  const std::string links = device.ports.size() == 1 ? "the link" : counted(device.ports.size(), "link");
  const std::string when =
      last.was_seen ? fmt::format("at {}, for {}", readable(last.down_at), readable(last.length()))
                    : fmt::format("in the {} before {}", readable(last.interval), readable(last.down_at));
  const std::size_t count = device.restarts.size();
  exam.observe(symptom, exam.fabric.addressed(device.ports.front()),
               fmt::format("{} of {} went down{}{} {}", links, device.name,
                           device.ports.size() == 1 ? "" : " together",
                           count == 1 ? "" : fmt::format(" {}, last", times(count)), when),
               {{"restarts", std::uint64_t{count}}, {"last_down", rfc3339(last.down_at)}});
}

void blame_devices(const Examination& exam, Symptom& symptom, const Devices& devices) {
  for (const RestartedDevice* device : devices) {
    if (device->is_switch) exam.blame_port(symptom, {device->ports.front().node, 0});
    for (const PortRef port : device->is_switch ? std::span<const PortRef>() : device->ports)
      exam.blame_port(symptom, port);
    observe_restarts(exam, symptom, *device);
  }
}

void report_restarts(Examination& exam, Devices devices, Severity severity) {
  if (devices.empty()) return;
  std::ranges::stable_sort(devices, {}, [](const auto* device) { return device->restarts.back().down_age; });
  const RestartedDevice& latest = *devices.front();
  const bool is_certain = std::ranges::all_of(devices, &RestartedDevice::is_certain);
  const char* const sort = latest.is_switch ? "switches" : "hosts";
  Symptom& symptom =
      exam.add(Kind::restart, Fault::restart, severity, is_certain ? Certainty::likely : Certainty::one_of,
               latest.is_switch && devices.size() == 1 ? exam.key({latest.ports.front().node, 0}) : sort);
  blame_devices(exam, symptom, devices);
  std::vector<std::string> names;
  for (const RestartedDevice* device : devices) {
    names.push_back(device->name);
    if (exam.outages.history_of(device->ports.front()) == nullptr) continue;
    symptom.since = std::min(symptom.since.value_or(Time::max()), device->restarts.front().down_at);
    symptom.until = std::max(symptom.until.value_or(Time::min()), device->restarts.back().up_at);
  }
  const std::size_t count = latest.restarts.size();
  if (devices.size() > 1) {
    symptom.summary = fmt::format("{} {} restarted{}: {}", grouped(devices.size()), sort,
                                  is_certain ? "" : ", or had their cables out", listed(names));
  } else {
    symptom.summary =
        fmt::format("{}{} restarted{}{}", latest.is_switch ? "Switch " : "", latest.name,
                    count == 1 ? "" : ' ' + times(count), is_certain ? "" : ", or had its cable out");
  }
  symptom.action = latest.is_switch
                       ? "Nothing, if that was planned. If not, read the switch's log, and check its power "
                         "and temperature."
                       : "Nothing, if that was planned. If not, read the host's own log of that time.";
  if (latest.is_switch && devices.size() > 1)
    symptom.action += " The same shows if the host that watched them lost its own way to them.";
}

void report_bouncing(Examination& exam, const RestartedDevice& device) {
  std::uint64_t count = 0;
  for (const Outage& restart : device.restarts) count += restart.link_downs;
  Symptom& symptom = exam.add(Kind::link_flapping, Fault::bouncing_device,
                              device.is_switch ? Severity::critical : Severity::warning, Certainty::likely,
                              exam.key(exam.fabric.addressed(device.ports.front())));
  blame_devices(exam, symptom, {&device});
  // A script that reloads the driver does the same, and a switch's hosts only suffer.
  symptom.may_lie_elsewhere = device.is_switch;
  symptom.summary = fmt::format("{} of {} went down together {}, too briefly for a restart",
                                counted(device.ports.size(), "link"), device.name, times(count));
  symptom.action = fmt::format(
      "The fault is in the {}, and not in the cables. Read its log, and check its power and temperature.",
      device.is_switch ? "switch" : "host or its adapters");
  exam.set_places(symptom, device.ports);
  symptom.also = {Fault::flapping};
}

Severity severity_of_restarts(const Examination& exam, const RestartedDevice& device) {
  constexpr std::ptrdiff_t kRestartsInADay = 3;
  const bool is_of_range = exam.is_of_range();
  if (!device.is_switch)
    return is_of_range && exam.job.contains(plain_host_name(device.name)) ? Severity::warning
                                                                          : Severity::info;
  if (is_of_range) return exam.job.empty() ? Severity::warning : Severity::critical;
  return std::ssize(device.restarts) >= kRestartsInADay && device.restarts.back().up_age < 1h
             ? Severity::warning
             : Severity::info;
}

}  // namespace

void find_restarts(Examination& exam) {
  constexpr std::size_t kMaxSwitchesSingledOut = 10;
  std::map<std::pair<bool, Severity>, Devices> alike;
  for (const RestartedDevice& device : exam.outages.restarted()) {
    if (device.keeps_bouncing && (exam.is_of_range() || device.restarts.back().up_age < 1h)) {
      report_bouncing(exam, device);
    } else {
      alike[{device.is_switch, severity_of_restarts(exam, device)}].push_back(&device);
    }
  }
  for (auto& [sort, devices] : alike) {
    const auto [of_switches, severity] = sort;
    if (!of_switches || devices.size() > kMaxSwitchesSingledOut) {
      report_restarts(exam, std::move(devices), severity);
      continue;
    }
    for (const RestartedDevice* device : devices) report_restarts(exam, {device}, severity);
  }
}

}  // namespace fabscope::rules
