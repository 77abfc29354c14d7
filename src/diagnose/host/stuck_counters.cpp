// What a port's own counters show since the last run. The names are those of the kernel's core, mlx5,
// bnxt_re, irdma and rxe.
#include <fnmatch.h>

#include <algorithm>

#include "diagnose/bit_errors.h"
#include "diagnose/host/rules.h"
#include "diagnose/saturation.h"

namespace fabscope::diagnose {
namespace {

using evidence::Certainty;
using evidence::Finding;
using evidence::Kind;
using evidence::Severity;

const std::initializer_list<const char*> kErrorPatterns{"symbol_error",
                                                        "port_rcv_errors",
                                                        "link_error_recovery",
                                                        "local_link_integrity_errors",
                                                        "excessive_buffer_overrun_errors",
                                                        "*crc_err*",
                                                        "*fcs_err*",
                                                        "*symbol_err*",
                                                        "*fec_uncorrect*"};

bool matches_any(const std::string& counter, std::initializer_list<const char*> patterns) {
  return std::ranges::any_of(
      patterns, [&](const char* pattern) { return ::fnmatch(pattern, counter.c_str(), 0) == 0; });
}

struct Rises {
  /// One event may raise several of the counters, so the largest stands for them all.
  std::uint64_t most = 0;
  std::string text;
  evidence::Values values;
  ErrorCounts counts;
};

/// A port, since the last run.
class Watch {
 public:
  Watch(HostExamination& exam, const LocalPort& local, Duration span)
      : exam_(exam),
        local_(local),
        id_(id_of(exam.host, *local.adapter, local.port->number)),
        span_(std::max<Duration>(span, 1ms)) {}

  void judge() {
    Finding* cause = judge_errors(judge_falls());
    judge_resends(cause);
    judge_receiver();
    judge_congestion();
  }

 private:
  /// Of the counters that match any of the shell patterns.
  [[nodiscard]] Rises rises(std::initializer_list<const char*> patterns) const {
    return rises_of([&](const std::string& name) { return matches_any(name, patterns); });
  }

  [[nodiscard]] Rises rises_of(const std::function<bool(const std::string&)>& is_wanted) const {
    Rises found;
    std::vector<std::string> parts;
    for (const auto& [name, value] : local_.port->counters) {
      const auto before = local_.earlier->counters.find(name);

      if (before == local_.earlier->counters.end() || value == before->second || !is_wanted(name)) continue;
      const std::uint64_t rise = evidence::rise(before->second, value);
      if (rise == 0) continue;
      found.most = std::max(found.most, rise);
      found.counts.add(name, rise);
      parts.push_back(fmt::format("{} by {}", name, grouped(rise)));
      found.values.emplace_back(name + "_rise", rise);
    }
    found.text =
        fmt::format("in {}, {} raised {}", readable(span_), local_.name(), listed(parts, parts.size()));
    found.values.emplace_back("interval_seconds", in_seconds(span_));
    return found;
  }

  [[nodiscard]] std::uint64_t packets() const {
    return rises({"port_xmit_packets", "port_rcv_packets", "sent_pkts", "rcvd_pkts", "tx_pkts", "rx_pkts"})
        .most;
  }

  Finding& add(Kind kind, Severity severity, Certainty certainty, const Rises& seen, std::string summary,
               std::string action) {
    Finding& finding = exam_.add(kind, severity, certainty, local_, "", seen.text, seen.values);
    finding.summary = std::move(summary);
    finding.action = std::move(action);
    return finding;
  }

  void support(Finding& finding, const Rises& seen) const {
    if (seen.most > 0) finding.evidence.push_back({exam_.host.source, seen.text, seen.values});
  }

  /// Gives the finding that makes the link itself the culprit, if there is one.
  Finding* judge_falls() {
    const auto earlier = std::ranges::find_if(exam_.findings, [&](const Finding& finding) {
      return (finding.kind == Kind::port_down || finding.kind == Kind::link_degraded) &&
             finding.id.ends_with('/' + local_.name());
    });
    Finding* cause = earlier == exam_.findings.end() ? nullptr : &*earlier;
    const Rises falls = rises_of(counts_falls);
    const auto past = exam_.past.falls({&id_, 1}, counts_falls, local_.name(), exam_.thresholds);
    if (cause != nullptr) {
      support(*cause, falls);
    } else if (past) {
      Finding& finding =
          add(Kind::link_flapping, past->is_flapping ? Severity::warning : Severity::info,
              past->count > 1 ? Certainty::confirmed : Certainty::one_of,
              {past->count, past->seen.text, past->seen.values},
              fmt::format("{} went down {} in {}", local_.name(), times(past->count), readable(past->span)),
              past->is_flapping
                  ? "Unless its switch was restarted, reseat the cable at both ends, then replace it."
                  : "Nothing, unless it happens again.");
      if (!past->is_flapping) finding.summary += ", and has been stable since " + readable(past->last.last);
      if (past->is_flapping && !exam_.past.is_of_range()) finding.summary += ", and is still flapping";
      cause = past->is_flapping ? &finding : nullptr;
    } else if (static_cast<double>(falls.most) >= std::max(exam_.thresholds.link_downs, 1.0)) {
      // Over a long time, a few falls are restarts.

      const bool is_rare =
          span_ > 24h && static_cast<double>(falls.most) <
                             exam_.thresholds.link_downs_a_day * in_seconds(span_) / in_seconds(24h);
      cause = &add(Kind::link_flapping, is_rare ? Severity::info : Severity::warning,
                   falls.most > 1 ? Certainty::confirmed : Certainty::one_of, falls,
                   fmt::format("{} went down {} in {}", local_.name(), times(falls.most), readable(span_)),
                   "Unless its switch was restarted, reseat the cable at both ends, then replace it.");
    }
    return cause;
  }

  /// The same, given what its falls showed.
  Finding* judge_errors(Finding* cause) {
    Rises errors = rises(kErrorPatterns);
    const LinkType link = local_.port->link_layer == evidence::LinkLayer::ethernet
                              ? LinkType::of_ethernet(local_.port->bits_per_second)
                              : LinkType::of(local_.port->rate);
    BitErrors judged(errors.counts, span_, link, exam_.thresholds);
    errors.values.pop_back();
    const auto past = exam_.past.errors(
        id_, [](std::string_view counter) { return matches_any(std::string(counter), kErrorPatterns); }, link,
        exam_.thresholds);
    if (past && past->judged.severity > judged.severity) {
      judged = past->judged;
      errors = {1,
                fmt::format("in {}, {} raised {}", readable(past->span), local_.name(),
                            listed(past->parts, past->parts.size())),
                past->rises};
    }
    if (errors.most == 0) return cause;
    if (past) errors.values.insert(errors.values.end(), past->long_rates.begin(), past->long_rates.end());
    errors.values.insert(errors.values.end(), judged.values.begin(), judged.values.end());
    if (cause != nullptr) {
      cause->severity = std::max(cause->severity, judged.severity);
      support(*cause, errors);
      return cause;
    }
    Finding& finding =
        add(Kind::link_errors, judged.severity, Certainty::confirmed, errors,
            fmt::format("{} receives errors: {}", local_.name(), judged.text),
            judged.severity == Severity::info ? "Nothing, unless they grow."
                                              : "Reseat and clean the cable at both ends, then replace it.");
    support(finding, rises({"*corrected*", "*fec_correct*"}));
    return judged.severity == Severity::info ? nullptr : &finding;
  }

  /// A handful of resends in billions of packets is normal.
  [[nodiscard]] bool is_frequent(std::uint64_t events) const {
    const auto count = static_cast<double>(events);
    return count >= exam_.thresholds.discards &&
           count >= exam_.thresholds.resend_share * static_cast<double>(packets());
  }

  void judge_resends(Finding* cause) {
    const Rises failed =
        rises({"req_transport_retries_exceeded", "max_retry_exceeded", "retry_exceeded_err"});
    const Rises lost =
        rises({"packet_seq_err", "out_of_sequence", "implied_nak_seq_err", "local_ack_timeout_err",
               "roce_adp_retrans", "to_retransmits", "seq_err_naks_rcvd", "oos_drop_count", "rcvd_seq_err",
               "out_of_seq_request", "completer_retry_err", "rx_discards_phy", "port_xmit_discards"});
    if (cause != nullptr) {
      support(*cause, failed);
      support(*cause, lost);
    } else if (failed.most > 0) {
      // A job that is killed leaves its peers talking to nobody, so this alone is no fault of this host.
      support(add(Kind::peer_silent, Severity::info, Certainty::one_of, failed,
                  fmt::format("{} gave up on a peer {}: a job ended abruptly, or a path is dead",
                              local_.name(), times(failed.most)),
                  "If a job failed with status 12, check the fabric and the job's other hosts."),
              lost);
    } else if (is_frequent(lost.most)) {
      add(Kind::packet_loss, Severity::warning, Certainty::likely, lost,
          fmt::format("Packets to or from {} are being lost and sent again", local_.name()),
          "The loss may be anywhere on the path. Check the fabric, or capture here and run 'fabscope check' "
          "on the file.")
          .may_lie_elsewhere = true;
    }
  }

  void judge_receiver() {
    const Rises starved = rises({"out_of_buffer", "send_rnr_err", "res_oob_drop_count"});
    if (!is_frequent(starved.most)) return;
    add(Kind::receiver_not_ready, Severity::warning, Certainty::confirmed, starved,
        fmt::format("Messages reach {} before the application has posted buffers for them", local_.name()),
        "Have the application post more receives, or give it more CPU. The fabric is not at fault.");
  }

  void judge_congestion() {
    const evidence::Thresholds& limits = exam_.thresholds;
    const double seconds = in_seconds(span_);
    const Rises storms = rises({"tx_pause_storm_*_events"});
    const Rises paused = rises({"rx_*pause_duration"});
    const Rises notices = rises(
        {"rp_cnp_handled", "np_ecn_marked_roce_packets", "rx_cnp_pkts", "rx_ecn_marked_pkts", "cnpHandled"});
    const Rises waits = rises({"port_xmit_wait"});
    const auto ticks = static_cast<double>(waits.most);
    // Pause durations are in microseconds.
    const double paused_share = static_cast<double>(paused.most) / 1e6 / seconds;
    const double wait_share =
        evidence::wait_share(ticks, static_cast<double>(rises({"port_xmit_data"}).most) *
                                        static_cast<double>(data_word_bytes(local_.port->link_layer)));
    Finding* finding = nullptr;
    if (storms.most > 0) {
      finding = &add(Kind::pause_storm, Severity::critical, Certainty::confirmed, storms,
                     fmt::format("{} stopped taking packets and paused its switch", local_.name()),
                     "The adapter could not write to memory. Read dmesg for PCIe or IOMMU faults.");
    } else if (paused.most > 0 && paused_share >= limits.paused_share) {
      finding = &add(paused_share >= 0.5 ? Kind::pause_storm : Kind::congestion, Severity::warning,
                     Certainty::confirmed, paused,
                     fmt::format("The switch kept {} paused for {} of the time", local_.name(),
                                 percent(std::min(paused_share, 1.0))),
                     "Follow the pauses from that switch to the port where they begin.");
      finding->may_lie_elsewhere = true;
    } else if (static_cast<double>(notices.most) >=
               std::max(limits.discards, static_cast<double>(packets()) / 100)) {
      finding = &add(Kind::congestion, Severity::warning, Certainty::likely, notices,
                     fmt::format("Traffic of {} is being slowed by congestion notices", local_.name()),
                     "Look for many senders to one host, or for a slow link on the path.");
    } else if (waits.most > 0 && ticks / seconds >= limits.wait_ticks_per_second &&
               wait_share >= limits.wait_share) {
      finding = &add(Kind::congestion, Severity::info, Certainty::likely, waits,
                     fmt::format("{} is held up by back-pressure from the fabric", local_.name()),
                     "This host is a victim. 'fabscope check' follows the back-pressure to its cause.");
    }
    if (finding != nullptr)
      support(*finding, rises({"*pause", "*pause_ctrl*", "*pause_frames", "*xoff*", "*pfc_frames"}));
  }

  HostExamination& exam_;
  const LocalPort& local_;
  evidence::PortId id_;
  Duration span_;
};

}  // namespace

void find_rising_counters(HostExamination& exam) {
  if (!exam.host.earlier) return;
  const Duration span = elapsed(exam.host.earlier->at, exam.host.at);
  for (const LocalPort& local : exam.ports) {
    if (local.earlier != nullptr) Watch(exam, local, span).judge();
  }
}

void find_stuck_counters(HostExamination& exam) {
  Finding* finding = nullptr;
  std::vector<std::string> names;
  for (const LocalPort& local : exam.ports) {
    std::vector<std::string> stuck;
    std::uint32_t mask = 0;
    bool matters = false;
    for (const evidence::CounterInfo& info : evidence::kCounters) {
      const auto counter = local.port->counters.find(info.key);
      // Omni-Path's counters are all 64 bits wide.
      if (counter == local.port->counters.end() || counter->second != UINT64_MAX >> (64 - info.bits) ||
          local.port->link_layer == evidence::LinkLayer::omni_path)
        continue;
      stuck.emplace_back(info.key);
      mask |= reset_bit(info.counter);
      matters = matters || hides_faults(info.counter);
    }
    if (stuck.empty() || !local.port->is_active()) continue;
    const std::string command =
        local.port->lid ? fmt::format("perfquery -C {0} -P {1} -R {2} {1} {3:#x}", local.adapter->name,
                                      local.port->number, local.port->lid.value, mask)
                        : fmt::format("perfquery -C {} -P {} -R", local.adapter->name, local.port->number);
    const bool can_reset = local.port->link_layer == evidence::LinkLayer::infiniband;
    const std::string text =
        fmt::format("{} has {} at the maximum{}", local.name(), listed(stuck, stuck.size()),
                    can_reset ? "; to reset: " + command : "");
    if (finding == nullptr) {
      finding = &exam.add(Kind::counter_saturated, Severity::info, Certainty::confirmed, "ports", text);
    } else {
      finding->evidence.push_back({exam.host.source, text});
    }
    if (matters) finding->severity = Severity::warning;
    names.push_back(local.name());
  }
  if (finding == nullptr) return;
  finding->id += '/' + fingerprint(names);
  finding->summary =
      fmt::format("Counters are stuck at their maximum on {}, so a new fault would not show: {}",
                  counted(names.size(), "port"), listed(names));
  finding->action = "Reset them with perfquery -R, or by reloading the driver, and check again.";
}

}  // namespace fabscope::diagnose
