// The part of gathering that concerns stores and time ranges.
#include "cli/check/gatherer.h"

namespace fabscope::cli {

void Gatherer::read_store(const std::string& path, model::Evidence& evidence) {
  Result<store::Reader> reader = store::Reader::open({path});
  Result<std::vector<store::HistoryWindow>> found =
      reader ? recall(*reader, question(path)) : fail(reader.error());
  for (std::string& problem : reader ? reader->problems() : std::vector<std::string>())
    evidence.problems.push_back({path, std::move(problem)});
  if (!found) return evidence.problems.push_back({path, found.error().message});
  stores_.emplace_back(evidence.histories.size(), std::move(*reader));
  for (store::HistoryWindow& window : *found) {
    window.history.has_given_baseline = !baselines_.empty();
    window.move_into(evidence);
    if (auto* fabric = std::get_if<model::Fabric>(&window.snapshot)) input_.add(std::move(*fabric));
    if (auto& baseline = window.baseline) store_baselines_.push_back(std::move(*baseline));
  }
}

/// A capture is analysed whole, so it counts if any of it is in the range.
void Gatherer::keep_to_range(model::Evidence& evidence) const {
  const auto is_outside = [&](Time first, Time last) {
    return last < range_.since.value_or(Time::min()) || first > range_.until.value_or(Time::max());
  };
  const auto leave_out = [&](const std::string& source) {
    evidence.problems.push_back({source, "is from outside the time range, and is left out", false});
    return true;
  };
  if (evidence.histories.empty() && evidence.captures.empty() && evidence.meshes.empty() &&
      evidence.problems.empty())
    evidence.problems.push_back(
        {files_.front(), "is of one moment; only a store that 'fabscope record' made has a time range"});
  std::erase_if(evidence.captures, [&](const model::Capture& capture) {
    return is_outside(capture.first_seen, capture.last_seen) && leave_out(capture.name());
  });
  std::erase_if(evidence.meshes, [&](model::Mesh& mesh) {
    std::erase_if(mesh.results, [&](const model::PairResult& result) {
      return is_outside(result.at, result.at + result.elapsed);
    });
    return mesh.results.empty() && leave_out(mesh.source);
  });
}

void Gatherer::add_timelines(model::Evidence& evidence, const model::Verdict& verdict) {
  constexpr std::size_t kMaxCables = 4;
  constexpr std::size_t kMaxPorts = 100;
  std::vector<model::PortId> ports;
  for (const model::Finding& finding : verdict.findings) {
    if (finding.severity == model::Severity::info || finding.cables.size() > kMaxCables) continue;
    for (const model::PortId& port : ports_blamed(finding)) {
      if (ports.size() < kMaxPorts && std::ranges::count(ports, port) == 0) ports.push_back(port);
    }
  }
  for (auto& [index, reader] : stores_) {
    model::History& history = evidence.histories[index];
    history.timelines = recall_timelines(reader, question(history.source), ports);
  }
}

}  // namespace fabscope::cli
