// One job's first cause, among all that the rules find in its logs.
#include "rules/logs/rules.h"

namespace fabscope::rules::logs {
namespace {

using model::Answer;
using model::JobOutcome;

/// The time in which the cause of the job's first error lies. Nothing if no error has a time.
std::optional<Period> time_of_cause(const Ending& ending) {
  constexpr Duration kLongestRetries = 5min;
  constexpr Duration kClockSkew = 1min;
  constexpr Duration kLongestHang = 24h;
  SeenList timed = ending.errors;
  std::erase_if(timed, [](const Seen* seen) { return !seen->entry->first.at; });
  const Seen* first = earliest(timed);
  if (first == nullptr) return std::nullopt;
  Duration lead = kLongestRetries;
  if (const SeenList watchdogs = ending.with({Sign::watchdog}); !watchdogs.empty() && !is_timeout(*first)) {
    const std::int64_t waited =
        std::clamp<std::int64_t>(watchdogs.front()->entry->number.value_or(0), 0, kLongestHang / 1ms);
    lead += std::chrono::milliseconds(waited);
  } else if (first->entry->sign == Sign::time_limit || first->entry->sign == Sign::stopped) {
    lead = kLongestHang;
  }
  const Time at = first->entry->first.at.value_or(Time());
  return Period{at - lead, at + kClockSkew};
}

class JobExamination {
 public:
  JobExamination(std::vector<RunInLog> parts, std::span<const Seen> system, std::span<const Seen> of_kernels,
                 const Context& context, LogFindings& findings)
      : job_(std::move(parts), context.inventory),
        system_(system),
        of_kernels_(of_kernels),
        context_(context),
        findings_(findings) {}

  void run() {
    model::JobVerdict& verdict = findings_.jobs.emplace_back();
    verdict.id = job_.id;
    for (const RunInLog& part : job_.parts) {
      const auto index = static_cast<std::size_t>(part.run - part.log->runs.data());
      verdict.sources.push_back(part.log->source);
      if (part.log->runs.size() > 1) verdict.run = index + 1;
    }
    verdict.hosts.assign(job_.hosts.begin(), job_.hosts.end());
    verdict.outcome = ending_.outcome;

    std::vector<Symptom> others = find_adapter_events(job_, ending_, context_);
    std::ranges::move(find_setup_faults(job_, ending_), std::back_inserter(others));
    verdict.network =
        ending_.outcome == JobOutcome::failed ? explain_failure(others, verdict) : explain_slowness(others);
    for (Symptom& symptom : others) add(std::move(symptom));
  }

 private:
  void add(Symptom symptom) {
    // A log from yesterday cannot show that the fault is still there.
    if (symptom.first_seen && elapsed(*symptom.first_seen, context_.policy.now) > 24h)
      symptom.may_have_ended = true;
    findings_.symptoms.push_back(std::move(symptom));
  }

  Answer blame(Symptom& cause) const {
    cause.jobs.push_back(findings_.jobs.size() - 1);
    return cause.kind == Kind::job_fault ? Answer::no : Answer::yes;
  }

  Answer blame_and_add(Symptom cause) {
    const Answer answer = blame(cause);
    if (const SeenList end = ending_.with({Sign::exited, Sign::time_limit});
        answer == Answer::no && cause.evidence.size() == 1)
      add_quotes(cause, on_hosts(end, cause.hosts), 1);
    add(std::move(cause));
    return answer;
  }

  static SeenList on_hosts(SeenList seen, const std::vector<std::string>& hosts) {
    std::erase_if(seen, [&](const Seen* each) { return std::ranges::count(hosts, each->host) == 0; });
    return seen;
  }

  Answer explain_slowness(std::vector<Symptom>& others) const {
    const auto worst = std::ranges::find_if(
        others, [](const Symptom& symptom) { return symptom.severity != Severity::info; });
    return worst == others.end() ? Answer::no : blame(*worst);
  }

  /// What a host says of itself outranks any complaint about it.
  Answer explain_failure(std::vector<Symptom>& others, model::JobVerdict& verdict) {
    std::optional<JobTimeout> timeout = find_timeouts(job_, ending_, context_);
    if (auto fault = find_program_fault(job_, ending_, kernels_lines(true)))
      return blame_and_add(std::move(*fault));
    if (!others.empty() && others.front().severity == Severity::critical) {
      add_quotes(others.front(), ending_.with({Sign::completion, Sign::watchdog}), 3);
      return blame(others.front());
    }
    if (auto exit = find_early_exit(job_, ending_)) return blame_and_add(std::move(*exit));
    if (auto restart = find_restart()) return blame_and_add(std::move(*restart));
    if (auto error = find_verbs_error(job_, ending_)) return blame_and_add(std::move(*error));
    const auto lacking = std::ranges::find_if(others, [](const Symptom& symptom) {
      return symptom.fault == Fault::missing_rail || symptom.also.has(Fault::missing_rail);
    });
    // A job that did without an adapter for hours has not died of that.
    const bool has_died_of_it = !timeout && ending_.with({Sign::watchdog, Sign::ras_silent}).empty();
    if (lacking != others.end() &&
        (has_died_of_it || (timeout && timeout->symptom.hosts == lacking->hosts))) {
      lacking->severity = Severity::critical;
      add_quotes(*lacking, ending_.with({Sign::adapter_missing, Sign::communication_error, Sign::completion}),
                 2);
      return blame(*lacking);
    }
    // RAS does not depend on the fabric, so it can tell a dead process from a cut cable.
    if (auto stuck = timeout && ending_.with({Sign::ras_silent}).empty() ? std::nullopt
                                                                         : find_stuck_rank(job_, ending_))
      return blame_and_add(std::move(*stuck));
    if (!timeout) {
      if (auto fault = find_program_fault(job_, ending_, kernels_lines(false)))
        return blame_and_add(std::move(*fault));
      if (auto gone = find_vanished_process(job_, ending_)) return blame_and_add(std::move(*gone));
      timeout = unexplained_end();
    }
    timeout->when = time_of_cause(ending_);
    blame(timeout->symptom);
    const bool is_open = timeout->symptom.severity == Severity::info;
    if (is_open && timeout->symptom.use == Use::evidence) {
      const model::Observation& seen = timeout->symptom.evidence.front();
      verdict.open_question = {timeout->symptom.summary, fmt::format("{}: {}", seen.source, seen.text),
                               timeout->symptom.action};
    }
    if (timeout->symptom.first_seen && elapsed(*timeout->symptom.first_seen, context_.policy.now) > 24h)
      timeout->symptom.may_have_ended = true;
    findings_.timeouts.push_back(std::move(*timeout));
    return is_open ? Answer::unknown : Answer::yes;
  }

  /// A host that crashes has no time to say so. Its kernel's next boot does, unless its link had failed
  /// first.
  [[nodiscard]] std::optional<Symptom> find_restart() const {
    constexpr Duration kTimeToRestart = 15min;
    const std::optional<Period> when = time_of_cause(ending_);
    if (!when || elapsed(when->first, when->last) > 2h) return std::nullopt;
    const model::TimeRange around{when->first, when->last + kTimeToRestart};
    std::vector<std::string> alive = hosts_of(ending_.with({Sign::completion, Sign::watchdog, Sign::exited}));
    for (const Seen* seen : with_sign(system_, {Sign::carrier_lost, Sign::adapter_failed})) {
      if (is_within(*seen, {when->first, when->last})) alive.push_back(job_.host_at(seen->host));
    }
    for (const Seen* boot : with_sign(system_, {Sign::boot})) {
      const std::string host = job_.host_at(boot->host);
      if (boot->entry->first.at && is_within(*boot, around) && job_.hosts.contains(host) &&
          std::ranges::count(alive, host) == 0)
        return process_gone(host, "node-failure", {boot}, host + " restarted when the job failed");
    }
    return std::nullopt;
  }

  /// The logs say only that it failed. A link of one of its hosts that went down just then would explain
  /// that.
  [[nodiscard]] JobTimeout unexplained_end() const {
    const auto has = [&](Sign sign) { return !ending_.with({sign}).empty(); };
    SeenList proof = ending_.with({Sign::watchdog, Sign::completion, Sign::peer_closed,
                                   Sign::communication_error, Sign::unknown_error, Sign::ras_operation});
    if (proof.empty()) proof = ending_.with({Sign::exited, Sign::time_limit});
    if (proof.empty()) proof = ending_.errors;
    const Seen* first = earliest(proof);
    Symptom symptom =
        log_symptom(Kind::peer_silent, Fault::job_timeout, Severity::info, Certainty::one_of, "job", {first});
    symptom.use = Use::evidence;
    if (has(Sign::watchdog) || has(Sign::ras_operation)) {
      symptom.summary = "Its ranks waited for a collective that never ended, with no error of the transport";
    } else if (has(Sign::peer_closed)) {
      symptom.summary = "Its processes saw a peer end, and that peer's own error is not in this output";
    } else if (has(Sign::completion) || has(Sign::communication_error) || has(Sign::unknown_error)) {
      symptom.summary = "It has errors of communication that do not say what failed";
    } else {
      symptom.summary =
          first->entry->sign == Sign::time_limit
              ? "It reached its time limit, and the log does not show whether it was hung, slow or just long"
              : "It ended with no message that fabscope knows as a cause";
    }

    symptom.action =
        "Add the output and errors of all its hosts, their kernels' logs and OpenSM's log. For the next run "
        "set "
        "NCCL_DEBUG=INFO, or UCX_LOG_LEVEL=diag.";
    return {std::move(symptom)};
  }

  /// Of the job's hosts, at the time of its failure. Those that are `sure` cannot be of another program.
  [[nodiscard]] SeenList kernels_lines(bool sure) const {
    if (of_kernels_.empty()) return {};
    const std::optional<Period> when = time_of_cause(ending_);
    std::set<std::string> accused;
    for (const Seen* seen : ending_.with({Sign::completion, Sign::peer_closed, Sign::ras_silent}))
      accused.merge(job_.peers_of(*seen));
    std::set<std::optional<std::uint32_t>> pids;
    for (const Seen* seen : ending_.with({Sign::exited})) pids.insert(seen->entry->pid);
    SeenList lines;
    for (const Seen& seen : of_kernels_) {
      const bool is_of_host = seen.host.empty() || job_.hosts.empty() ||
                              accused.contains(job_.host_at(seen.host)) ||
                              job_.hosts.contains(job_.host_at(seen.host));
      const bool is_timed = when && seen->first.at;
      if (!is_of_host || (is_timed && !is_within(seen, {when->first, when->last}))) continue;
      const bool is_own = seen->pid && (pids.contains(seen->pid) || job_.process_of(seen) != nullptr);
      if (!is_own && !may_be_of_job(seen)) continue;
      const bool is_of_hardware =
          !seen->pid && program_fault({&seen}).value_or(Symptom()).id.ends_with("gpu-fault");
      const bool is_accused = accused.contains(job_.host_at(seen.host));
      if (sure ? is_own || (is_of_hardware && (is_timed || is_accused)) || (is_accused && is_timed)
               : is_timed || is_of_hardware || is_accused)
        lines.push_back(&seen);
    }
    return lines;
  }

  Job job_;
  Ending ending_{job_};
  /// All entries of kernels and managers, and those that tell of faults other than the network's.
  std::span<const Seen> system_, of_kernels_;
  const Context& context_;
  LogFindings& findings_;
};

}  // namespace

void examine_job(std::vector<RunInLog> parts, std::span<const Seen> system, std::span<const Seen> of_programs,
                 const Context& context, LogFindings& findings) {
  JobExamination(std::move(parts), system, of_programs, context, findings).run();
}

}  // namespace fabscope::rules::logs
