// No subnet manager, two of them, one fewer than there was, or ports that it has not set up.
#include <algorithm>
#include <ranges>
#include <set>

#include "rules/fabric/rules.h"

namespace fabscope::rules {
namespace {

/// Ports with a cable that are not active or have no LID. A switch with no LID is its port 0.
std::vector<PortRef> unconfigured_in(const Examination& exam, std::size_t subnet) {
  const model::Fabric& fabric = exam.fabric;
  const auto lacks_lid = [&](PortRef port) {
    return fabric[fabric.addressed(port)].lid && !fabric.lid_of(port);
  };
  std::set<PortRef> found;
  for (const PortRef link_end : exam.link_ends) {
    if (!fabric[link_end].peer || fabric[link_end].subnet != subnet) continue;
    std::vector<PortRef> ends = exam.ends(link_end);
    std::erase_if(ends, [&](PortRef end) {
      const bool waits =
          fabric[end].state == model::PortState::initializing || fabric[end].state == model::PortState::armed;
      return !waits && !lacks_lid(end);
    });
    for (const PortRef end : ends) {
      if (lacks_lid(end)) {
        found.insert(fabric.addressed(end));
      } else if (end == ends.back()) {
        found.insert(end);
      }
    }
  }
  std::vector<PortRef> ports(found.begin(), found.end());
  std::ranges::sort(ports, {}, [&](PortRef port) {
    return std::tuple<bool, std::string_view, unsigned>(port.number != 0, fabric.nodes[port.node].name,
                                                        port.number);
  });
  return ports;
}

/// A manager answers from its own process, which a heavy sweep can keep busy for longer than we wait.
void soften_for_silent_manager(Symptom& symptom, const model::Subnet& subnet) {
  symptom.severity = Severity::warning;
  symptom.certainty = Certainty::one_of;
  symptom.summary = fmt::format(
      "No master subnet manager answers on {}: the one that runs is busy, or has hung", subnet.source);
  symptom.action =
      "Run the check again with a longer --timeout. If the manager stays silent, read its log and restart "
      "it.";
}

/// Null if the subnet has one master, or nobody looked.
Symptom* judge_managers(Examination& exam, const model::Subnet& subnet, const std::string& subject) {
  if (!subnet.managers) return nullptr;
  const std::vector<model::Manager>& managers = *subnet.managers;
  const auto masters = std::ranges::count(managers, "master", &model::Manager::state);
  const auto hides_a_port = [](const model::UnansweredQuery& silence) {
    using enum model::UnansweredQuery::Subject;
    return silence.subject == neighbour || silence.subject == details;
  };
  const bool could_be_hidden = std::ranges::any_of(exam.fabric.unanswered, hides_a_port) ||
                               std::ranges::count(managers, "discovering", &model::Manager::state) > 0;
  if (masters == 1) return nullptr;
  if (masters == 0 && could_be_hidden) {
    exam.coverage.doubts.push_back("no master subnet manager was found on " + subnet.source +
                                   "; it may be starting, or among the nodes that did not answer");
    return nullptr;
  }
  const bool mute = std::ranges::count(managers, "", &model::Manager::state) > 0;
  Symptom& symptom = exam.add(Kind::subnet_manager, Fault::no_manager, Severity::critical,
                              Certainty::confirmed, (masters == 0 ? "none/" : "several/") + subject);
  for (const model::Manager& manager : managers) {
    exam.blame_port(symptom, manager.port);
    exam.observe(symptom, manager.port,
                 manager.state.empty()
                     ? fmt::format("the manager on {} did not answer", exam.name(manager.port))
                     : fmt::format("the manager on {} is {}, with priority {}", exam.name(manager.port),
                                   manager.state, manager.priority));
  }
  if (managers.empty())
    symptom.evidence.push_back({subnet.source, "no port says that it runs a subnet manager"});
  symptom.summary =
      masters == 0 ? fmt::format(
                         "The subnet of {} has no master subnet manager, so no new link comes up and no "
                         "route is mended",
                         subnet.source)
                   : fmt::format("The subnet of {} has {} master subnet managers", subnet.source, masters);
  symptom.action = masters == 0 ? "Start the subnet manager: opensm, UFM or the one in a switch."
                                : "Stop all but one, or give them the same SM_Key so that they can agree.";
  if (masters == 0 && mute) soften_for_silent_manager(symptom, subnet);
  return &symptom;
}

bool is_at_work(const model::Manager& manager) {
  return manager.state == "master" || manager.state == "standby";
}

/// The managers that `former` had on the subnet that `index` is in the fabric.
std::vector<model::Manager> former_managers(const Examination& exam, const model::Fabric& former,
                                            std::size_t index) {
  for (const PortRef was : former.cables()) {
    const auto node = exam.fabric.find(former.nodes[was.node].guid);
    if (!node || !exam.fabric.has({*node, was.number})) continue;
    const model::Port& port = exam.fabric[{*node, was.number}];
    if (!port.peer || port.subnet != index) continue;
    std::vector<model::Manager> managers =
        former.subnets[former[was].subnet].managers.value_or(std::vector<model::Manager>());
    std::erase_if(managers, std::not_fn(is_at_work));
    return managers;
  }
  return {};
}

/// Null unless the subnet has fewer managers than it had in `former`. One that moved is not lost.
Symptom* judge_lost_managers(Examination& exam, const model::Fabric& former, std::size_t index) {
  const model::Subnet& subnet = exam.fabric.subnets[index];
  std::set<model::PortId> running;
  for (const model::Manager& manager : subnet.managers.value_or(std::vector<model::Manager>())) {
    if (is_at_work(manager) || manager.state == "discovering") running.insert(exam.id(manager.port));
  }
  std::vector<model::Manager> lost = former_managers(exam, former, index);
  if (running.empty() || lost.size() <= running.size()) return nullptr;
  std::erase_if(lost, [&](const model::Manager& manager) {
    return running.contains({former.nodes[manager.port.node].guid, manager.port.number});
  });
  if (lost.empty()) return nullptr;
  std::ranges::sort(lost, {},
                    [&](const model::Manager& manager) { return former.nodes[manager.port.node].guid; });
  Symptom& symptom = exam.add(Kind::subnet_manager, Fault::lost_manager, Severity::warning, Certainty::likely,
                              "lost/" + former.nodes[lost.front().port.node].guid.text());
  std::vector<std::string> names;
  for (const model::Manager& manager : lost) {
    const model::NamedPort& port = symptom.ports.emplace_back(named_port(former, manager.port));
    if (port.host) symptom.hosts.push_back(*port.host);
    names.push_back(port.text());
    symptom.evidence.push_back(
        {former.subnets.front().source, fmt::format("the manager on {} was {}, with priority {}", port.text(),
                                                    manager.state, manager.priority)});
  }
  symptom.summary =
      fmt::format("The subnet manager no longer runs on {}, which leaves {}", listed(names),
                  running.size() == 1 ? "no standby" : counted(running.size() - 1, "standby manager"));
  symptom.action = "Read its log, and start it again. If it was removed on purpose, save a new baseline.";
  return &symptom;
}

Symptom* find_lost_managers(Examination& exam, std::size_t index) {
  Symptom* symptom = exam.baseline ? judge_lost_managers(exam, exam.baseline->fabric, index) : nullptr;
  for (const model::History* history : exam.histories) {
    if (symptom == nullptr && history->with_more_managers)
      symptom = judge_lost_managers(exam, *history->with_more_managers, index);
  }
  return symptom;
}

/// Of the last day, or of the range. `cause` is null unless a finding about the managers takes it as
/// evidence.
void note_new_masters(Examination& exam, Symptom* cause) {
  for (const model::History* history : exam.histories) {
    const Time start = history->is_chosen_range ? history->first : history->last - 24h;
    for (const model::Event& event : std::views::reverse(exam.context.events_of(*history))) {
      if (event.kind != model::change::kManager || event.port || event.at < start) continue;
      if (cause == nullptr) {
        cause =
            &exam.add(Kind::subnet_manager, Fault::other, Severity::info, Certainty::confirmed, "changed");
        cause->summary = "The master subnet manager changed or was restarted";
        cause->action = "Unless that was planned, read the managers' logs.";
      }
      cause->stores.insert(cause->history = history);
      if (cause->evidence.size() < kMaxObservations)
        cause->evidence.push_back(
            {history->source, fmt::format("at {}: {}", readable(event.at), event.text)});
    }
  }
}

void report_unconfigured(Examination& exam, PortRef port, const std::string& subnet) {
  Symptom& symptom = exam.add(Kind::subnet_manager, Fault::unconfigured_port, Severity::warning,
                              Certainty::confirmed, "unconfigured/" + subnet);
  exam.blame_port(symptom, symptom.port = port);
  if (port.number != 0) exam.blame_cable(symptom, port);
  exam.observe(symptom, port,
               exam.fabric.lid_of(port)
                   ? fmt::format("{} is {}", exam.name(port), name_of(exam.fabric[port].state))
                   : exam.name(port) + " has a link and no LID");
  symptom.action =
      "If they did not come up just now, read the subnet manager's log for them: it may be stuck, or have "
      "the wrong M_Key.";
  symptom.group = symptom.id;
  symptom.finish = [&exam](Symptom& finding, Symptom::Members members) {
    finding.summary = fmt::format("The subnet manager has not set up {} with a link: {}",
                                  counted(members.size(), "port"), listed(names_of(exam, members)));
  };
}

}  // namespace

void find_manager_faults(Examination& exam) {
  const model::Fabric& fabric = exam.fabric;
  Symptom* about_managers = nullptr;
  for (std::size_t index = 0; index < fabric.subnets.size(); ++index) {
    const model::Subnet& subnet = fabric.subnets[index];
    const auto member =
        std::ranges::find(exam.link_ends, index, [&](PortRef link_end) { return fabric[link_end].subnet; });
    if (member == exam.link_ends.end()) continue;
    const std::string subject = fabric.nodes[member->node].guid.text();
    Symptom* symptom = judge_managers(exam, subnet, subject);
    Symptom* loss = symptom != nullptr ? symptom : find_lost_managers(exam, index);
    if (loss != nullptr) about_managers = loss;
    const std::vector<PortRef> waiting = unconfigured_in(exam, index);
    for (const PortRef port : waiting) report_unconfigured(exam, port, subject);
    if (symptom == nullptr || waiting.empty()) continue;
    // Ports are left waiting, so a silent manager is not just slow to answer.
    symptom->severity = Severity::critical;
    exam.set_places(*symptom, waiting);
  }
  note_new_masters(exam, about_managers);
}

}  // namespace fabscope::rules
