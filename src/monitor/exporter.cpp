#include "monitor/exporter.h"

#include "base/text_file.h"
#include "diagnose/diagnose.h"
#include "history/recall.h"

namespace fabscope::monitor {

Result<> Exporter::publish(const history::Scene* scene, const report::RecorderHealth& health) {
  if (scene != nullptr && std::chrono::steady_clock::now() >= next_judgement_) judge(health.interval);
  TextBuffer page;
  if (scene != nullptr) std::visit([&](const auto& seen) { report::append_metrics(page, seen); }, *scene);
  report::append_metrics(page, health);
  page << findings_.view();
  if (server_) server_->publish(std::string(page.view()));
  if (!textfile_) return {};
  const Result<> written =
      replace_file(*textfile_, [&](const File& file) { return file.write(as_bytes(page.view())); });
  return written ? written : fail("{}: {}", *textfile_, written.error().message);
}

/// Following every route of a large fabric takes seconds, so this gets a tenth of the time at most.
void Exporter::judge(Duration interval) {
  constexpr int kRestsForEachTurn = 9;
  const auto start = std::chrono::steady_clock::now();
  evidence::Evidence evidence;
  Result<history::Reader> reader = history::Reader::open(place_);
  Result<history::Recollection> found =
      reader ? history::recall(*reader, {place_.path, {}, interval}) : fail(reader.error());
  for (std::string& problem : reader ? reader->problems() : std::vector<std::string>())
    evidence.problems.push_back({place_.path, std::move(problem)});
  if (!found) {
    evidence.problems.push_back({place_.path, found.error().message});
  } else {
    if (auto* host = std::get_if<evidence::Host>(&found->scene)) evidence.hosts.push_back(std::move(*host));
    if (auto* fabric = std::get_if<evidence::Fabric>(&found->scene)) evidence.fabric = std::move(*fabric);
    evidence.baseline = std::move(found->baseline);
    evidence.histories.push_back(std::move(found->history));
  }
  policy_.now = std::chrono::system_clock::now();
  findings_.clear();
  report::append_metrics(findings_, diagnose::diagnose(evidence, policy_));
  const auto end = std::chrono::steady_clock::now();
  next_judgement_ = end + (kRestsForEachTurn * (end - start));
}

}  // namespace fabscope::monitor
