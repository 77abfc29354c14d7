// Losses, missing buffers, pauses and congestion, as a port's own counters show them.
#include <algorithm>

#include "rules/host/increases.h"

namespace fabscope::rules {
namespace {

using model::CounterInterval;

/// Multiples of `resend_share`. A receiver that is briefly behind costs less than a lost packet, and EFA and
/// iWARP are built to lose some.
constexpr double kToleranceOfReceivers = 10;
constexpr double kToleranceOfLossyTransports = 1000;

class TransportJudge {
 public:
  TransportJudge(const HostExamination& exam, const LocalPort& local, const CounterInterval& interval,
                 TransportFaults& found)
      : exam_(exam), limits_(exam.policy.thresholds), local_(local), interval_(interval), found_(found) {}

  void judge() {
    judge_icrcs();
    judge_losses();
    judge_remote_errors();
    judge_receiver();
    if (!local_.adapter->is_physical()) return;
    judge_discards();
    if (!judge_pausing() && !judge_being_paused()) judge_congestion();
  }

 private:
  [[nodiscard]] std::uint64_t most(Role role) const { return largest_increase(interval_, role); }

  /// At least `discards` a minute.
  [[nodiscard]] bool is_frequent(std::uint64_t events) const {
    const double minutes = std::max(in_seconds(interval_.span) / 60, 1.0);
    return events > 0 && static_cast<double>(events) >= limits_.discards * minutes;
  }

  /// That, and at least `least` of the port's RDMA packets. False if the driver does not count those.
  [[nodiscard]] bool is_share_of_packets(Role role, double least) const {
    const std::uint64_t events = most(role);
    return is_frequent(events) && has_counter(*local_.port, Role::rdma_packets) &&
           static_cast<double>(events) >= least * static_cast<double>(most(Role::rdma_packets));
  }

  /// Two readings in quick succession are no measure of a share.
  [[nodiscard]] double seconds() const { return std::max(in_seconds(interval_.span), 1.0); }

  [[nodiscard]] double share_of_time(Role microseconds) const {
    return std::min(static_cast<double>(most(microseconds)) / 1e6 / seconds(), 1.0);
  }

  struct Report {
    Kind kind;
    Fault fault;
    Severity severity;
    Certainty certainty;
    std::string summary;
    std::string action;
    bool is_own_fault = false;
    std::string topic;
  };

  void report(Report what, std::initializer_list<Role> shown, std::initializer_list<Role> supporting = {}) {
    const Increase increase(local_, interval_, shown);
    Symptom symptom =
        symptom_of(what.kind, what.fault, what.severity, what.certainty, exam_.blank_for(local_));
    if (!what.topic.empty()) symptom.id += '/' + what.topic;
    add_observation(symptom, exam_.blank_observation(local_), increase.text, increase.values);
    Increase(local_, interval_, supporting).support(symptom, exam_);
    symptom.summary = std::move(what.summary);
    symptom.action = std::move(what.action);
    symptom.may_lie_elsewhere = !what.is_own_fault;
    if (what.fault != Fault::pausing_host && what.fault != Fault::adapter_drops)
      symptom.placing = Placing::unknown;
    symptom.counters.insert(increase.counters.begin(), increase.counters.end());
    symptom.amount = increase.most;
    if (what.fault == Fault::felt_loss)
      symptom.per_second =
          static_cast<double>(increase.most) / in_seconds(std::max<Duration>(interval_.span, 1ms));
    // A store's findings are dated later, from all that it holds.
    if (exam_.history == nullptr) symptom.first_seen = interval_.until;

    const auto gravity = [](const Symptom& one) { return std::pair(one.severity, !one.may_lie_elsewhere); };
    const auto [same, is_new] = found_.try_emplace(symptom.id);
    if (is_new || gravity(symptom) > gravity(same->second)) same->second = std::move(symptom);
  }

  [[nodiscard]] bool is_corrupted() const {
    const auto count = static_cast<double>(most(Role::bad_checksums));
    return count > 0 &&
           count >= limits_.discards * std::max(in_seconds(interval_.span) / in_seconds(1h), 1.0);
  }

  void judge_icrcs() {
    if (!is_corrupted()) return;
    report({Kind::corruption, Fault::felt_corruption, Severity::warning, Certainty::likely,
            fmt::format("{} receives RoCE packets with a bad ICRC", local_.name()),
            "A switch or a sender on the path damages or rewrites them. Capture here and run 'fabscope "
            "check' on the file to see whose they are."},
           {Role::bad_checksums}, {Role::retransmissions, Role::timeouts});
  }

  /// Firmware without a counter of exceeded retries shows them as time-outs, and errors that are no flushes.
  [[nodiscard]] bool has_given_up() const {
    constexpr std::uint64_t kUsualRetryCount = 7;
    const std::uint64_t failed = most(Role::failed_requests);
    return most(Role::retries_exceeded) > 0 ||
           (most(Role::timeouts) >= kUsualRetryCount && failed > 0 && failed != most(Role::flushed_requests));
  }

  void judge_losses() {
    if (is_corrupted() || has_own_discards()) return;
    if (has_given_up()) {
      report({Kind::peer_silent, Fault::felt_silence, Severity::warning, Certainty::one_of,
              fmt::format("{} gave up on a peer (status 12): a job ended abruptly, or a path is dead",
                          local_.name()),
              "If a job failed with status 12, check the fabric and the job's other hosts."},
             {Role::retries_exceeded, Role::failed_requests}, {Role::timeouts, Role::retransmissions});
      return;
    }
    // Each time-out stalls a queue pair for long, however many packets the others send.
    if (!is_frequent(most(Role::timeouts)) &&
        !is_share_of_packets(Role::retransmissions, limits_.resend_share) &&
        !is_share_of_packets(Role::discards, limits_.resend_share) &&
        !is_share_of_packets(Role::routine_retransmissions,
                             kToleranceOfLossyTransports * limits_.resend_share))
      return;
    report({Kind::packet_loss, Fault::felt_loss, Severity::warning, Certainty::likely,
            fmt::format("Packets to or from {} are being lost and sent again", local_.name()),
            "The loss may be anywhere on the path. Check the fabric, or capture here and run 'fabscope "
            "check' on the file."},
           {Role::retransmissions, Role::discards, Role::routine_retransmissions, Role::timeouts},
           {Role::path_events});
  }

  void judge_remote_errors() {
    if (most(Role::remote_errors) == 0) return;
    report({Kind::remote_error, Fault::other, Severity::info, Certainty::likely,
            fmt::format("Peers refused requests from {}, as for a wrong key or address", local_.name()),
            "If a job failed with status 9 or 10, look in the application. The fabric is not at fault."},
           {Role::remote_errors});
  }

  void judge_receiver() {
    if (!is_share_of_packets(Role::no_receive_buffer, kToleranceOfReceivers * limits_.resend_share)) return;
    report(
        {Kind::receiver_not_ready, Fault::felt_missing_buffers, Severity::warning, Certainty::likely,
         fmt::format("Messages reach {} before the application has posted buffers for them", local_.name()),
         "Have the application post more receives, or give it more CPU. The fabric is not at fault."},
        {Role::no_receive_buffer});
  }

  /// Of all that the port received, since the adapter drops any Ethernet traffic alike.
  [[nodiscard]] double discarded_share() const {
    const std::uint64_t discards = most(Role::adapter_discards);
    const std::uint64_t received = std::max(most(Role::received_frames), most(Role::rdma_packets));
    const bool is_counted =
        has_counter(*local_.port, Role::received_frames) || has_counter(*local_.port, Role::rdma_packets);
    return is_frequent(discards) && is_counted ? share(discards, std::max(received, discards)) : 0;
  }

  [[nodiscard]] bool has_own_discards() const {
    return discarded_share() > 0 && discarded_share() >= kToleranceOfReceivers * limits_.resend_share;
  }

  void judge_discards() {
    if (!has_own_discards()) return;
    // Many senders at once overflow a sound adapter too, but not by this much.
    const bool is_heavy = discarded_share() >= kToleranceOfLossyTransports * limits_.resend_share;
    const bool carries_rdma = most(Role::rdma_packets) > 0;
    report({Kind::packet_loss, Fault::adapter_drops,
            carries_rdma || is_heavy ? Severity::warning : Severity::info, Certainty::likely,
            fmt::format("{} itself drops {} of the packets that reach it, for lack of buffers", local_.name(),
                        percent(discarded_share())),
            "This host does not keep up. Check its PCIe link, its IOMMU and ACS settings, and that PFC is on "
            "for RoCE's priority.",
            is_heavy && carries_rdma, "discards"},
           {Role::adapter_discards}, {Role::retransmissions, Role::timeouts});
  }

  /// This host as the cause. False if it is not.
  bool judge_pausing() {
    const double pausing = share_of_time(Role::pausing_time);
    const std::string action =
        "The adapter cannot write to memory fast enough. Check its PCIe link, and read dmesg for PCIe or "
        "IOMMU faults.";
    const std::string summary =
        fmt::format("{} kept its switch paused for {} of the time", local_.name(), percent(pausing));
    if (most(Role::pause_storm_errors) > 0) {
      report({Kind::pause_storm, Fault::pausing_host, Severity::critical, Certainty::confirmed,
              fmt::format("{} stopped taking packets and paused its switch", local_.name()), action, true},
             {Role::pause_storm_errors, Role::pause_storm_warnings},
             {Role::pausing_time, Role::pause_frames});
    } else if (pausing > 0 && pausing >= limits_.pause_storm_share) {
      report({Kind::pause_storm, Fault::pausing_host, Severity::warning, Certainty::likely, summary, action,
              true},
             {Role::pausing_time}, {Role::pause_storm_warnings, Role::pause_frames});
    } else if (most(Role::pause_storm_warnings) > 0) {
      report({Kind::pause_storm, Fault::pausing_host, Severity::warning, Certainty::one_of,
              fmt::format("{} paused its switch for a long time, and then recovered", local_.name()), action},
             {Role::pause_storm_warnings}, {Role::pausing_time, Role::pause_frames});
    } else if (pausing > 0 && pausing >= limits_.paused_share) {
      report(
          {Kind::congestion, Fault::felt_congestion, Severity::warning, Certainty::likely, summary, action},
          {Role::pausing_time}, {Role::pause_frames});
    } else {
      return false;
    }
    return true;
  }

  bool judge_being_paused() {
    const double paused = share_of_time(Role::paused_time);
    if (paused == 0 || paused < limits_.paused_share) return false;
    report({paused >= limits_.pause_storm_share ? Kind::pause_storm : Kind::congestion,
            Fault::felt_congestion, Severity::warning, Certainty::confirmed,
            fmt::format("The switch kept {} paused for {} of the time", local_.name(), percent(paused)),
            "Follow the pauses from that switch to the port where they begin."},
           {Role::paused_time}, {Role::pause_frames});
    return true;
  }

  /// A tick is about the time that eight bytes take.
  [[nodiscard]] bool is_held_up() const {
    constexpr double kMinShareOfLink = 0.01;
    const auto ticks = static_cast<double>(most(Role::wait_ticks));
    double bytes = 0;
    for (const auto& [name, increase] : interval_.increases) {
      const model::CounterInfo* info = model::find_counter(name);
      if (info != nullptr && info->role == Role::sent_data)
        bytes = static_cast<double>(increase) * static_cast<double>(scale_of(*info, local_.port->link_layer));
    }
    const auto capacity = static_cast<double>(local_.port->bits_per_second.value_or(0)) * seconds();
    return ticks > 0 && ticks / seconds() >= limits_.wait_ticks_per_second &&
           model::wait_share(ticks, bytes) >= limits_.wait_share && ticks * 64 >= kMinShareOfLink * capacity;
  }

  void judge_congestion() {
    constexpr double kShareWorthNoting = 0.01;
    const bool is_marked = is_share_of_packets(Role::ecn_marks, limits_.marked_share);
    // The port does not pause its switch, or this rule would not have been reached.
    const bool is_incast = is_marked && has_counter(*local_.port, Role::pausing_time) &&
                           exam_.context.has_mesh_in({interval_.until - interval_.span, interval_.until});
    const bool is_slowed = is_marked || is_share_of_packets(Role::cnps, limits_.cnp_share);
    if (is_slowed || is_share_of_packets(Role::cnps, kShareWorthNoting) ||
        is_share_of_packets(Role::ecn_marks, kShareWorthNoting)) {
      report({Kind::congestion, is_incast ? Fault::incast : Fault::felt_congestion,
              is_slowed ? Severity::warning : Severity::info, Certainty::likely,
              fmt::format("Traffic of {} is being slowed by congestion notices", local_.name()),
              is_slowed ? "Look for many senders to one host, or for a slow link on the path."
                        : "Nothing: congestion control is doing its work."},
             {Role::cnps, Role::ecn_marks}, {Role::pause_frames});
    } else if (is_held_up()) {
      report({Kind::congestion, Fault::felt_congestion, Severity::info, Certainty::likely,
              fmt::format("{} is held up by back-pressure from the fabric", local_.name()),
              "This host is a victim. 'fabscope check' follows the back-pressure to its cause."},
             {Role::wait_ticks});
    }
  }

  const HostExamination& exam_;
  const model::Thresholds& limits_;
  const LocalPort& local_;
  const CounterInterval& interval_;
  TransportFaults& found_;
};

/// Each interval by itself, so that a burst is held as it was first reported. Then their sum, which shows
/// what is too little in any one.
void judge_recent_intervals(HostExamination& exam, const LocalPort& local, TransportFaults& found) {
  if (local.earlier == nullptr) return;
  std::optional<CounterInterval> while_up;
  std::optional<CounterInterval> all;
  const auto add = [](std::optional<CounterInterval>& sum, const CounterInterval& interval) {
    if (sum) merge_into(*sum, interval);
    if (!sum) sum = interval;
  };
  for (const CounterInterval& interval : local.earlier->intervals) {
    if (interval.age > model::kHoldTime) continue;
    judge_transport(exam, local, interval, found);
    add(all, interval);
    if (!has_link_change(*local.port, interval)) add(while_up, interval);
  }
  if (while_up && local.earlier->intervals.size() > 1) judge_transport(exam, local, *while_up, found);
  if (!all) return;
  // However few, they show what a fault of the link has cost.
  const Increase cost(
      local, *all,
      {Role::retries_exceeded, Role::timeouts, Role::retransmissions, Role::discards, Role::bad_checksums});
  if (cost.most == 0) return;
  Symptom& detail = exam.symptoms.emplace_back(symptom_of(
      Kind::packet_loss, Fault::link_detail, Severity::info, Certainty::likely, exam.blank_for(local)));
  detail.use = Use::evidence;
  cost.support(detail, exam);
}

}  // namespace

void judge_transport(const HostExamination& exam, const LocalPort& local, const CounterInterval& interval,
                     TransportFaults& found) {
  const auto is_of_trouble = [](const auto& counter) {
    return model::role_of(counter.first) >= Role::discards;
  };
  // A link that goes down loses what was on its way, and that is one cause.
  if (std::ranges::any_of(interval.increases, is_of_trouble) && !has_link_change(*local.port, interval))
    TransportJudge(exam, local, interval, found).judge();
}

void find_transport_faults(HostExamination& exam) {
  for (const auto* ports : {&exam.ports, &exam.virtual_ports}) {
    for (const LocalPort& local : *ports) {
      TransportFaults found;
      judge_recent_intervals(exam, local, found);
      judge_worst_stretches(exam, local, found);
      for (auto& [id, symptom] : found) exam.symptoms.push_back(std::move(symptom));
    }
  }
}

}  // namespace fabscope::rules
