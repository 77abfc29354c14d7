// The logs of jobs, kernels and subnet managers.
#include <fmt/format.h>

#include "base/os/interrupt.h"
#include "importers/imported.h"
#include "importers/logs/reader.h"
#include "importers/logs/stamps.h"
#include "importers/table.h"
#include "input/compression.h"

namespace fabscope::importers {
namespace {

/// "job.out" and "job.err", or PBS's "job.o1234" and "job.e1234".
bool is_named_as_output(std::string_view name) {
  name = input::without_compression_suffix(name);
  const std::string_view suffix = name.substr(name.find_last_of("./") + 1);
  return suffix.ends_with("out") || suffix.ends_with("err") ||
         (suffix.size() > 1 && suffix.find_first_of("oe") == 0 &&
          suffix.find_first_not_of("0123456789", 1) == std::string_view::npos);
}

/// A log may quote anything, so every other format comes first.
Match sniff_log(const Prefix& prefix) {
  constexpr std::size_t kEnoughForOthers = 1 << 20;
  if (!prefix.is_last && prefix.bytes.size() < kEnoughForOthers) return std::nullopt;
  const bool is_text = !prefix.lines.empty() && !is_binary(prefix.bytes);
  if (prefix.is_named && (is_text || prefix.bytes.empty()) && is_named_as_output(prefix.name))
    return kAsLastResort;
  if (!is_text) return std::nullopt;
  bool has_message = false;
  logs::Matcher matcher;
  logs::Scanner scanner([&](std::string_view line, std::uint64_t /*number*/) {
    const logs::Message* message = matcher.match(line).layout->message;
    has_message =
        has_message || (message != nullptr && (prefix.is_named || !message->has(logs::Message::kIsCommon)));
  });
  for (std::size_t at = 0; at < prefix.bytes.size() && !has_message; at += 4096)
    scanner.feed(prefix.bytes.substr(at, 4096));
  scanner.finish();
  // A job may print its own progress for hours before anything goes wrong.
  const bool may_have_more = prefix.is_named && prefix.is_last && prefix.bytes.size() > kEnoughForOthers;
  if (has_message || may_have_more || logs::form_of(prefix.bytes)) return kAsLastResort - 1;
  return std::nullopt;
}

void import_log(input::Member& member, Sink& sink) {
  const input::Origin& origin = member.origin;
  input::Stream& stream = member.stream;
  stream.fill(1);
  // It may be the log of a run of nccl-tests that never began.
  if (Addition seen = kNcclTests.see_unknown({.name = origin.name, .is_named = true}, stream.text()))
    sink.add(std::move(seen));
  logs::LogReader reader(origin.name);
  reader.read_while([&] {
    if (interrupted() || !stream.fill(1)) return false;
    reader.feed(stream.text());
    stream.consume(stream.text().size());
    return true;
  });
  model::Log log = reader.finish(sink.problems);
  const bool is_of_job =
      std::ranges::count(sink.request.job_outputs, origin.name) > 0 ||
      (log.last_line.line > 0 &&
       std::string_view(origin.name).substr(origin.name.rfind('/') + 1).starts_with("slurm-"));
  if (is_of_job) log.form = model::LogWriter::job;
  if (log.form == model::LogWriter::job && log.runs.empty()) log.runs.emplace_back();
  if (const auto failure = interrupted() ? Error{"reading was interrupted"} : stream.failure())
    sink.problems.push_back(
        {origin.name, fmt::format("after line {}: {}", log.last_line.line, failure->message)});
  sink.add([read = std::move(log)](Imported& imported) mutable {
    imported.evidence.logs.push_back(std::move(read));
  });
}

void complete_logs(Imported& imported) {
  logs::complete_times(imported.evidence.logs, std::chrono::system_clock::now());
}

}  // namespace

const Importer kLog{
    .name = "a log", .kind = Kind::log, .sniff = sniff_log, .read = import_log, .finish = complete_logs};

}  // namespace fabscope::importers
