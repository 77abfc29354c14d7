// Runs the rules about hosts: on each alone, and on each group of similar ones.
#include <algorithm>

#include "base/text/text.h"
#include "model/host_memory.h"
#include "rules/cluster/rules.h"
#include "rules/host/coverage.h"

namespace fabscope::rules {

namespace {

/// Gives what the host has at each position of its group.
std::vector<Compared> place_ports(HostExamination& exam) {
  if (exam.norm == nullptr) return {};
  std::vector<Compared> placed = exam.norm->place(exam.host);
  for (LocalPort& local : exam.ports) {
    const auto found = std::ranges::find(placed, local.port, &Compared::port);
    if (found != placed.end())
      local.position = &exam.norm->positions[static_cast<std::size_t>(found - placed.begin())];
  }
  return placed;
}

void list_ports(HostExamination& exam) {
  const model::Host& host = exam.host;
  std::uint64_t examined = 0;
  for (const model::HostAdapter& adapter : host.adapters) {
    if (!adapter.may_be_duplicate) examined += adapter.ports.size();
    if (adapter.role == model::AdapterRole::planes) continue;
    for (const model::HostPort& port : adapter.ports) {
      LocalPort& local =
          (adapter.is_physical() ? exam.ports : exam.virtual_ports).emplace_back(LocalPort{&adapter, &port});
      if (const auto place = host.earlier ? place_of(*host.earlier, adapter, port.number) : std::nullopt;
          place && host.earlier)
        local.earlier = &host.earlier->ports[*place];
      if (port.state.empty() && adapter.is_physical() && !host.is_from_tools)
        exam.coverage.doubts.push_back(fmt::format("the state of {} cannot be read", local.name()));
    }
  }
  if (examined > 0 || !host.is_from_tools) exam.coverage.examined["local_ports"] += examined;
  exam.coverage.examined["local_adapters"] += static_cast<std::uint64_t>(
      std::ranges::count(host.adapters, false, &model::HostAdapter::may_be_duplicate));
  if (!host.adapters.empty() && std::ranges::none_of(host.adapters, &model::HostAdapter::is_physical))
    exam.coverage.doubts.push_back(host.source +
                                   " holds only virtual functions and planes, and none of their adapters");
}

void examine(HostExamination& exam) {
  if (has_nothing_to_judge(exam)) return;
  list_ports(exam);
  const std::vector<Compared> placed = place_ports(exam);
  note_what_is_unchecked(exam);
  for (const auto rule : kHostRules) rule(exam);
  find_differences(exam, placed);
}

/// A state that several hosts have in the same words is one finding, as a difference is.
model::Trait trait_of(const Symptom& symptom) {
  model::Trait trait{.topic = "ports", .text = symptom.summary};
  if (symptom.adapter == nullptr) {
    trait.topic = "setup";
  } else if (symptom.ports.size() == 1) {
    trait.part = DeviceChoice{symptom.adapter->name, symptom.ports.front().number}.text();
    if (!contains(trait.text, trait.part)) trait.part = symptom.adapter->name;
  }
  return trait;
}

void hand_over(HostExamination& exam, Symptoms& all) {
  const bool is_one_of_many =
      exam.norm != nullptr || (exam.host.is_collected && exam.context.evidence.hosts.size() > 1);
  for (Symptom& symptom : exam.symptoms) {
    if (!exam.host.is_dated) symptom.since = symptom.first_seen = symptom.until = std::nullopt;
    const bool is_state =
        info_of(symptom.kind).has(model::KindInfo::kIsState) || symptom.kind == Kind::subnet_manager;
    if (!symptom.trait && is_state && symptom.group.empty() && is_one_of_many)
      symptom.trait = trait_of(symptom);
    if (symptom.trait) {
      symptom.trait.host =
          exam.host.name.value_or(exam.host.label.empty() ? exam.host.source : exam.host.label);
      symptom.trait.similar_hosts = exam.norm == nullptr ? 0 : exam.norm->group.members.size();
    }
    all.push_back(std::move(symptom));
  }
  exam.symptoms = {};
}

class HostExaminations {
 public:
  HostExaminations(std::span<const model::Host> hosts, const Context& context)
      : hosts_(hosts), context_(context) {}

  void examine_group(const Norm& norm) {
    std::deque<HostExamination> exams;
    std::vector<HostExamination*> members;
    for (const model::Host* host : norm.group.members) {
      members.push_back(&exams.emplace_back(
          HostExamination{.host = *host, .context = context_, .skipped = skipped_, .norm = &norm}));
      examine(exams.back());
      context_.coverage.compared_hosts.insert(host);
    }
    find_crossed_rails(norm, members);
    find_high_error_rates(norm, members);
    for (HostExamination& exam : exams) hand_over(exam, symptoms_);
  }

  /// A host that has stopped answering leaves its last snapshot behind in a folder of them.
  void note_old_snapshots() {
    Time newest;
    for (const model::Host& host : hosts_) newest = std::max(newest, host.is_collected ? host.at : Time());
    if (elapsed(newest, context_.policy.now) > 1h)
      context_.coverage.skipped.push_back({"present", "the newest snapshot is from " + readable(newest)});
    for (const model::Host& host : hosts_) {
      if (host.is_collected && elapsed(host.at, newest) > 24h &&
          !context_.policy.expected_down.contains(plain_host_name(host.name.value_or(""))))
        skipped_[{"", "the newest snapshot is more than a day older than the other hosts'"}].push_back(
            host.name.value_or(host.label));
    }
  }

  /// Examines those that were in no group.
  Symptoms finish() {
    for (const model::Host& host : hosts_) {
      if (context_.coverage.compared_hosts.contains(&host)) continue;
      HostExamination exam{host, context_, skipped_};
      if (host.history < context_.evidence.histories.size() && host.history)
        exam.history = &context_.evidence.histories[*host.history];
      examine(exam);
      if (host.is_collected && hosts_.size() > 1 && !host.adapters.empty())
        exam.skip("comparison", "neither another host nor a --baseline is built like it");
      hand_over(exam, symptoms_);
    }
    std::set<std::string> of_job;
    for (const std::string& name : context_.evidence.job) of_job.insert(plain_host_name(name));
    for (auto& [what, names] : skipped_) {
      const auto& [check, reason] = what;
      if (check.empty() && !of_job.empty())
        std::erase_if(names,
                      [&](const std::string& name) { return !of_job.contains(plain_host_name(name)); });
      if (names.empty()) continue;
      const bool is_of_all = names.size() == hosts_.size() && !check.empty();
      const std::string text = is_of_all ? reason : fmt::format("on {}: {}", some_hosts(names), reason);
      if (check.empty()) context_.coverage.doubts.push_back(text);
      if (!check.empty()) context_.coverage.skipped.push_back({check, text});
    }
    return std::move(symptoms_);
  }

 private:
  std::span<const model::Host> hosts_;
  const Context& context_;
  std::map<std::pair<std::string, std::string>, std::vector<std::string>> skipped_;
  Symptoms symptoms_;
};

}  // namespace

Symptoms host_symptoms(std::span<const model::Host> hosts, const Context& context) {
  return HostExaminations(hosts, context).finish();
}

Symptoms examine_hosts(const Context& context) {
  if (!context.policy.expected_ports.empty() &&
      std::ranges::all_of(context.evidence.hosts, &model::Host::is_remote))
    context.coverage.doubts.emplace_back(
        "--expect found no host to check; give --local, --sysfs or a host's store");
  const model::Evidence& evidence = context.evidence;
  HostExaminations examinations(evidence.hosts, context);
  bool uses_baseline = false;
  for (HostGroup& group : group_hosts(evidence.hosts, evidence.baseline_hosts)) {
    uses_baseline = uses_baseline || !group.baseline.empty();
    if (group.members.size() == 1 && group.baseline.empty()) continue;
    ++context.coverage.examined["host_groups"];
    examinations.examine_group(Norm(std::move(group)));
  }
  if (!evidence.baseline_hosts.empty() && !uses_baseline)
    context.coverage.doubts.push_back(evidence.baseline_hosts.front().source +
                                      ": no host that was checked is built like this baseline");
  if (const auto collected = std::ranges::count(evidence.hosts, true, &model::Host::is_collected);
      collected > 0) {
    context.coverage.examined["host_snapshots"] = static_cast<std::uint64_t>(collected);
    note_hosts_without_snapshot(context);
    examinations.note_old_snapshots();
  }
  Symptoms symptoms = examinations.finish();
  std::ranges::move(find_duplicates(context), std::back_inserter(symptoms));
  return symptoms;
}

}  // namespace fabscope::rules
