#include "importers/logs/reader.h"

#include <fmt/format.h>

#include "base/os/pipeline.h"
#include "base/text/units.h"
#include "importers/imported.h"
#include "importers/logs/stamps.h"
#include "input/lines.h"

namespace fabscope::importers::logs {
namespace {

constexpr std::size_t kLinesAtEnds = 8;

std::vector<std::string> some_lines(std::string_view text) {
  std::vector<std::string> lines;
  Lines reader(text);
  while (const auto line = reader.next()) {
    if (!line->empty()) lines.emplace_back(*line);
  }
  return lines;
}

/// Of the first line that has a time.
model::LogMoment first_moment(std::span<const std::string> lines, std::uint64_t number) {
  for (const std::string& line : lines.first(std::min(lines.size(), kLinesAtEnds))) {
    const LineLayout layout = Matcher::layout_of_prefixes(line);
    // A date further on in a line may be that of anything.
    constexpr std::size_t kLatestClock = 40;
    if (layout.fields[static_cast<std::size_t>(Field::clock)].start > kLatestClock) continue;
    const model::LogMoment moment = moment_of({line, &layout}, number);
    if (moment.at || moment.uptime) return moment;
  }
  return {number};
}

/// Where two lines run into each other, a host's name loses its first letters or gains some. The process's id
/// shows whose line it was.
void mend_host_names(model::LogRun& run) {
  std::map<std::uint32_t, std::vector<const model::LogProcess*>> by_pid;
  for (const model::LogProcess& process : run.processes) by_pid[process.pid].push_back(&process);
  std::map<std::string, std::uint64_t> lines;
  for (const model::LogProcess& process : run.processes) lines[process.host] += process.lines;
  std::map<std::string, std::string> mended;
  for (auto& [pid, processes] : by_pid) {
    // In containers, every host may have the same ids.
    constexpr std::size_t kMaxCompared = 16;
    std::ranges::stable_sort(processes, std::greater(), &model::LogProcess::lines);
    for (const model::LogProcess* rare : processes) {
      for (const model::LogProcess* usual :
           std::span(processes).first(std::min(processes.size(), kMaxCompared))) {
        if (3 * lines[rare->host] <= lines[usual->host] &&
            (rare->host.ends_with(usual->host) || usual->host.ends_with(rare->host)))
          mended.emplace(rare->host, usual->host);
      }
    }
  }
  if (mended.empty()) return;
  for (model::LogEntry& entry : run.entries) {
    if (const auto name = mended.find(entry.host); name != mended.end()) entry.host = name->second;
  }
  for (model::LogProcess& process : run.processes) {
    if (const auto name = mended.find(process.host); name != mended.end()) process.host = name->second;
  }
}

}  // namespace

void LogReader::take(std::string_view line, std::uint64_t number) {
  if (batch_ == nullptr) return match(line, number);
  batch_->text += line;
  batch_->lines.emplace_back(batch_->text.size(), number);
}

void LogReader::match(std::string_view line, std::uint64_t number) {
  if (const MatchedLine matched = matcher_.match(line); matched.layout->message != nullptr)
    collector_.add(matched, number);
}

void LogReader::read_while(const std::function<bool()>& step) {
  constexpr std::size_t kLinesInBatch = 2048;
  const auto fill = [&](Batch& batch) {
    batch.text.clear();
    batch.lines.clear();
    batch_ = &batch;
    bool has_more = true;
    while (has_more && batch.lines.size() < kLinesInBatch) has_more = step();
    batch_ = nullptr;
    return has_more;
  };
  run_pipeline<Batch>(fill, [&](const Batch& batch) {
    for (std::size_t start = 0; const auto& [end, number] : batch.lines) {
      match(std::string_view(batch.text).substr(start, end - start), number);
      start = end;
    }
  });
}

Lines LogReader::tap(input::Stream stream) {
  return input::lines_of(std::move(stream), [this](std::string_view bytes) { feed(bytes); });
}

void LogReader::add_if_any(Sink& sink) {
  model::Log log = finish(sink.problems);
  if (!collector_.is_certain || !sink.request.wants(Kind::log)) return;
  sink.add([read = std::move(log)](Imported& imported) mutable {
    imported.evidence.logs.push_back(std::move(read));
  });
}

model::Log LogReader::finish(std::vector<model::Problem>& problems) {
  scanner_.finish();
  model::Log log = collector_.finish(scanner_.lines());
  log.source = source_;
  log.form = form_of(scanner_.head());
  log.first_line = first_moment(some_lines(scanner_.head().substr(0, 2048)), 1);
  std::vector<std::string> last = some_lines(scanner_.tail());
  std::ranges::reverse(last);
  log.last_line = first_moment(last, scanner_.lines());
  std::ranges::for_each(log.runs, mend_host_names);
  if (collector_.lines_lost > 0)
    problems.push_back(
        {source_, fmt::format("line {}: the limit of {} different messages of one kind is reached; {} "
                              "passed over",
                              collector_.first_lost, grouped(Collector::kMaxEntries),
                              counted(collector_.lines_lost, "line"))});
  if (collector_.has_too_many_runs)
    problems.push_back(
        {source_,
         fmt::format("has more than {} runs, so the later ones are judged as one", Collector::kMaxRuns),
         false});
  return log;
}

std::optional<model::LogWriter> form_of(std::string_view start) {
  constexpr std::size_t kExaminedBytes = 2048;
  std::vector<std::string> lines = some_lines(start.substr(0, kExaminedBytes));
  lines.resize(std::min(lines.size(), kLinesAtEnds));
  std::map<model::LogWriter, std::size_t> counts;
  for (const std::string& line : lines) {
    const auto writer = Matcher::layout_of_prefixes(line).writer;
    if (writer && 2 * ++counts[*writer] >= lines.size()) return writer;
  }
  return mentions_job(start) ? std::optional(model::LogWriter::job) : std::nullopt;
}

}  // namespace fabscope::importers::logs
