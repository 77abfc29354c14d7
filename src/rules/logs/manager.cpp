// What a subnet manager's log says of links, switches and the manager itself.
#include "base/text/host_list.h"
#include "base/text/text.h"
#include "rules/logs/link_history.h"
#include "rules/logs/rules.h"

namespace fabscope::rules::logs {
namespace {

constexpr std::int64_t kLinkStateTrap = 128;
constexpr std::int64_t kLinkIntegrityTrap = 129;
constexpr std::int64_t kFlowControlTrap = 131;

/// A node's port that the manager lost at least once.
struct LostPort {
  model::NamedPort port;
  LinkHistory history;
  SeenList lines;
  /// When it was last lost.
  [[nodiscard]] Time lost_at() const {
    return history.outages.empty() ? Time() : history.outages.back().first;
  }
};

class ManagerLog {
 public:
  ManagerLog(std::vector<Seen> entries, const Context& context, Symptoms& symptoms)
      : entries_(std::move(entries)),
        context_(context),
        fabric_(context.evidence.fabric ? &*context.evidence.fabric : nullptr),
        symptoms_(symptoms) {
    for (const Seen* seen : with_sign(entries_, {Sign::node_guid, Sign::port_added, Sign::port_removed})) {
      guids_[seen->entry->peer] = seen->entry->guid;
      if (!seen->entry->detail.empty()) descriptions_[seen->entry->guid] = trimmed(seen->entry->detail);
    }
    for (const model::PortRef port : fabric_ != nullptr ? fabric_->ports() : std::vector<model::PortRef>()) {
      const model::PortRef addressed = fabric_->addressed(port);
      if (const Lid lid = fabric_->lid_of(port)) by_lid_.emplace(fmt::format("lid:{}", lid.value), addressed);
      by_guid_.emplace(
          (*fabric_)[addressed].guid ? (*fabric_)[addressed].guid : fabric_->nodes[port.node].guid,
          addressed);
    }
  }

  void examine() {
    find_error_traps();
    find_lost_ports();
    find_changing_trunks();
    find_manager_trouble();
  }

 private:
  /// `number` is that of a switch's port, where the message has one.
  [[nodiscard]] model::NamedPort port_at(const std::string& lid, Guid guid,
                                         std::optional<std::int64_t> number = std::nullopt) const {
    if (const auto known = guids_.find(lid); !guid && known != guids_.end()) guid = known->second;
    const auto wanted = static_cast<unsigned>(std::clamp<std::int64_t>(number.value_or(0), 0, UINT8_MAX));
    std::optional<model::PortRef> at;
    if (const auto found = by_guid_.find(guid); guid && found != by_guid_.end()) at = found->second;
    // Each subnet has its own LIDs.
    if (!guid && by_lid_.contains(lid) && fabric_->subnets.size() == 1) at = by_lid_.at(lid);
    if (at) {
      const model::PortRef named{at->node, static_cast<decltype(at->number)>(wanted)};
      return named_port(*fabric_, number && fabric_->has(named) ? named : *at);
    }
    const auto described = descriptions_.find(guid);
    const std::string description = described == descriptions_.end() ? "" : described->second;
    const std::string lower = lower_case(description);
    const bool is_switch = description.empty() || description.starts_with("MF0;") ||
                           contains(lower, "switch") ||
                           (contains(lower, "quantum") && !contains(lower, "aggregation"));
    model::NamedPort port{.name = model::switch_name_in(description),
                          .description = description,
                          .number = wanted,
                          .is_adapter = !is_switch};
    if (description.empty()) port.name = lid.empty() ? guid.text() : "LID " + lid.substr(4);
    port.lid = Lid::parse(lid).value_or(Lid{});
    // The log has an adapter's port GUID, which is not always its node's.
    if (is_switch) port.guid = guid;
    if (!is_switch) std::tie(port.host, port.number) = std::pair(model::host_in(description), 1U);
    if (!is_switch && !port.host) port.name += ' ' + guid.text();
    return port;
  }

  void find_error_traps() {
    constexpr std::array<std::string_view, 3> kMeanings{"too many physical errors",
                                                        "overruns of its receive buffer",
                                                        "no flow-control updates from its peer"};
    std::map<std::pair<std::string, std::int64_t>, SeenList> by_port;
    for (const Seen* seen : with_sign(entries_, {Sign::trap})) {
      const model::LogEntry& trap = *seen->entry;
      if (trap.code >= kLinkIntegrityTrap && trap.code <= kFlowControlTrap &&
          is_within(*seen, context_.evidence.asked))
        by_port[{trap.peer, trap.number.value_or(0)}].push_back(seen);
    }
    for (const auto& [key, traps] : by_port) {
      std::vector<LinkEvent> events;
      std::uint64_t count = 0;
      for (const Seen* seen : traps) {
        add_link_events(events, *seen, true);
        count += seen->entry->count;
      }
      sort_link_events(events);
      const std::optional<Time> last = events.back().moment.at;
      const std::optional<Time> end = events.back().seen->log->last_line.at;
      const bool is_over = last && end && elapsed(*last, *end) > 24h;
      const model::NamedPort port = port_at(key.first, {}, key.second);
      Symptom& symptom = symptoms_.emplace_back(
          log_symptom(Kind::link_errors, Fault::link_errors,
                      count > 1 && !is_over ? Severity::warning : Severity::info, Certainty::likely,
                      fmt::format("{}:{}", port.guid ? port.guid.text() : key.first, key.second), traps));
      symptom.ports = {port};
      if (const auto far = context_.inventory[context_.inventory.add_port(port)].peer.value) {
        if (const auto host = context_.inventory.named(*far).host) symptom.hosts = {*host};
      }
      for (const LinkEvent& event : events) {
        if (event.moment.at) symptom.spells.push_back({*event.moment.at, *event.moment.at});
      }
      if (is_over) symptom.until = last;
      symptom.may_have_ended = is_over;
      symptom.summary =
          fmt::format("{} {} port {} reported {}, {}", port.is_adapter ? "The adapter" : "The switch",
                      port.name, key.second,
                      kMeanings.at(static_cast<std::size_t>(
                          traps.front()->entry->code.value_or(kLinkIntegrityTrap) - kLinkIntegrityTrap)),
                      times(count));
      symptom.action = fabric_ == nullptr ? "Reseat or replace the cable in that port. A topology, from "
                                            "'fabscope topo --save', says what is at its other end."
                                          : "Reseat or replace the cable in that port.";
    }
  }

  [[nodiscard]] std::vector<LostPort> lost_ports() const {
    std::map<std::pair<Guid, std::optional<std::int64_t>>, SeenList> by_port;
    for (const Seen* seen : with_sign(entries_, {Sign::port_removed, Sign::port_added, Sign::link_state}))
      by_port[{seen->entry->guid, seen->entry->number}].push_back(seen);
    const auto is_down = [](const Seen* seen) {
      return seen->entry->sign == Sign::port_removed || seen->entry->group == "DOWN";
    };
    std::vector<LostPort> lost;
    for (auto& [key, lines] : by_port) {
      std::vector<LinkEvent> events;
      for (const Seen* seen : lines) add_link_events(events, *seen, is_down(seen));
      std::ranges::stable_partition(lines, is_down);
      LostPort each{port_at(lines.front()->entry->peer, key.first, key.second),
                    {std::move(events), context_.evidence.asked},
                    lines};
      if (key.second && each.port.description.empty())
        each.port.name = model::switch_name_in(lines.front()->entry->detail);
      if (each.history.downs > 0) lost.push_back(std::move(each));
    }
    std::ranges::stable_sort(lost, {}, &LostPort::lost_at);
    return lost;
  }

  void find_lost_ports() {
    constexpr Duration kOneSweep = 2s;
    constexpr std::size_t kMaxHostsByChance = 3;
    const std::vector<LostPort> lost = lost_ports();
    for (std::span<const LostPort> rest = lost; !rest.empty();) {
      const auto size = static_cast<std::size_t>(
          std::ranges::find_if(rest,
                               [&](const LostPort& each) {
                                 return elapsed(rest.front().lost_at(), each.lost_at()) > kOneSweep;
                               }) -
          rest.begin());
      const std::span<const LostPort> together = rest.first(size);
      rest = rest.subspan(size);
      std::map<std::string, std::size_t> ports_of_host;
      for (const LostPort& each : together) {
        if (each.port.is_adapter) ++ports_of_host[each.port.host.value_or(each.port.name)];
      }
      if (std::ranges::any_of(together, is_whole_switch) || ports_of_host.size() > kMaxHostsByChance) {
        report_together(together, ports_of_host.size());
        continue;
      }
      for (const LostPort& each : together) {
        // NVIDIA's manager tells of a host's link twice: as a switch's port, and as the host's.
        if (each.port.is_adapter || ports_of_host.empty())
          report_port(each, each.port.host && ports_of_host[*each.port.host] > 1);
      }
    }
  }

  static bool is_whole_switch(const LostPort& lost) {
    return !lost.port.is_adapter && lost.port.number == 0U;
  }

  /// Someone has had a day to notice, or a later view of the fabric has it.
  [[nodiscard]] bool is_old_news(const LostPort& lost) const {
    const Seen& line = *lost.lines.front();
    if (lost.history.outages.empty()) return false;
    const auto in_fabric = by_guid_.find(line->guid);
    const std::optional<Time> seen_at = in_fabric == by_guid_.end() || line->number
                                            ? std::nullopt
                                            : fabric_->subnets[(*fabric_)[in_fabric->second].subnet].seen_at;
    return elapsed(lost.lost_at(), line.log->last_line.at.value_or(Time())) > 24h ||
           elapsed(lost.lost_at(), seen_at.value_or(Time())) > 24h;
  }

  /// A note is a finding of its own only where a job's failure may need it. A busy fabric has hundreds.
  void add_link_symptom(Symptom symptom) {
    if (symptom.severity == Severity::info &&
        std::ranges::all_of(context_.evidence.logs, [](const model::Log& log) { return log.runs.empty(); })) {
      symptom.group = "restart/manager-log";
      symptom.finish = [](Symptom& finding, Symptom::Members members) {
        if (members.size() == 1) return;
        std::tie(finding.id, finding.kind) = std::pair(finding.group, Kind::restart);
        finding.summary =
            fmt::format("{} left the fabric at some time, as they do when hosts restart or are turned off",
                        counted(members.size(), "port"));
        finding.ports.clear();
        finding.until.reset();
      };
    }
    symptoms_.push_back(std::move(symptom));
  }

  void report_port(const LostPort& lost, bool is_whole_host) {
    Symptom symptom = link_symptom(lost.history, lost.port);
    const bool is_expected =
        lost.port.host && context_.policy.expected_down.contains(plain_host_name(*lost.port.host));
    const bool may_be_off = lost.history.is_down && !lost.history.is_flapping();
    if (is_expected || (may_be_off && (is_whole_host || is_old_news(lost))))
      symptom.severity = Severity::info;
    symptom.may_be_restart = may_be_off;
    if (may_be_off && lost.port.is_adapter)
      symptom.action = "Unless the host is off or restarting, reseat or replace its cable.";
    add_link_symptom(std::move(symptom));
  }

  void report_together(std::span<const LostPort> together, std::size_t hosts) {
    const auto found = std::ranges::find_if(together, is_whole_switch);
    const LostPort& first = found == together.end() ? together.front() : *found;
    const bool is_down = first.history.is_down && !is_old_news(first);
    const bool is_expected = std::ranges::all_of(together, [&](const LostPort& each) {
      return each.port.host && context_.policy.expected_down.contains(plain_host_name(*each.port.host));
    });
    // Schedulers turn idle hosts off by the dozen, so without a switch this is no fault.
    const bool is_fault = found != together.end() &&
                          (is_down || (first.history.is_flapping() && !first.history.is_over)) &&
                          !is_expected;
    Symptom symptom = log_symptom(found == together.end() ? Kind::restart : Kind::no_response,
                                  Fault::logged_link_down, is_fault ? Severity::critical : Severity::info,
                                  Certainty::likely, first.lines.front()->entry->guid.text(), first.lines);
    symptom.also = {Fault::switch_down};
    symptom.spells = first.history.outages;
    symptom.since = first.lines.front()->entry->first.at;
    symptom.places.emplace();
    std::vector<std::string> names;
    for (const LostPort& each : together) {
      symptom.places->push_back(each.port);
      if (is_whole_switch(each)) symptom.ports.push_back(each.port);
      if (is_whole_switch(each)) names.push_back(each.port.name);
      if (symptom.evidence.size() < 4) add_quotes(symptom, {each.lines.front()}, 1);
    }
    symptom.summary = fmt::format(
        "{} left the fabric{}{}", names.empty() ? counted(hosts, "host") : "The switch " + listed(names),
        names.empty() ? " together" : fmt::format(" with {}", counted(hosts, "host")),
        first.history.is_down ? ", and the log does not show them coming back" : ", and came back");
    symptom.action = names.empty() ? "Nothing, if they were restarted or turned off."
                                   : "Unless that was planned, check the switch's power and its uplinks.";
    add_link_symptom(std::move(symptom));
  }

  /// Trap 128 names neither the port nor the new state. Two switches that send it together, while no node
  /// comes or goes, are the two ends of one cable.
  void find_changing_trunks() {
    constexpr Duration kSweepDelay = 30s;
    std::vector<LinkEvent> comings;
    for (const Seen* seen : with_sign(entries_, {Sign::port_added, Sign::port_removed, Sign::link_state}))
      add_link_events(comings, *seen, false);
    std::set<Time> busy;
    for (const LinkEvent& event : comings) busy.insert(event.moment.at.value_or(Time()));
    std::multimap<Time, LinkEvent> traps;
    for (const Seen* seen : with_sign(entries_, {Sign::trap})) {
      std::vector<LinkEvent> events;
      if (seen->entry->code == kLinkStateTrap) add_link_events(events, *seen, false);
      for (const LinkEvent& event : events) {
        if (event.moment.at) traps.emplace(*event.moment.at, event);
      }
    }
    std::map<std::pair<const Seen*, const Seen*>, std::vector<LinkEvent>> changes;
    for (auto trap = traps.begin(); trap != traps.end();) {
      const auto& [at, first] = *trap;
      std::set<const Seen*> senders;
      for (; trap != traps.end() && trap->first <= at + 1s; ++trap) senders.insert(trap->second.seen);
      const auto near = busy.lower_bound(at - kSweepDelay);
      if (senders.size() != 2 || (near != busy.end() && *near <= at + kSweepDelay)) continue;
      std::vector<LinkEvent>& events = changes[{*senders.begin(), *senders.rbegin()}];
      events.push_back(first);
      events.back().is_down = events.size() % 2 == 1;
    }
    for (auto& [ends, events] : changes)
      report_trunk({ends.first, ends.second}, {std::move(events), context_.evidence.asked});
  }

  void report_trunk(const SeenList& ends, const LinkHistory& history) {
    if (history.downs == 0) return;
    std::array ports{port_at(ends[0]->entry->peer, {}), port_at(ends[1]->entry->peer, {})};
    std::ranges::sort(ports, {}, &model::NamedPort::name);
    std::vector<model::Cable> cables;
    if (const auto near = by_guid_.find(ports[0].guid);
        near != by_guid_.end() && by_guid_.contains(ports[1].guid)) {
      for (const model::PortRef port : fabric_->ports()) {
        const auto& peer = (*fabric_)[port].peer;
        if (port.node == near->second.node && peer && fabric_->nodes[peer->node].guid == ports[1].guid)
          cables.push_back(cable_at(*fabric_, port));
      }
    }
    Symptom symptom = link_symptom(history, ports[0]);
    symptom.id += '/' + fingerprint({ports[1].guid ? ports[1].guid.text() : ports[1].name});
    symptom.ports.assign(ports.begin(), cables.empty() ? ports.end() : ports.begin());
    symptom.placing = cables.size() == 1 ? Placing::exact : Placing::one_of;
    symptom.certainty = cables.size() == 1 ? Certainty::likely : Certainty::one_of;
    symptom.cables = std::move(cables);
    symptom.summary = fmt::format(
        "A link between the switches {} and {} {}", ports[0].name, ports[1].name,
        history.downs > 1 ? "went down " + times(history.downs)
                          : std::string(history.is_down ? "changed its state once, so it is probably down"
                                                        : "went down, and came back"));
    symptom.action =
        "The traps do not name the port. 'fabscope check --baseline' with an earlier topology, or the "
        "switches' own logs, do.";
    // A log that begins in the middle of an outage shows just the return.
    const bool has_start = !with_sign(entries_, {Sign::manager_start}).empty() || !symptom.cables.empty();
    const bool is_old =
        !history.outages.empty() &&
        elapsed(history.outages.back().first, ends[0]->log->last_line.at.value_or(Time())) > 24h;
    if (is_old || (!has_start && !history.is_flapping())) symptom.severity = Severity::info;
    symptoms_.push_back(std::move(symptom));
  }

  [[nodiscard]] const Seen* latest(std::initializer_list<Sign> signs, const model::Log* log,
                                   std::string_view detail = {}) const {
    const Seen* found = nullptr;
    for (const Seen* seen : with_sign(entries_, signs)) {
      if (seen->log == log && (detail.empty() || seen->entry->detail == detail) &&
          line_of(seen) > line_of(found))
        found = seen;
    }
    return found;
  }

  static std::uint64_t line_of(const Seen* seen) { return seen == nullptr ? 0 : seen->entry->last().line; }

  void add_of_manager(std::string_view topic, Severity severity, const SeenList& proof, std::string summary,
                      std::string_view action) {
    if (!is_within(*proof.front(), context_.evidence.asked)) return;
    const bool is_old = elapsed(proof.front()->entry->last().at.value_or(Time::max()),
                                proof.front()->log->last_line.at.value_or(Time())) > 24h;
    Symptom& symptom = symptoms_.emplace_back(log_symptom(
        topic == "duplicate" ? Kind::duplicate_id : Kind::subnet_manager, Fault::other,
        is_old ? Severity::info : severity, Certainty::likely, fmt::format("log/{}", topic), proof));
    symptom.summary = std::move(summary);
    symptom.action = action;
  }

  void find_manager_trouble() {
    std::set<const model::Log*> logs;
    for (const Seen& seen : entries_) logs.insert(seen.log);
    for (const model::Log* log : logs) {
      const Seen* master = latest({Sign::manager_state}, log, "MASTER");
      const Seen* standby = latest({Sign::manager_state}, log, "STANDBY");
      const Seen* timeouts = latest({Sign::query_timeout}, log);
      if (line_of(standby) > line_of(latest({Sign::manager_start}, log)) &&
          line_of(master) > line_of(standby)) {
        const bool was_lost =
            line_of(timeouts) > line_of(standby) && timeouts->entry->first.line < line_of(master);
        add_of_manager("took-over", was_lost ? Severity::warning : Severity::info,
                       was_lost ? SeenList{master, timeouts} : SeenList{master},
                       was_lost ? "The master subnet manager stopped answering, and a standby took over"
                                : "A standby subnet manager became the master",
                       "Find out why the old master stopped, and start it again so that there is a standby.");
      }
      const Seen* error = latest({Sign::manager_error}, log);
      if (line_of(error) > std::max(line_of(latest({Sign::subnet_up}, log)), line_of(standby)))
        add_of_manager(
            "stuck", Severity::critical, {error},
            fmt::format("The subnet manager's log ends without the subnet being up: {}", error->entry->words),
            "Run 'fabscope check' on the live fabric, and 'fabscope check --local' on the manager's host.");
      if (const Seen* duplicate = latest({Sign::duplicate_guid}, log))
        add_of_manager(
            "duplicate", duplicate->entry->count > 1 ? Severity::warning : Severity::info, {duplicate},
            "The subnet manager found one GUID in two places",
            "Unless a cable was just moved, run 'fabscope check' on the live fabric, which names both.");
    }
  }

  std::vector<Seen> entries_;
  const Context& context_;
  const model::Fabric* fabric_;
  Symptoms& symptoms_;
  /// By "lid:7".
  std::map<std::string, Guid> guids_;
  std::map<std::string, model::PortRef> by_lid_;
  std::map<Guid, std::string> descriptions_;
  std::map<Guid, model::PortRef> by_guid_;
};

}  // namespace

void find_manager_faults(std::span<const Seen> entries, const Context& context, Symptoms& symptoms) {
  std::vector<Seen> own;
  std::ranges::copy_if(entries, std::back_inserter(own),
                       [](const Seen& seen) { return seen->writer == model::LogWriter::manager; });
  if (!own.empty()) ManagerLog(std::move(own), context, symptoms).examine();
}

}  // namespace fabscope::rules::logs
