#include "verdict/job_causes.h"

#include "verdict/activity.h"
#include "verdict/causes.h"
#include "verdict/explanation.h"
#include "verdict/traffic.h"

namespace fabscope::verdict {
namespace {

using rules::JobTimeout;

/// A finding that may be the cause, and on how many of the transfers' ways it lies.
struct Suspect {
  [[nodiscard]] auto rank() const {
    return std::tuple(met, surely_met, !finding->spells.empty(), finding->severity);
  }

  Symptom* finding = nullptr;
  Places places;
  std::set<model::HostIndex> hosts;
  std::size_t met = 0, surely_met = 0;
};

class TimeoutJoiner {
 public:
  explicit TimeoutJoiner(const Context& context) : context_(context) {}

  /// False if nothing explains it.
  bool join(const JobTimeout& timeout, const model::JobVerdict& job, std::vector<Symptom>& findings) {
    constexpr std::size_t kMaxTransfers = 256;
    std::vector<Suspect> suspects;
    for (Symptom& finding : findings) {
      if (may_explain(finding, timeout)) suspects.push_back(suspect_of(finding));
    }
    if (suspects.empty()) return false;
    const auto transfers =
        std::span(timeout.transfers).first(std::min(timeout.transfers.size(), kMaxTransfers));
    const bool was_rerouted = timeout.when && activity_.was_rerouted_since(timeout.when->first);
    for (const auto& [from, to] : transfers) {
      const TrafficPath there = paths_.across(end_of(from), end_of(to), was_rerouted);
      const TrafficPath back = paths_.across(there.to, there.from, was_rerouted);
      for (Suspect& suspect : suspects) count(suspect, {&there, &back}, from.adapter);
    }
    for (const std::string& host : transfers.empty() ? job.hosts : std::vector<std::string>()) {
      const TrafficPath own{end_of({host})};
      for (Suspect& suspect : suspects) count(suspect, {&own, &own}, "");
    }
    // A few accusations may be of victims that had already ended.
    const Suspect& best = *std::ranges::max_element(suspects, {}, &Suspect::rank);
    if (2 * best.met <= transfers.size()) return false;
    take_over(*best.finding, timeout.symptom, best.surely_met > 0);
    return true;
  }

 private:
  bool may_explain(const Symptom& finding, const JobTimeout& timeout) {
    constexpr Duration kLongestCoincidence = 2h;
    if (finding.origin == model::Origin::job_log) return false;
    // Errors end a transfer now and then. Only an outage stops a collective without a word.
    if (!can_cause(finding, timeout.transfers.empty() ? Fault::job_hang : Fault::job_timeout)) return false;
    const bool is_note = finding.severity == Severity::info;
    if (!timeout.when) return !is_note || (!finding.spells.empty() && is_on_suspect(finding, timeout));
    const Period& when = *timeout.when;
    if (finding.spells.empty())
      return is_note ? is_on_suspect(finding, timeout) : !activity_.was_dormant(finding, when);
    // A busy fabric has a restart somewhere every hour.
    if (is_note && elapsed(when.first, when.last) > kLongestCoincidence && !is_on_suspect(finding, timeout))
      return false;
    return std::ranges::any_of(finding.spells, [&](const Period& spell) {
      // A port that was down long before the failure was not in use.
      const Time earliest = is_note ? when.first : Time::min();
      return spell.first <= when.last && spell.last >= when.first &&
             (spell.first >= earliest || spell.last != Time::max());
    });
  }

  /// A kernel's or a manager's log shows an outage at the very host that the job's log points to.
  [[nodiscard]] bool is_on_suspect(const Symptom& finding, const JobTimeout& timeout) const {
    const std::vector<std::string>& suspects = timeout.symptom.hosts;
    return is_of_log(finding.origin) && suspects.size() == 1 && finding.hosts.size() == 1 &&
           context_.inventory.add_host(suspects.front()) ==
               context_.inventory.add_host(finding.hosts.front());
  }

  Suspect suspect_of(Symptom& finding) const {
    Suspect suspect{&finding, places_of(finding, context_.inventory)};
    for (const std::string& host : finding.hosts) suspect.hosts.insert(context_.inventory.add_host(host));
    // The hosts that were lost with a switch are no culprits, and are in its places only.
    for (const model::NamedPort& port : finding.places.value_or(std::vector<model::NamedPort>())) {
      if (port.host && is_of_log(finding.origin))
        suspect.hosts.insert(context_.inventory.add_host(*port.host));
    }
    return suspect;
  }

  [[nodiscard]] TrafficPath::End end_of(const JobTimeout::End& end) const {
    if (end.address) {
      TrafficPath::End found = paths_.end_at(*end.address);
      if (found.owner.host || !found.ports.empty() || end.host.empty()) return found;
    }
    if (end.host.empty()) return {};
    return paths_.end_on(context_.inventory.add_host(end.host), end.adapter.substr(0, end.adapter.find(':')));
  }

  /// Whether the finding is of another of the host's RDMA devices. A kernel's names for interfaces tell
  /// nothing.
  static bool is_on_other_adapter(const Symptom& finding, std::string_view adapter) {
    const std::string_view name = adapter.substr(0, adapter.find(':'));
    const std::size_t digits = name.find_last_not_of("0123456789") + 1;
    return !name.empty() && !finding.ports.empty() &&
           std::ranges::all_of(finding.ports, [&](const model::NamedPort& port) {
             return port.name.find(name.substr(0, digits)) != std::string::npos && !port.name.ends_with(name);
           });
  }

  void count(Suspect& suspect, const std::array<const TrafficPath*, 2>& paths,
             std::string_view reporters_adapter) const {
    const auto meets = [&](const Places& places) {
      return std::ranges::any_of(suspect.places,
                                 [&](model::PortIndex port) { return places.contains(port); });
    };
    const bool is_in_fabric = std::ranges::any_of(suspect.places, [&](model::PortIndex port) {
      return std::as_const(context_.inventory)[port.device].node.has_value();
    });
    const auto is_at = [&](const TrafficPath::End& end) {
      return meets(end.places) || (end.owner.host && suspect.hosts.contains(*end.owner.host) &&
                                   (!is_in_fabric || end.ports.empty()));
    };
    const bool is_at_end =
        (is_at(paths[0]->from) && !is_on_other_adapter(*suspect.finding, reporters_adapter)) ||
        is_at(paths[0]->to);
    const auto on_path =
        std::ranges::find_if(paths, [&](const TrafficPath* path) { return meets(path->places); });
    suspect.met += is_at_end || on_path != paths.end() ? 1U : 0U;
    suspect.surely_met += is_at_end || (on_path != paths.end() && (*on_path)->is_exact) ? 1U : 0U;
  }

  static void take_over(Symptom& finding, const Symptom& effect, bool is_sure) {
    constexpr std::size_t kMaxQuotes = 4;
    std::vector<model::Observation> quotes = effect.evidence;
    quotes.resize(std::min(quotes.size(), kMaxQuotes));
    mark_route(quotes, is_sure);
    add_evidence(finding, quotes);
    if (finding.severity == Severity::info)
      finding.action =
          "Find out whether the host or switch restarted then. If it did not, reseat or replace the cable.";
    finding.severity = Severity::critical;
    finding.jobs.insert(finding.jobs.end(), effect.jobs.begin(), effect.jobs.end());
    // A host that reports its own time-outs was not restarting.
    if (effect.hosts == finding.hosts && !effect.may_be_restart && effect.severity != Severity::info)
      finding.may_be_restart = false;
  }

  const Context& context_;
  Activity activity_{context_};
  TrafficPaths paths_{context_};
};

}  // namespace

void explain_timeouts(std::vector<Symptom>& findings, std::vector<JobTimeout> timeouts,
                      std::span<const model::JobVerdict> jobs, const Context& context) {
  if (timeouts.empty()) return;
  TimeoutJoiner joiner(context);
  std::map<std::string, Symptom> unexplained;
  for (JobTimeout& timeout : timeouts) {
    Symptom& symptom = timeout.symptom;
    if (joiner.join(timeout, jobs[symptom.jobs.at(0)], findings) || symptom.use == Use::evidence) continue;
    const auto [first, is_new] = unexplained.try_emplace(symptom.id, symptom);
    if (is_new) continue;
    if (symptom.severity > first->second.severity) std::swap(symptom, first->second);
    first->second.jobs.insert(first->second.jobs.end(), symptom.jobs.begin(), symptom.jobs.end());
    add_evidence(first->second, symptom.evidence);
  }
  for (auto& [id, symptom] : unexplained)
    complete_culprits(findings.emplace_back(std::move(symptom)), context.inventory);
}

void conclude_jobs(model::Verdict& verdict) {
  // A link that bounced and explains nothing makes nobody a culprit.
  for (model::Finding& finding : verdict.findings) {
    if (is_of_log(finding.origin) && finding.severity == Severity::info && finding.kind != Kind::job_fault &&
        finding.jobs.empty())
      finding.hosts.clear();
  }
  const auto conclude = [&](const model::Finding& finding) {
    for (const std::size_t index : finding.jobs) {
      model::JobVerdict& job = verdict.jobs.at(index);
      job.finding = finding.id;
      if (job.network == model::Answer::unknown && finding.severity != Severity::info)
        job.network = model::Answer::yes;
    }
  };
  std::ranges::for_each(verdict.findings, conclude);
  for (const auto& [finding, known] : verdict.ignored) conclude(finding);
  std::vector<std::string> doubts;
  for (model::JobVerdict& job : verdict.jobs) {
    if (job.finding) job.open_question.reset();
    if (job.network != model::Answer::unknown) continue;
    doubts.push_back(fmt::format("{} failed, and its log does not show whether it was the network",
                                 verdict.jobs.size() == 1 ? "the job" : job.name()));
  }
  verdict.coverage.doubts.insert(verdict.coverage.doubts.begin(), doubts.begin(), doubts.end());
}

}  // namespace fabscope::verdict
