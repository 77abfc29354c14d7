#include "mesh/job/team.h"

#include <fmt/format.h>

#include <cstdlib>
#include <sstream>
#include <thread>

#include "base/os/interrupt.h"
#include "base/text/parse.h"
#include "bench/session/machine.h"
#include "mesh/job/messenger.h"

namespace fabscope::mesh {
namespace {

constexpr std::uint32_t kBranches = 8;

std::uint32_t parent_of(std::uint32_t rank) { return (rank - 1) / kBranches; }

std::vector<std::uint32_t> children_of(std::uint32_t rank, std::size_t size) {
  std::vector<std::uint32_t> children;
  for (std::uint32_t child = (rank * kBranches) + 1; child < size && children.size() < kBranches; ++child)
    children.push_back(child);
  return children;
}

/// For MPI to start or to end, which takes longer on thousands of hosts.
Duration launch_limit(Duration heartbeat_timeout, std::uint64_t ranks) {
  constexpr std::uint64_t kMaxCounted = 10'000;
  return (2 * heartbeat_timeout) + (100ms * static_cast<std::int64_t>(std::min(ranks, kMaxCounted)));
}

/// What the launcher says, which is all that there is to go by until MPI has started.
std::optional<std::uint64_t> launcher_number(std::initializer_list<const char*> variables) {
  for (const char* variable : variables) {
    if (const char* text = secure_getenv(variable)) return whole_number(text);
  }
  return std::nullopt;
}

Result<std::string> await_greeting(Relay& relay, Duration heartbeat_timeout) {
  constexpr std::uint64_t kLargeJob = 5000;
  const auto size = launcher_number({"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"});
  const Duration limit = launch_limit(heartbeat_timeout, size.value_or(kLargeJob));
  // In steps, so that time in which the whole job was suspended does not count.
  for (Duration waited{}; waited < limit; waited += 1s) {
    bench::wait_until(relay.descriptor(), relay.events(), bench::Clock::now() + 1s);
    relay.transfer();
    if (std::optional<std::string> greeting = relay.take()) return std::move(*greeting);
    if (interrupted()) return fail("interrupted");
    if (relay.has_ended()) return fail("fabscope-mpi has stopped");
  }
  const auto rank = launcher_number({"OMPI_COMM_WORLD_RANK", "PMI_RANK", "SLURM_PROCID"});
  return fail(
      "rank {} on {} is running, and MPI has not started in {}. A rank that prints no such line is stopped, "
      "or its host hangs; if all do, MPI cannot connect them or needs a longer --timeout",
      rank ? std::to_string(*rank) : "?", bench::identify_host().host, readable(limit));
}

}  // namespace

Result<std::unique_ptr<Team>> Team::join(Duration timeout) {
  const Duration heartbeat_timeout = std::max<Duration>(3 * timeout, 10s);
  Result<std::unique_ptr<Relay>> relay = Relay::start();
  if (!relay) return fail(relay.error());
  const Result<std::string> greeting = await_greeting(**relay, heartbeat_timeout);
  if (!greeting) return fail(greeting.error());
  std::istringstream lines(*greeting);
  unsigned version = 0;
  std::uint32_t rank = 0;
  std::size_t size = 0;
  (lines >> version >> rank >> size).ignore();
  std::vector<std::string> hosts;
  for (std::string host; std::getline(lines, host);) hosts.push_back(host);
  if (version != 2 || rank >= size || hosts.size() != size)
    return fail("fabscope-mpi is from another release of fabscope; build it again");
  std::vector<std::uint32_t> neighbours = children_of(rank, size);
  if (rank != 0) neighbours.push_back(parent_of(rank));
  return std::make_unique<Team>(std::make_unique<Messenger>(std::move(*relay), rank, neighbours), rank,
                                std::move(hosts), heartbeat_timeout);
}

Team::Team(std::unique_ptr<Messenger> messenger, std::uint32_t rank, std::vector<std::string> hosts,
           Duration heartbeat_timeout)
    : messenger_(std::move(messenger)),
      rank_(rank),
      hosts_(std::move(hosts)),
      heartbeat_timeout_(heartbeat_timeout) {}

Team::~Team() = default;

bool Team::has_lost_relay() const { return messenger_->time_since_heard(rank_) > heartbeat_timeout_ / 2; }

/// Only rank 0 can save and judge what there is, so the others leave it to name a rank that has stopped,
/// unless that is rank 0 itself.
Result<std::string> Team::await_order(Duration longest_step) {
  const std::uint32_t parent = parent_of(rank_);
  Result<std::optional<std::string>> heard = messenger_->receive(parent, heartbeat_timeout_ + 5s);
  if (heard && !*heard && (parent != 0 || has_lost_relay()))
    heard = messenger_->receive(parent, longest_step + (2 * heartbeat_timeout_) + 1min);
  if (!heard) return fail(heard.error());
  if (std::optional<std::string>& order = *heard) return std::move(*order);
  return fail(loss_of({has_lost_relay() ? rank_ : parent}));
}

Result<std::string> Team::share(const std::string& order, Duration longest_step) {
  Result<std::string> heard = rank_ == 0 ? Result<std::string>(order) : await_order(longest_step);
  if (!heard) return heard;
  for (const std::uint32_t child : children_of(rank_, hosts_.size())) messenger_->send(child, *heard);
  return heard;
}

/// An answer's first line lists the ranks that have stopped.
Result<Team::Answers> Team::collect(const std::string& answer) {
  Answers answers{answer};
  for (const std::uint32_t child : children_of(rank_, hosts_.size())) {
    const Result<std::optional<std::string>> heard = messenger_->receive(child, heartbeat_timeout_);
    if (!heard) return fail(heard.error());
    const std::optional<std::string>& text = *heard;
    if (!text) {
      answers.stopped.push_back(child);
      continue;
    }
    const std::size_t end = text->find('\n');
    std::istringstream ranks(text->substr(0, end));
    for (std::uint32_t rank = 0; ranks >> rank && rank < hosts_.size();) answers.stopped.push_back(rank);
    answers.text.append(*text, end + 1);
  }
  if (!answers.stopped.empty() && has_lost_relay()) answers.stopped = {rank_};
  if (rank_ != 0)
    messenger_->send(parent_of(rank_), fmt::format("{}\n{}", fmt::join(answers.stopped, " "), answers.text));
  return answers;
}

Result<> Team::finish() {
  const Duration limit = launch_limit(heartbeat_timeout_, hosts_.size());
  if (messenger_->finish(limit)) return {};
  return fail(
      "rank {} on {} is done, and MPI has not ended in {}. A rank that prints no such line is stopped, or "
      "its host hangs",
      rank_, hosts_[rank_], readable(limit));
}

Error Team::loss_of(const std::vector<std::uint32_t>& ranks) const {
  std::vector<std::string> names;
  names.reserve(ranks.size());
  for (const std::uint32_t rank : ranks) names.push_back(fmt::format("rank {} on {}", rank, hosts_[rank]));
  return {fmt::format(
      "{} stopped answering for {}: the process is stopped or hung, or its host is down or cut off from MPI. "
      "Run the mesh again without it",
      fmt::join(names, ", "), readable(heartbeat_timeout_))};
}

}  // namespace fabscope::mesh
