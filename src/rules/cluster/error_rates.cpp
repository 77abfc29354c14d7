// Ports that have counted far more errors for each packet than those of similar hosts.
#include <algorithm>

#include "rules/cluster/rules.h"
#include "rules/host/increases.h"

namespace fabscope::rules {
namespace {

struct ErrorKind {
  Role role;
  Kind kind;
  Fault fault;
  /// Plural.
  std::string_view noun;
  /// The share of the packets from which work is hurt, as a multiple of `resend_share`.
  double tolerance;
  std::string_view action;
};

constexpr std::string_view kWatchPath =
    "The cause may be anywhere on its path. Collect again under load, and check both snapshots together.";

constexpr auto kErrorKinds = std::to_array<ErrorKind>({
    // A bit error rate of 1e-12 damages 3 in 100 million packets of 4,096 bytes.
    {Role::physical_errors, Kind::link_errors, Fault::lifetime_errors, "link errors", 0.003,
     "Unless it has been repaired since, reseat and clean the cable at both ends, then replace it."},
    {Role::bad_checksums, Kind::corruption, Fault::felt_corruption, "bad ICRCs", 0.003, kWatchPath},
    {Role::retransmissions, Kind::packet_loss, Fault::felt_loss, "retransmissions", 1, kWatchPath},
    {Role::timeouts, Kind::packet_loss, Fault::felt_loss, "time-outs", 0.1, kWatchPath},
    {Role::adapter_discards, Kind::packet_loss, Fault::felt_loss, "discards in the adapter", 10,
     "Check its PFC settings and its PCIe link. Collect again under load, and check both snapshots "
     "together."},
});

std::uint64_t largest_of(const model::HostPort& port, Role role) {
  std::uint64_t most = 0;
  for (const auto& [name, total] : port.counters) {
    if (name.role() == role) most = std::max(most, total);
  }
  return most;
}

/// An idle port's few errors are no high rate, so every port is taken to have carried some packets.
double errors_per_packet(const model::HostPort& port, Role role) {
  constexpr std::uint64_t kMinPackets = 1'000'000;
  return share(largest_of(port, role), std::max({largest_of(port, Role::rdma_packets),
                                                 largest_of(port, Role::received_frames), kMinPackets}));
}

/// Three quarters of the ports have no more. Nothing if too few count it.
std::optional<double> usual_rate(const Norm& norm, Role role) {
  std::vector<double> rates;
  for (const model::Host* host : norm.models()) {
    for (const model::HostAdapter& adapter : host->adapters) {
      for (const model::HostPort& port : adapter.ports) {
        if (adapter.is_physical() && port.is_active() && has_counter(port, role))
          rates.push_back(errors_per_packet(port, role));
      }
    }
  }
  if (rates.size() < (norm.is_baseline() ? 1 : 3)) return std::nullopt;
  const auto quartile = rates.begin() + static_cast<std::ptrdiff_t>(3 * (rates.size() - 1) / 4);
  std::ranges::nth_element(rates, quartile);
  return *quartile;
}

/// Snapshots an hour apart, with traffic in between, show that it has stopped.
bool has_stopped(const LocalPort& local, Role role) {
  if (local.earlier == nullptr) return false;
  const std::vector<model::CounterInterval>& intervals = local.earlier->intervals;
  return std::ranges::any_of(intervals,
                             [](const auto& interval) { return interval.age + interval.span >= 1h; }) &&
         std::ranges::none_of(intervals, [&](const auto& interval) {
           return interval.age < 1h && largest_increase(interval, role) > 0;
         });
}

void judge_error_rate(HostExamination& exam, const LocalPort& local, const ErrorKind& error, double usual) {
  constexpr std::uint64_t kMinErrors = 1000;
  constexpr double kTimesUsual = 100;
  const std::uint64_t errors = largest_of(*local.port, error.role);
  if (errors < kMinErrors || !local.port->is_active()) return;
  const double rate = errors_per_packet(*local.port, error.role);
  if (rate < kTimesUsual * usual || has_stopped(local, error.role)) return;
  const bool hurts = rate >= error.tolerance * exam.policy.thresholds.resend_share;
  Symptom& symptom = exam.add(
      error.kind, error.fault, hurts ? Severity::warning : Severity::info, Certainty::likely, local, "",
      fmt::format("{} has counted {} {}, or {:.1e} for each packet; {} it is {:.1e}", local.name(),
                  grouped(errors), error.noun, rate, exam.norm->on_others(), usual),
      {{"errors", errors}, {"errors_per_packet", rate}, {"expected_errors_per_packet", usual}});
  symptom.action = error.action;
  symptom.may_have_ended = true;
  if (error.fault != Fault::lifetime_errors) symptom.placing = Placing::unknown;
  exam.complete_or_keep_last({.topic = "totals",
                              .part = local.name(),
                              .text = fmt::format("the rate of {} on {} is far higher than {}", error.noun,
                                                  local.name(), exam.norm->on_others())});
}

}  // namespace

void find_high_error_rates(const Norm& norm, std::span<HostExamination* const> exams) {
  for (const ErrorKind& error : kErrorKinds) {
    const std::optional<double> usual = usual_rate(norm, error.role);
    if (!usual) continue;
    for (HostExamination* exam : exams) {
      for (const LocalPort& local : exam->ports) judge_error_rate(*exam, local, error, *usual);
    }
  }
}

}  // namespace fabscope::rules
