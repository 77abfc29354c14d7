#include "bench/rails.h"

#include <condition_variable>
#include <mutex>
#include <random>
#include <thread>

#include "base/text/units.h"
#include "bench/rdma/ports.h"

namespace fabscope::bench {
namespace {

/// Less than the server waits for a rail that is ready.
constexpr Duration kWaitForRails = kSlowSetup - 10s;

/// What the threads of the rails share.
class RailGroup {
 public:
  RailGroup(std::size_t rails, const Watcher& watcher)
      : watcher_(watcher), progress_(rails), arrived_(rails) {}

  /// That rail is ready, or never will be.
  void arrive(std::size_t rail) {
    const std::scoped_lock lock(mutex_);
    arrived_[rail] = true;
    changed_.notify_all();
  }

  /// False if some have still not arrived.
  bool wait_for_all() {
    std::unique_lock lock(mutex_);
    return changed_.wait_for(lock, kWaitForRails, [&] { return std::ranges::count(arrived_, false) == 0; });
  }

  void note(std::size_t rail, const Progress& now) {
    const std::scoped_lock lock(mutex_);
    progress_[rail] = now;
    // Each rail reports four times a second, and one report of each is enough.
    if (!watcher_ || Clock::now() < next_report_) return;
    next_report_ = Clock::now() + 200ms;
    Progress sum{now.tests_ahead, now.elapsed};
    for (const Progress& each : progress_) {
      if (each.elapsed <= 0s) continue;
      // The others' figures are up to a quarter of a second old.
      const double since =
          now.elapsed - each.elapsed < 500ms ? in_seconds(now.elapsed) / in_seconds(each.elapsed) : 1;
      sum.bytes += static_cast<std::uint64_t>(static_cast<double>(each.bytes) * since);
      sum.messages += each.messages;
    }
    watcher_(sum);
  }

 private:
  const Watcher& watcher_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Progress> progress_;
  std::vector<bool> arrived_;
  Instant next_report_;
};

Plan plan_of_rail(Plan plan, std::span<const Rail> rails, std::uint32_t rail) {
  for (const auto& [side, end] : {std::pair(&plan.client, &Rail::client), {&plan.server, &Rail::server}}) {
    side->device = (rails[rail].*end).name;
    side->port = (rails[rail].*end).port.value_or(0);
    for (const Rail& each : rails) side->rails.push_back((each.*end).name);
    side->rail = rail;
    if (side->cpu) side->cpu = side->cpu.value_or(0) + (rail * plan.streams);
  }
  return plan;
}

}  // namespace

tl::expected<std::vector<Rail>, Failure> find_rails(const Target& target,
                                                    std::span<const DeviceChoice> wanted, Duration timeout) {
  try {
    check_rdma();
  } catch (Abort& abort) {
    return tl::unexpected(std::move(abort.failure));
  }
  const auto theirs = ask_for_ports(target, timeout);
  if (!theirs) return tl::unexpected(theirs.error());
  Result<std::vector<Rail>> rails = pair_rails(wanted, list_ports(), *theirs);
  if (rails) return std::move(*rails);
  return tl::unexpected(Failure{Failure::Kind::mismatch, "pairing the rails", rails.error().message,
                                "List the ports in the same order with --device and --remote-device."});
}

std::vector<model::TestResult> run_on_rails(const Target& target, const Plan& plan,
                                            std::span<const Rail> rails, const Watcher& watcher) {
  Plan grouped_plan = plan;
  grouped_plan.group = std::random_device()();
  std::vector<model::TestResult> results(rails.size());
  RailGroup group(rails.size(), watcher);
  const auto run_rail = [&](std::uint32_t rail) {
    leave_interrupts_to_other_threads();
    const auto start_together = [&](model::TestResult& result) {
      group.arrive(rail);
      if (group.wait_for_all()) return;
      result.notes.push_back(
          fmt::format("Some rails were not ready after {}, and started later.", readable(kWaitForRails)));
    };
    results[rail] = run_test(
        target, plan_of_rail(grouped_plan, rails, rail), [&](const Progress& now) { group.note(rail, now); },
        interrupted, start_together);
    group.arrive(rail);
  };
  std::vector<std::jthread> threads;
  threads.reserve(rails.size());
  for (std::uint32_t rail = 0; rail < rails.size(); ++rail) {
    try {
      threads.emplace_back(run_rail, rail);
    } catch (const std::system_error& error) {
      results[rail] = {std::string(plan.test().name), std::chrono::system_clock::now(),
                       Failure{Failure::Kind::error, "starting a thread", error.code().message()}};
      group.arrive(rail);
    }
  }
  threads.clear();
  for (std::size_t rail = 0; rail < rails.size(); ++rail) results[rail].rail = rails[rail].client.text();
  return results;
}

}  // namespace fabscope::bench
