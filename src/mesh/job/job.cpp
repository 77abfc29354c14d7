#include "mesh/job/job.h"

#include <algorithm>

#include "base/text_file.h"
#include "bench/server/unprivileged.h"
#include "mesh/job/messenger.h"
#include "mesh/lines.h"

namespace fabscope::mesh {
namespace {

/// Asks nothing, but shows which ranks still run.
constexpr std::string_view kRollCall = "roll call\n";
constexpr std::string_view kDismiss = "dismiss\n";
/// Between its orders, rank 0 reads the fabric, plans and localises.
constexpr Duration kLongestPlanning = 15min;

/// A test that overruns is ended a minute after its time, and several of its steps may take a timeout.
Duration limit_of_a_step(const Settings& settings) {
  Duration longest{};
  for (const Settings::Probe& probe : settings.probes) longest = std::max(longest, probe.plan.duration);
  return longest + 1min + (6 * settings.timeout());
}

Result<> give_up_root(Team& team, const Settings& settings) {
  const uid_t before = getuid();
  Result<> dropped;
  team.messenger().without_thread([&] { dropped = bench::give_up_root(settings.user, settings.warn); });
  if (getuid() != before) team.messenger().share_user();
  return dropped;
}

/// Passes on the order of rank 0, carries it out, and gathers the answers. `order` becomes that order.
Result<Team::Answers> take_part(Team& team, const Settings& settings, Member& member, std::string& order) {
  const Result<std::string> shared = team.share(order, limit_of_a_step(settings));
  if (!shared) return fail(shared.error());
  order = *shared;
  team.messenger().limit_work(order == kOpenPort ? std::max<Duration>(4 * settings.timeout(), 20s)
                                                 : limit_of_a_step(settings));
  // The ports are open by now, and neither a server nor CUDA has started.
  if (order.starts_with(kMeetOthers)) {
    if (const Result<> dropped = give_up_root(team, settings); !dropped) return fail(dropped.error());
  }
  const Result<std::string> answer =
      order == kRollCall || order == kDismiss ? Result<std::string>("") : member.obey(order);
  if (!answer) return fail(answer.error());
  return team.collect(*answer);
}

bool has_failed(const model::PairResult& result) {
  return result.outcome != model::PairResult::Outcome::measured;
}

}  // namespace

Result<> follow(Team& team, const Settings& settings) {
  Member member(settings, team.rank(), team.hosts());
  for (std::string order; order != kDismiss;) {
    if (const auto answers = take_part(team, settings, member, order); !answers) return fail(answers.error());
  }
  return team.finish();
}

Leader::Leader(Team& team, const Settings& settings)
    : team_(team), settings_(settings), member_(settings, team.rank(), team.hosts()) {
  team_.messenger().limit_work(kLongestPlanning);
}

Result<Team::Answers> Leader::command(const std::string& order) {
  std::string shared = order;
  Result<Team::Answers> answers = take_part(team_, settings_, member_, shared);
  is_lost_ = !answers || !answers->stopped.empty();
  team_.messenger().limit_work(kLongestPlanning);
  return answers;
}

Result<std::string> Leader::command_all(const std::string& order) {
  Result<Team::Answers> answers = command(order);
  if (!answers) return fail(answers.error());
  if (!answers->stopped.empty()) return fail(team_.loss_of(answers->stopped));
  return std::move(answers->text);
}

Result<model::Mesh> Leader::open_ports() try {
  Result<std::string> answers = command_all(std::string(kOpenPort));
  if (answers) answers = command_all(std::string(kMeetOthers) + *answers);
  if (!answers) return fail(answers.error());
  model::Mesh mesh{
      .started = std::chrono::system_clock::now(), .ranks = member_.ranks(), .probes = member_.probes()};
  Lines lines(*answers);
  while (const auto line = lines.next()) {
    const Json rank = Json::parse(*line);
    mesh.ranks.at(count_at(rank, "rank")).gpu = gpu_from(rank);
  }
  return mesh;
} catch (const std::exception& error) {
  return fail("a rank's answer cannot be read: {}", error.what());
}

Result<> Leader::run(const Step& step, model::Mesh& mesh, std::vector<std::string>& descriptions) try {
  // One clock for all, since the hosts' own may differ.
  const Time now = std::chrono::system_clock::now();
  const Result<Team::Answers> answers = command(order_for(step));
  if (!answers) return fail(answers.error());
  std::vector<std::pair<model::PairResult, std::string>> found;
  Lines lines(answers->text);
  while (const auto line = lines.next()) {
    model::PairResult result = result_from(Json::parse(*line), now);
    if (std::max(result.from, result.to) >= mesh.ranks.size())
      throw std::out_of_range("there is no such rank");
    result.probe = step.probe;
    result.round = step.round;
    result.concurrency = step.concurrency;
    found.emplace_back(std::move(result), settings_.describe ? lines.next().value_or("null") : "");
  }

  // A rank that only serves has answered at once, and may have stopped since. The test that it spoilt would
  // put the blame on the network.
  mesh.stopped_ranks = answers->stopped;
  if (!is_lost_ && std::ranges::any_of(found, [](const auto& each) { return has_failed(each.first); })) {
    const Result<Team::Answers> present = command(std::string(kRollCall));
    if (!present) return fail(present.error());
    mesh.stopped_ranks = present->stopped;
  }
  const auto has_stopped = [&](std::uint32_t rank) {
    return std::ranges::count(mesh.stopped_ranks, rank) > 0;
  };
  for (auto& [result, description] : found) {
    if (has_failed(result) && (has_stopped(result.from) || has_stopped(result.to))) continue;
    mesh.results.push_back(std::move(result));
    if (settings_.describe) descriptions.push_back(std::move(description));
  }
  if (!mesh.stopped_ranks.empty()) return fail(team_.loss_of(mesh.stopped_ranks));
  return {};
} catch (const std::exception& error) {
  return fail("a rank's answer cannot be read: {}", error.what());
}

Result<> Leader::dismiss() {
  if (is_lost_) return {};
  const Result<std::string> answers = command_all(std::string(kDismiss));
  if (!answers) return fail(answers.error());
  return team_.finish();
}

}  // namespace fabscope::mesh
