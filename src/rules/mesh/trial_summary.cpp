#include "rules/mesh/trial_summary.h"

#include <cmath>
#include <set>

#include "rules/mesh/runs.h"
#include "rules/wording.h"

namespace fabscope::rules {
namespace {

std::string rate_text(double seconds_a_byte) { return readable_bytes(1 / seconds_a_byte) + "/s"; }

std::string size_text(const model::MeshProbe& probe) {
  return readable_bytes(static_cast<double>(probe.message_bytes));
}

std::string seconds_text(double seconds) {
  constexpr double kLongest = 1e9;
  return readable(std::chrono::round<Duration>(std::chrono::duration<double>(std::min(seconds, kLongest))));
}

double badness_of(const Sample& sample, bool of_speed) {
  if (of_speed) return sample.is_slow ? sample.cost / sample.usual : 0;
  if (sample.failed()) return 2;
  return sample.is_lossy ? share(sample.result->lost.value_or(0), sample.result->sent) : 0;
}

}  // namespace

TrialSummary::TrialSummary(const Survey& survey, std::span<const Trial> all, bool of_speed)
    : trials(all.size()), survey_(survey) {
  for (const Trial& trial : all) {
    const bool is_alone = trial.visit->concurrency == model::PairResult::TestConcurrency::alone;
    bad += trial.is_bad ? 1 : 0;
    alone += is_alone ? 1 : 0;
    bad_alone += is_alone && trial.is_bad ? 1 : 0;
    add_cases(trial, of_speed);
  }
  std::ranges::stable_sort(cases_, std::greater(), &Case::badness);
  of_speed ? judge_speed() : judge_delivery();
}

void TrialSummary::add_cases(const Trial& trial, bool of_speed) {
  const std::span<const Sample> samples = survey_.samples_of(*trial.visit);
  std::uint64_t smallest = UINT64_MAX;
  for (const Sample& sample : samples) smallest = std::min(smallest, sample.probe->message_bytes);
  for (const Sample& sample : samples) {
    if (sample.result->lost) sent_ += sample.result->sent;
    lost_ += sample.result->lost.value_or(0);
    const double badness = trial.is_bad ? badness_of(sample, of_speed) : 0;
    if (badness == 0) continue;
    // A collective of any size fills its packets, so its size says nothing of an MTU.
    cases_.push_back({trial.visit, &sample, badness,
                      sample.probe->is_collective() || sample.probe->message_bytes == smallest});
    if (trial.visit->mesh->date()) since = std::min(since.value_or(Time::max()), sample.result->at);
  }
}

void TrialSummary::judge_speed() {
  const Case& middle = cases_[cases_.size() / 2];
  const Sample& sample = *middle.sample;
  effect = sample.result->bytes_per_second
               ? fmt::format("carries {}, which is {} of the usual rate", rate_text(sample.cost),
                             percent(1 / middle.badness))
               : fmt::format("takes {} times the usual time for a message of {}",
                             three_digits(middle.badness), size_text(*sample.probe));
}

void TrialSummary::judge_delivery() {
  constexpr double kMax = 0.8;
  std::uint64_t failed = 0;
  std::uint64_t corrupt = 0;
  std::uint64_t small = 0;
  std::uint64_t smallest_failed = UINT64_MAX;
  for (const Case& each : cases_) {
    failed += each.sample->failed() ? 1U : 0U;
    corrupt += each.sample->is_corrupt() ? 1U : 0U;
    small += each.is_smallest ? 1 : 0;
    if (each.sample->failed() && !each.is_smallest)
      smallest_failed = std::min(smallest_failed, each.sample->probe->message_bytes);
  }
  if (2 * corrupt >= cases_.size()) {
    kind = model::Kind::corruption;
    effect = "delivers damaged messages, which no checksum catches";
  } else if (share(failed, cases_.size()) < kMax) {
    kind = model::Kind::packet_loss;
    effect = lost_ > 0 ? fmt::format("loses packets: its tests lost {} of {} ({})", grouped(lost_),
                                     grouped(sent_), percent(share(lost_, sent_)))
                       : "loses packets";
  } else if (share(small, cases_.size()) < (1 - kMax) / 2) {
    kind = model::Kind::mtu_mismatch;
    effect = fmt::format("passes small messages, and none of {}", counted(smallest_failed, "byte"));
  } else {
    kind = model::Kind::peer_silent;
    effect = cases_.front().visit->mesh->is_from_logs() ? how_runs_fail() : "passes no traffic";
  }
}

std::string TrialSummary::how_runs_fail() const {
  const auto has_stopped = [](const Case& each) {
    return each.sample->result->outcome == model::PairResult::Outcome::stopped;
  };
  if (std::ranges::none_of(cases_, has_stopped)) return "makes runs of nccl-tests fail with a network error";
  return fmt::format("makes runs of nccl-tests {}stop before their end",
                     std::ranges::all_of(cases_, has_stopped) ? "" : "fail or ");
}

bool TrialSummary::is_steady() const {
  constexpr double kSlack = 0.1;
  const bool is_chancy = kind == model::Kind::packet_loss && lost_ > 0;
  const double spared = is_chancy ? std::exp(-share(lost_, trials)) : 0;
  const double doubt = 2 * std::sqrt(spared * (1 - spared) / static_cast<double>(trials));
  return share(trials - bad, trials) <= spared + doubt + kSlack;
}

bool TrialSummary::passes_alone() const {
  constexpr double kUnlikely = 0.15;
  return kind == model::Kind::slow_link && alone > 1 && bad_alone == 0 &&
         std::pow(1 - share(bad, trials - alone), alone) < kUnlikely;
}

bool TrialSummary::delays_small_messages() const {
  const auto is_late = [](const Case& each) {
    return each.is_smallest && !each.sample->result->bytes_per_second;
  };
  return 2 * static_cast<std::uint64_t>(std::ranges::count_if(cases_, is_late)) > bad;
}

model::Observation TrialSummary::observe(const Case& each) const {
  const Sample& sample = *each.sample;
  const model::PairResult& result = *sample.result;
  if (const model::Mesh& mesh = *each.visit->mesh; mesh.is_from_logs())
    return observe_run(mesh.runs.at(result.run),
                       sample.is_slow ? std::optional(1 / sample.usual) : std::nullopt);
  const model::MeshRank& from = survey_.ranks[each.visit->from];
  const model::MeshRank& to = survey_.ranks[each.visit->to];
  model::Observation seen{each.visit->mesh->source,
                          fmt::format("{} to {}, {} of {}: ", from.text(), to.text(), sample.probe->test,
                                      size_text(*sample.probe)),
                          {{"from", from.host},
                           {"to", to.host},
                           {"test", sample.probe->test},
                           {"message_bytes", sample.probe->message_bytes}}};
  if (sample.failed()) {
    seen.text += result.cause.empty() ? "failed" : result.cause;
  } else if (kind != model::Kind::slow_link) {
    seen.text +=
        fmt::format("{} of {} lost", grouped(result.lost.value_or(0)), counted(result.sent, "message"));
    seen.values.insert(seen.values.end(), {{"sent", result.sent}, {"lost", result.lost.value_or(0)}});
  } else if (result.bytes_per_second) {
    seen.text += fmt::format("{}, against {}", rate_text(sample.cost), rate_text(sample.usual));
    seen.values.insert(seen.values.end(),
                       {{"bytes_per_second", 1 / sample.cost}, {"usual_bytes_per_second", 1 / sample.usual}});
  } else {
    seen.text += fmt::format("{} at best, against {}", seconds_text(sample.cost), seconds_text(sample.usual));
    seen.values.insert(seen.values.end(),
                       {{"latency_ns", sample.cost * 1e9}, {"usual_latency_ns", sample.usual * 1e9}});
  }
  return seen;
}

std::set<const model::Mesh*> TrialSummary::meshes() const {
  std::set<const model::Mesh*> all;
  for (const Case& each : cases_) all.insert(each.visit->mesh);
  return all;
}

std::vector<model::Observation> TrialSummary::observations() const {
  constexpr std::size_t kMaxPairs = 5;
  const model::Mesh& mesh = *cases_.front().visit->mesh;
  const std::string_view failed = mesh.is_from_logs() ? "failed" : "failed or lost messages";
  std::string text = fmt::format("{} of {} {}", grouped(bad),
                                 counted(trials, mesh.is_modelled ? "modelled pair test" : "pair test"),
                                 kind == model::Kind::slow_link ? "ran slowly" : failed);
  if (alone > 0) text += fmt::format(", {} of the {} that ran alone", grouped(bad_alone), grouped(alone));
  std::vector<model::Observation> seen{
      {mesh.source,
       std::move(text),
       {{"tests", trials}, {"bad_tests", bad}, {"tests_alone", alone}, {"bad_tests_alone", bad_alone}}}};
  std::set<model::RankPair> shown;
  for (const Case& each : cases_) {
    if (shown.size() < kMaxPairs && shown.insert(std::minmax(each.visit->from, each.visit->to)).second)
      seen.push_back(observe(each));
  }
  return seen;
}

}  // namespace fabscope::rules
