// No subnet manager, two of them, one fewer than there was, or ports that it has not set up.
#include <algorithm>
#include <ranges>
#include <set>

#include "diagnose/fabric/rules.h"

namespace fabscope::diagnose {
namespace {

/// Ports with a cable that are not active or have no LID. A switch with no LID is its port 0.
std::vector<PortRef> unconfigured_in(const Examination& exam, std::size_t subnet) {
  const model::Fabric& fabric = exam.fabric;
  const auto lacks_lid = [&](PortRef port) {
    return fabric[fabric.addressed(port)].lid && !fabric.lid_of(port);
  };
  std::set<PortRef> found;
  for (const PortRef socket : exam.link_ends) {
    if (!fabric[socket].peer || fabric[socket].subnet != subnet || exam.cause_at(socket) != nullptr) continue;
    std::vector<PortRef> ends = exam.ends(socket);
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
void soften_for_silent_manager(Finding& finding, const model::Subnet& subnet) {
  finding.severity = Severity::warning;
  finding.certainty = Certainty::one_of;
  finding.summary = fmt::format(
      "No master subnet manager answers on {}: the one that runs is busy, or has hung", subnet.source);
  finding.action =
      "Run the check again with a longer --timeout. If the manager stays silent, read its log and restart "
      "it.";
}

/// Null if the subnet has one master, or nobody looked.
Finding* judge_managers(Examination& exam, const model::Subnet& subnet, const std::string& subject) {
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
  Finding& finding = exam.add(Kind::subnet_manager, Severity::critical, Certainty::confirmed,
                              (masters == 0 ? "none/" : "several/") + subject);
  for (const model::Manager& manager : managers) {
    exam.blame_port(finding, manager.port);
    exam.observe(finding, manager.port,
                 manager.state.empty()
                     ? fmt::format("the manager on {} did not answer", exam.name(manager.port))
                     : fmt::format("the manager on {} is {}, with priority {}", exam.name(manager.port),
                                   manager.state, manager.priority));
  }
  if (managers.empty())
    finding.evidence.push_back({subnet.source, "no port says that it runs a subnet manager"});
  finding.summary =
      masters == 0 ? fmt::format(
                         "The subnet of {} has no master subnet manager, so no new link comes up and no "
                         "route is mended",
                         subnet.source)
                   : fmt::format("The subnet of {} has {} master subnet managers", subnet.source, masters);
  finding.action = masters == 0 ? "Start the subnet manager: opensm, UFM or the one in a switch."
                                : "Stop all but one, or give them the same SM_Key so that they can agree.";
  if (masters == 0 && mute) soften_for_silent_manager(finding, subnet);
  return &finding;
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
Finding* judge_lost_managers(Examination& exam, const model::Fabric& former, std::size_t index) {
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
  Finding& finding = exam.add(Kind::subnet_manager, Severity::warning, Certainty::likely,
                              "lost/" + former.nodes[lost.front().port.node].guid.text());
  std::vector<std::string> names;
  for (const model::Manager& manager : lost) {
    const model::NamedPort& port = finding.ports.emplace_back(named_port(former, manager.port));
    if (port.host) finding.hosts.push_back(*port.host);
    names.push_back(port.text());
    finding.evidence.push_back(
        {former.subnets.front().source, fmt::format("the manager on {} was {}, with priority {}", port.text(),
                                                    manager.state, manager.priority)});
  }
  finding.summary =
      fmt::format("The subnet manager no longer runs on {}, which leaves {}", listed(names),
                  running.size() == 1 ? "no standby" : counted(running.size() - 1, "standby manager"));
  finding.action = "Read its log, and start it again. If it was removed on purpose, save a new baseline.";
  return &finding;
}

Finding* find_lost_managers(Examination& exam, std::size_t index) {
  Finding* finding = exam.baseline ? judge_lost_managers(exam, exam.baseline->fabric, index) : nullptr;
  for (const model::History& history : exam.past.histories()) {
    if (finding == nullptr && history.with_more_managers)
      finding = judge_lost_managers(exam, *history.with_more_managers, index);
  }
  return finding;
}

/// Of the last day, or of the range. `cause` is null unless a finding about the managers takes it as
/// evidence.
void note_new_masters(Examination& exam, Finding* cause) {
  for (const model::History& history : exam.past.histories()) {
    const Time start = history.is_chosen_range ? history.first : history.last - 24h;
    for (const model::Event& event : std::views::reverse(history.events)) {
      if (event.kind != model::change::kManager || event.port || event.at < start) continue;
      if (cause == nullptr) {
        cause = &exam.add(Kind::subnet_manager, Severity::info, Certainty::confirmed, "changed");
        cause->summary = "The master subnet manager changed or was restarted";
        cause->action = "Unless that was planned, read the managers' logs.";
      }
      if (cause->evidence.size() < kMaxObservations)
        cause->evidence.push_back({history.source, fmt::format("at {}: {}", readable(event.at), event.text)});
    }
  }
}

}  // namespace

void find_manager_faults(Examination& exam) {
  const model::Fabric& fabric = exam.fabric;
  Finding* about_managers = nullptr;
  for (std::size_t index = 0; index < fabric.subnets.size(); ++index) {
    const model::Subnet& subnet = fabric.subnets[index];
    const auto member =
        std::ranges::find(exam.link_ends, index, [&](PortRef socket) { return fabric[socket].subnet; });
    if (member == exam.link_ends.end()) continue;
    const std::string subject = fabric.nodes[member->node].guid.text();
    Finding* finding = judge_managers(exam, subnet, subject);
    Finding* loss = finding != nullptr ? finding : find_lost_managers(exam, index);
    if (loss != nullptr) about_managers = loss;
    const std::vector<PortRef> waiting = unconfigured_in(exam, index);
    if (waiting.empty()) continue;

    const bool explained = finding != nullptr;
    // Ports are left waiting, so a silent manager is not just slow to answer.
    if (explained) finding->severity = Severity::critical;
    if (!explained)
      finding =
          &exam.add(Kind::subnet_manager, Severity::warning, Certainty::confirmed, "unconfigured/" + subject);
    std::vector<std::string> names;
    for (const PortRef port : waiting) {
      names.push_back(exam.name(port));
      exam.explain(*finding, port);
      if (!explained) exam.blame_port(*finding, port);
      if (!explained && port.number != 0) exam.blame_cable(*finding, port);
      exam.observe(*finding, port,
                   fabric.lid_of(port) ? fmt::format("{} is {}", names.back(), name_of(fabric[port].state))
                                       : names.back() + " has a link and no LID");
    }
    if (explained) continue;
    finding->summary = fmt::format("The subnet manager has not set up {} with a link: {}",
                                   counted(waiting.size(), "port"), listed(names));
    finding->action =
        "If they did not come up just now, read the subnet manager's log for them: it may be stuck, or have "
        "the wrong M_Key.";
  }
  note_new_masters(exam, about_managers);
}

}  // namespace fabscope::diagnose
