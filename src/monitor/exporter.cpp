#include "monitor/exporter.h"

#include "base/text_file.h"
#include "store/recall/recall.h"
#include "verdict/diagnose.h"

namespace fabscope::monitor {
namespace {

/// Metrics under node_exporter's names may come before our own.
bool holds_our_metrics(File file) {
  Lines lines(std::move(file));
  std::optional<std::string_view> line = lines.next();
  if (!line || !line->starts_with("# HELP ")) return false;
  while (line && !line->starts_with("# HELP fabscope_")) line = lines.next();
  return line.has_value();
}

constexpr OutputKind kMetricsOutput{"a file of fabscope's metrics", holds_our_metrics};

}  // namespace

Result<Output> Exporter::open_textfile(const std::string& path) const {
  // The store's own files can be empty, and then their kind does not show.
  return Output::open(path, kMetricsOutput,
                      std::array{place_.path, place_.path + "-wal", place_.path + "-shm"});
}

Result<> Exporter::check_textfile() const {
  if (!textfile_) return {};
  const Result<Output> output = open_textfile(*textfile_);
  return output ? Result<>() : fail(output.error());
}

Result<> Exporter::publish(const store::InventorySnapshot* snapshot, bool was_stored,
                           const report::RecorderHealth& health) {
  if (std::exchange(was_current_, was_stored) != was_stored ||
      std::chrono::steady_clock::now() >= next_judgement_)
    judge(health.interval, was_stored);
  return give_out(snapshot, health);
}

Result<> Exporter::publish_failure(const report::RecorderHealth& health) {
  findings_.clear();
  report::append_metrics(findings_, model::Verdict{.status = model::Status::unknown});
  return give_out(nullptr, health);
}

Result<> Exporter::give_out(const store::InventorySnapshot* snapshot, const report::RecorderHealth& health) {
  TextBuffer page;
  // First, so that the next sweep need not read far to know the textfile for ours.
  report::append_metrics(page, health);
  if (const auto* fabric = std::get_if<model::Fabric>(snapshot)) report::append_metrics(page, *fabric);
  if (const auto* hosts = std::get_if<store::Hosts>(snapshot))
    report::append_metrics(page, hosts->read, hosts->unreadable);
  page << findings_.view();
  if (server_) server_->publish(std::string(page.view()));
  if (!textfile_) return {};
  Result<Output> output = open_textfile(*textfile_);
  const Result<> written = output ? output->write(as_bytes(page.view())) : fail(output.error());
  return written ? output->publish() : written;
}

/// Following every route of a large fabric takes seconds, so this gets a tenth of the time at most.
void Exporter::judge(Duration interval, bool is_current) {
  constexpr int kRestsForEachTurn = 9;
  const auto start = std::chrono::steady_clock::now();
  model::Evidence evidence;
  if (!is_current) evidence.problems.push_back({place_.path, "lacks the last sweep"});
  Result<store::Reader> reader = store::Reader::open(place_);
  Result<std::vector<store::HistoryWindow>> found =
      reader ? store::recall(*reader, {place_.path, {}, interval}) : fail(reader.error());
  for (std::string& problem : reader ? reader->problems() : std::vector<std::string>())
    evidence.problems.push_back({place_.path, std::move(problem)});
  if (!found) evidence.problems.push_back({place_.path, found.error().message});
  for (store::HistoryWindow& window : found ? std::span(*found) : std::span<store::HistoryWindow>()) {
    window.history.has_given_baseline = expected_.baseline.has_value();
    window.move_into(evidence);
    auto* fabric = std::get_if<model::Fabric>(&window.snapshot);
    if (fabric == nullptr) continue;
    evidence.baseline = expected_.baseline
                            ? topology::join_baseline(*expected_.baseline, *fabric, evidence.problems)
                            : std::move(window.baseline);
    evidence.set_fabric(std::move(*fabric));
  }
  const Result<> refreshed = expected_.refresh ? expected_.refresh(expected_.policy) : Result<>();
  expected_.policy.now = std::chrono::system_clock::now();
  model::Verdict verdict = verdict::diagnose(evidence, expected_.policy);
  findings_.clear();
  report::append_metrics(findings_, verdict);
  remarks_ = std::move(verdict.policy_remarks);
  if (!refreshed)
    remarks_.push_back(refreshed.error().message + "; the hosts that it last named still count");
  const auto end = std::chrono::steady_clock::now();
  next_judgement_ = end + (kRestsForEachTurn * (end - start));
}

}  // namespace fabscope::monitor
