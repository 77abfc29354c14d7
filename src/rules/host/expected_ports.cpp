// The ports that `--expect` states, matched with those that the host has.
#include <algorithm>

#include "rules/host/rules.h"

namespace fabscope::rules {
namespace {

using model::ExpectedPorts;

/// A bond counts as one port, at the rate of its members together.
std::uint64_t usable_rate(const model::HostPort& port) {
  if (!port.is_active()) return 0;
  std::uint64_t sum = 0;
  for (const model::BondMember& member : port.members) sum += member.bits_per_second.value_or(0);
  return sum > 0 ? sum : port.bits_per_second.value_or(0);
}

/// Where more ports have a rate than are expected, those that look most like rails are the ones meant.
std::vector<LocalPort*> likeliest_first(std::vector<LocalPort>& ports) {
  std::vector<LocalPort*> all;
  all.reserve(ports.size());
  for (LocalPort& local : ports) {
    if (!local.adapter->may_be_duplicate) all.push_back(&local);
  }
  std::ranges::stable_sort(all, std::greater(), [](const LocalPort* local) {
    const model::HostPort& port = *local->port;
    return std::tuple(port.has_carried_rdma(), !port.is_ethernet(), port.has_address(), port.interface_mtu);
  });
  return all;
}

class ExpectedGroup {
 public:
  ExpectedGroup(HostExamination& exam, ExpectedPorts expected)
      : exam_(&exam), expected_(expected), missing_(expected.count) {}

  void take_exact() {
    take([&](const LocalPort& local) { return usable_rate(*local.port) == expected_.bits_per_second; });
  }

  void take_faster() {
    take([&](const LocalPort& local) { return usable_rate(*local.port) > expected_.bits_per_second; });
  }

  [[nodiscard]] bool is_met() const { return missing_ == 0; }

  /// Ports that fall short are marked, so that their own rules report them. `lost` counts the ports whose
  /// absence other rules report. What is left over is a finding here.
  void explain_shortfall(std::size_t& lost) {
    const std::size_t found = expected_.count - missing_;
    const std::size_t excused = std::min(lost, missing_);
    lost -= excused;
    missing_ -= excused;
    const LocalPort* model = model_;
    take([](const LocalPort& local) { return !local.port->is_active() && local.is_in_use(); });
    if (model == nullptr) model = fastest_left();
    const auto is_of_group = [&](const LocalPort& local) {
      return model == nullptr || &local == model || local.is_peer_of(*model);
    };
    take_if_certain([&](const LocalPort& local) { return local.port->is_active() && is_of_group(local); });
    take_if_certain([&](const LocalPort& local) { return !local.port->is_active() && is_of_group(local); });
    take([](const LocalPort& local) { return local.port->is_active() && usable_rate(*local.port) == 0; });
    if (missing_ == 0) return;
    if (exam_->host.lists_all_adapters) return report(found);
    exam_->coverage.doubts.push_back(
        fmt::format("{} does not list all of the host's adapters, and --expect states {}", exam_->host.source,
                    expected_.text()));
  }

 private:
  template <typename Fits>
  void take(Fits fits) {
    for (LocalPort* local : likeliest_first(exam_->ports)) {
      if (missing_ == 0 || local->expected_bits_per_second || !fits(*local)) continue;
      local->expected_bits_per_second = expected_.bits_per_second;
      if (model_ == nullptr) model_ = local;
      --missing_;
    }
  }

  /// Among more candidates than are missing, some are spare, and nothing says which.
  template <typename Fits>
  void take_if_certain(Fits fits) {
    const auto count = std::ranges::count_if(
        exam_->ports, [&](const LocalPort& local) { return !local.expected_bits_per_second && fits(local); });
    if (std::cmp_less_equal(count, missing_)) take(fits);
  }

  /// Null unless it and its peers could be most of the group, which a management port could not.
  [[nodiscard]] const LocalPort* fastest_left() const {
    const LocalPort* fastest = nullptr;
    for (const LocalPort& local : exam_->ports) {
      if (local.expected_bits_per_second || 2 * (exam_->active_peers_of(local).size() + 1) <= expected_.count)
        continue;
      if (usable_rate(*local.port) > (fastest == nullptr ? 0 : usable_rate(*fastest->port))) fastest = &local;
    }
    return fastest;
  }

  void report(std::size_t found) {
    std::vector<std::string> ports;
    ports.reserve(exam_->ports.size());
    for (const LocalPort& local : exam_->ports)
      ports.push_back(local.name() +
                      (local.port->is_active() ? " at " + gigabits(usable_rate(*local.port)) : " down"));
    Symptom& symptom =
        exam_->add(Kind::port_down, Fault::port_down, Severity::critical, Certainty::confirmed,
                   "expected/" + expected_.text(),
                   "the host has " + (ports.empty() ? "no RDMA port" : listed(ports, kMaxObservations)),
                   {{"ports", std::uint64_t{found}},
                    {"expected_ports", std::uint64_t{expected_.count}},
                    {"expected_bits_per_second", expected_.bits_per_second}});
    symptom.corroborates = true;
    symptom.summary = fmt::format("The host has {} up at {}, and should have {}", counted(found, "port"),
                                  gigabits(expected_.bits_per_second), expected_.count);
    symptom.action =
        "Compare with a good host. For a card that is missing, read lspci and dmesg; for a port that is down "
        "or slow, "
        "check its cable and the switch's port.";
  }

  HostExamination* exam_;
  ExpectedPorts expected_;
  std::size_t missing_;
  /// The first port that was taken, which the others are like.
  const LocalPort* model_ = nullptr;
};

}  // namespace

void match_expected_ports(HostExamination& exam) {
  if (exam.host.is_remote) return;
  std::vector<ExpectedGroup> groups;
  groups.reserve(exam.policy.expected_ports.size());
  for (const ExpectedPorts& expected : exam.policy.expected_ports) groups.emplace_back(exam, expected);
  for (ExpectedGroup& group : groups) group.take_exact();
  for (ExpectedGroup& group : groups) group.take_faster();
  exam.meets_expectation = !groups.empty() && std::ranges::all_of(groups, &ExpectedGroup::is_met);
  std::size_t lost = exam.vanished_ports().size();
  for (const model::HostAdapter& adapter : exam.host.adapters)
    lost += adapter.is_physical() && adapter.ports.empty() && !adapter.has_unknown_ports ? 1U : 0U;
  for (ExpectedGroup& group : groups) group.explain_shortfall(lost);
}

}  // namespace fabscope::rules
