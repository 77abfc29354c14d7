#include "mesh/job/job.h"

#include "base/text_file.h"
#include "mesh/lines.h"

namespace fabscope::mesh {
namespace {

/// A test that overruns is ended a minute after its time, and each of its steps may take a timeout.
Duration limit_of_a_step(const Settings& settings) {
  Duration longest{};
  for (const Settings::Probe& probe : settings.probes)
    longest = std::max(longest, probe.plan.duration + (12 * probe.plan.client.timeout));
  return longest + 2min;
}

}  // namespace

Result<> follow(Team& team, const Settings& settings) {
  // Rank 0 reads the fabric, plans and localises between steps.
  const Duration limit = limit_of_a_step(settings) + 15min;
  Member member(settings, team.rank, team.size);
  while (true) {
    const Result<std::string> order = team.share({}, limit);
    if (!order) return fail(order.error());
    if (order->empty()) return {};
    const Result<std::string> answer = member.obey(*order);
    if (const auto sent = answer ? team.collect(*answer, limit) : answer; !sent) return fail(sent.error());
  }
}

Leader::Leader(Team& team, const Settings& settings)
    : team_(team), settings_(settings), member_(settings, team.rank, team.size) {}

Leader::~Leader() {
  // If this fails, the others end when the job is aborted.
  if (!is_lost_) static_cast<void>(team_.share({}, 1min));
}

Result<std::string> Leader::command(const std::string& order) {
  const Duration limit = limit_of_a_step(settings_);
  Result<std::string> text = team_.share(order, limit);
  if (text) text = member_.obey(order);
  if (text) text = team_.collect(*text, limit);
  is_lost_ = !text;
  return text;
}

Result<evidence::Mesh> Leader::muster() {
  Result<std::string> answers = std::string();
  for (const std::string_view order : {kSayHost, kOpenPort, kMeetOthers}) {
    answers = command(std::string(order) + *answers);
    if (!answers) return fail(answers.error());
  }
  return evidence::Mesh{
      .started = std::chrono::system_clock::now(), .ranks = member_.ranks(), .probes = member_.probes()};
}

Result<std::vector<std::string>> Leader::run(const Step& step, evidence::Mesh& mesh) try {
  // One clock for all, since the hosts' own may differ.
  const Time now = std::chrono::system_clock::now();
  const Result<std::string> answers = command(order_for(step));
  if (!answers) return fail(answers.error());
  std::vector<std::string> descriptions;
  Lines lines(*answers);
  while (const auto line = lines.next()) {
    evidence::PairResult result = result_from(Json::parse(*line), now);
    if (std::max(result.from, result.to) >= mesh.ranks.size())
      throw std::out_of_range("there is no such rank");
    result.probe = step.probe;
    result.round = step.round;
    result.company = step.company;
    mesh.results.push_back(std::move(result));
    if (settings_.describe) descriptions.emplace_back(lines.next().value_or("null"));
  }
  return descriptions;
} catch (const std::exception& error) {
  return fail("a rank's answer cannot be read: {}", error.what());
}

}  // namespace fabscope::mesh
