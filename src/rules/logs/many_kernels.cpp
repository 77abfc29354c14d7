// What the kernels of several hosts show alike has one cause.
#include "rules/logs/link_history.h"
#include "rules/logs/rules.h"

namespace fabscope::rules::logs {
namespace {

/// Makes one symptom of those that `key_of` gives one key, where there are more than chance would bring.
void join_alike(Symptoms& symptoms, const auto& key_of, const auto& join) {
  std::map<typename decltype(key_of(symptoms.front()))::value_type, std::vector<Symptom>> groups;
  for (Symptom& symptom : std::exchange(symptoms, {})) {
    const auto key = key_of(symptom);
    if (key) {
      groups[*key].push_back(std::move(symptom));
    } else {
      symptoms.push_back(std::move(symptom));
    }
  }
  for (auto& [key, group] : groups) {
    if (group.size() > kMaxOutagesByChance) group = {join(group)};
    std::ranges::move(group, std::back_inserter(symptoms));
  }
}

void join_outages(Symptoms& symptoms, const Context& context) {
  constexpr Duration kClockSkew = 3s;
  const auto start_of = [](const Symptom& symptom) {
    const bool is_of_link = symptom.kind == Kind::port_down || symptom.kind == Kind::link_flapping;
    return is_of_link && !symptom.spells.empty() && !symptom.hosts.empty()
               ? std::optional(symptom.spells.back().first)
               : std::nullopt;
  };
  std::map<Time, Time> first_of;
  for (const Symptom& symptom : symptoms) {
    if (const auto start = start_of(symptom)) first_of[*start] = *start;
  }
  for (Time first; auto& [start, of_group] : first_of)
    of_group = first = elapsed(first, start) > kClockSkew ? start : first;
  // Several ports of one host are that host's affair.
  std::map<Time, std::set<std::string>> hosts;
  for (const Symptom& symptom : symptoms) {
    if (const auto start = start_of(symptom)) hosts[first_of[*start]].insert(symptom.hosts.front());
  }
  const auto key_of = [&](const Symptom& symptom) {
    const auto start = start_of(symptom);
    return start && hosts[first_of[*start]].size() > kMaxOutagesByChance ? std::optional(first_of[*start])
                                                                         : std::nullopt;
  };
  join_alike(symptoms, key_of,
             [&](std::span<const Symptom> group) { return common_outage(group, context.inventory); });
}

void join_storage_timeouts(Symptoms& symptoms, const Context& context) {
  const auto server_of = [](const Symptom& symptom) {
    return symptom.addresses.empty() ? std::nullopt : std::optional(symptom.addresses.front());
  };
  join_alike(symptoms, server_of, [&](std::span<const Symptom> group) {
    Symptom all = group.front();
    const Address server = all.addresses.front();
    for (const Symptom& each : group.subspan(1, std::min(group.size(), kMaxObservations) - 1))
      all.evidence.push_back(each.evidence.at(0));
    all.evidence.resize(std::min(all.evidence.size(), kMaxObservations));
    if (const auto host = context.inventory.host_at(server)) all.hosts = {*host};
    all.id = fmt::format("{}/{}/storage", name_of(all.kind), server.text());
    all.severity = Severity::warning;
    all.summary = fmt::format("Lustre on {} got no answer from {}", counted(group.size(), "host"),
                              all.hosts.empty() ? server.text() : all.hosts.front());
    all.action = "Unless it was restarted then, check that host's link and its kernel's log.";
    return all;
  });
}

}  // namespace

void join_kernels_faults(Symptoms& symptoms, const Context& context) {
  join_outages(symptoms, context);
  join_storage_timeouts(symptoms, context);
}

}  // namespace fabscope::rules::logs
