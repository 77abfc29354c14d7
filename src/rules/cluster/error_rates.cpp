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

/// One port's totals. An event may raise several counters, so the largest of a role stands for them all.
struct PortTotals {
  explicit PortTotals(const model::HostPort& port) {
    for (const auto& [name, total] : port.counters) {
      if (name.role() == Role::rdma_packets || name.role() == Role::received_frames)
        packets = std::max(packets, total);
      for (std::size_t kind = 0; kind < kErrorKinds.size(); ++kind) {
        if (name.role() == kErrorKinds.at(kind).role)
          errors.at(kind) = std::max(errors.at(kind).value_or(0), total);
      }
    }
  }

  /// An idle port's few errors are no high rate, so every port is taken to have carried so many.
  std::uint64_t packets = 1'000'000;
  /// As `kErrorKinds`. Nothing if its driver does not count them.
  std::array<std::optional<std::uint64_t>, kErrorKinds.size()> errors;
};

/// For each kind, the errors a packet that three quarters of the ports do not exceed. Nothing if too few
/// count it.
std::array<std::optional<double>, kErrorKinds.size()> usual_rates(const Norm& norm) {
  std::vector<PortTotals> ports;
  for (const model::Host* host : norm.models()) {
    for (const model::HostAdapter& adapter : host->adapters) {
      for (const model::HostPort& port : adapter.ports) {
        if (adapter.is_physical() && port.is_active()) ports.emplace_back(port);
      }
    }
  }
  std::array<std::optional<double>, kErrorKinds.size()> usual;
  for (std::size_t kind = 0; kind < kErrorKinds.size(); ++kind) {
    std::vector<double> rates;
    for (const PortTotals& port : ports) {
      if (const auto errors = port.errors.at(kind)) rates.push_back(share(*errors, port.packets));
    }
    if (rates.size() < (norm.is_baseline() ? 1 : 3)) continue;
    const auto quartile = rates.begin() + static_cast<std::ptrdiff_t>(3 * (rates.size() - 1) / 4);
    std::ranges::nth_element(rates, quartile);
    usual.at(kind) = *quartile;
  }
  return usual;
}

/// Between the newest snapshots, so much traffic or time has passed without it that it has stopped.
bool has_stopped(const LocalPort& local, Role role, double rate) {
  constexpr double kEnoughToShow = 100;
  if (local.earlier == nullptr || local.earlier->intervals.empty()) return false;
  const model::CounterInterval& last = local.earlier->intervals.back();
  const double expected = rate * static_cast<double>(largest_increase(last, Role::rdma_packets));
  const auto counted = static_cast<double>(largest_increase(last, role));
  return last.age == Duration::zero() &&
         (expected >= kEnoughToShow * (counted + 1) || (last.span >= 1h && counted == 0));
}

void judge_error_rate(HostExamination& exam, const LocalPort& local, const ErrorKind& error,
                      std::uint64_t errors, std::uint64_t packets, double usual) {
  constexpr std::uint64_t kMinErrors = 1000;
  constexpr double kTimesUsual = 100;
  const double rate = share(errors, packets);
  if (errors < kMinErrors || rate < kTimesUsual * usual || has_stopped(local, error.role, rate)) return;
  const bool hurts = rate >= error.tolerance * exam.policy.thresholds.resend_share;
  Symptom& symptom = exam.add(
      error.kind, error.fault, hurts ? Severity::warning : Severity::info, Certainty::likely, local, "",
      fmt::format("{} has counted {} {}, or {:.1e} for each packet; {} it is {:.2g}", local.name(),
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
  const auto usual = usual_rates(norm);
  for (HostExamination* exam : exams) {
    for (const LocalPort& local : exam->ports) {
      const PortTotals totals(*local.port);
      for (std::size_t kind = 0; kind < kErrorKinds.size() && local.port->is_active(); ++kind) {
        if (const std::optional<double> rate = usual.at(kind))
          judge_error_rate(*exam, local, kErrorKinds.at(kind), totals.errors.at(kind).value_or(0),
                           totals.packets, *rate);
      }
    }
  }
}

}  // namespace fabscope::rules
