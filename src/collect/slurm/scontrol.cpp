#include "collect/slurm/scontrol.h"

#include <array>

#include "base/text/text.h"

namespace fabscope::slurm {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;
constexpr std::string_view kLineStart = "\n   ";
constexpr std::string_view kNameKey = " JobName=";

/// In a line of "Key=value" words that no user writes. Empty if it has no such key.
std::string_view word_value(std::string_view line, std::string_view key) {
  const std::string start = fmt::format(" {}=", key);
  std::size_t value = start.size() - 1;
  if (!line.starts_with(std::string_view(start).substr(1))) {
    const std::size_t found = line.find(start);
    if (found == kNowhere) return {};
    value = found + start.size();
  }
  return line.substr(value, line.find_first_of(" \n", value) - value);
}

/// The text from each line that begins with `key` onward.
std::vector<std::string_view> lines_with(std::string_view text, std::string_view key) {
  const std::string start = fmt::format("{}{}=", kLineStart, key);
  std::vector<std::string_view> found;
  for (std::size_t at = text.find(start); at != kNowhere; at = text.find(start, at + 1))
    found.push_back(text.substr(at + kLineStart.size()));
  return found;
}

std::string_view first_line_of(std::string_view text) { return text.substr(0, text.find(kLineStart)); }

std::string_view after_first_line(std::string_view text) {
  return text.substr(std::min(first_line_of(text).size() + kLineStart.size(), text.size()));
}

/// Of a line that holds one value, which may have spaces and line breaks.
std::string whole_value(std::string_view text) {
  const std::string_view line = first_line_of(text);
  return std::string(line.substr(line.find('=') + 1));
}

Error imitated(std::string_view key) {
  return {fmt::format("the job's name, comment or paths imitate its line {}=", key)};
}

/// The real line is always there, so one that is alone is the real one.
Result<std::string_view> only_one(const std::vector<std::string_view>& lines, std::string_view key) {
  if (lines.empty()) return fail("it has no line {}=", key);
  if (lines.size() > 1) return fail(imitated(key));
  return lines.front();
}

/// What comes before the name on the first line, where no user's text can be.
Result<JobRecord> read_job_ids(std::string_view text) {
  const std::string_view ids = text.substr(0, text.find(kNameKey));
  const std::optional<std::uint32_t> own_number = job_number(word_value(ids, "JobId"));
  if (!own_number || !ids.starts_with("JobId=") || ids.size() == text.size())
    return fail("it does not begin with a job's ID and name");
  JobRecord record{.id = {*own_number}, .own_number = *own_number};
  if (const std::optional<std::uint32_t> array = job_number(word_value(ids, "ArrayJobId"))) {
    // The elements that still wait share a record: "3-9%2".
    const std::string_view elements = word_value(ids, "ArrayTaskId");
    record.id = {*array, job_number(elements.substr(0, elements.find_first_of("-,%"))).value_or(0)};
  } else if (const std::optional<std::uint32_t> leader = job_number(word_value(ids, "HetJobId"))) {
    record.id = {.number = *leader, .component = job_number(word_value(ids, "HetJobOffset"))};
  }
  return record;
}

/// Only a job with a script has these lines. They are always together, in this order.
Result<> read_output(std::string_view text, JobRecord& record) {
  std::vector<std::string_view> starts = lines_with(text, "StdErr");
  // `%x` puts the name's lines into the paths, and so parts the real lines.
  if (!starts.empty() && record.name.find(kLineStart) != kNowhere &&
      starts.front().find(record.name) != kNowhere)
    return fail(imitated("StdOut"));
  std::erase_if(starts, [](std::string_view start) {
    const std::string_view second = after_first_line(start);
    return !second.starts_with("StdIn=") || !after_first_line(second).starts_with("StdOut=");
  });
  const Result<std::string_view> error = only_one(starts, "StdErr");
  if (!error) return fail(error.error());
  record.output.patterns = {whole_value(after_first_line(after_first_line(*error))), whole_value(*error)};
  // The paths are absolute, so they can do without it.
  if (const auto directories = lines_with(text, "WorkDir"); directories.size() == 1)
    record.work_directory = whole_value(directories.front());
  return {};
}

/// `text` begins after the name.
Result<> read_run(std::string_view text, JobRecord& record) {
  std::string words;
  for (const std::string_view key : {"JobState", "Requeue", "StartTime", "NodeList"}) {
    const Result<std::string_view> line = only_one(lines_with(text, key), key);
    if (!line) return fail(line.error());
    const std::string_view whole = first_line_of(*line);
    words += fmt::format(" {}", whole.substr(0, whole.find(" Dependency=")));
  }
  record.was_requeued = job_number(word_value(words, "Restarts")).value_or(0) > 0;
  const auto value = [&](std::string_view key) { return word_value(words, key); };
  const Result<> read = record.read({value("JobState"), value("ExitCode"), value("StartTime"),
                                     value("EndTime"), value("NodeList"), value("FailedNode")});
  return read && value("BatchFlag") != "0" ? read_output(text, record) : read;
}

Result<JobRecord> read_record(std::string_view text) {
  Result<JobRecord> record = read_job_ids(text);
  if (!record) return record;
  text = text.substr(0, text.find_last_not_of('\n') + 1);
  const std::string_view key = record->id.component ? "HetJobIdSet" : "UserId";
  const Result<std::string_view> rest = only_one(lines_with(text, key), key);
  if (!rest) return fail(rest.error());
  const std::string_view head = text.substr(0, text.size() - rest->size() - kLineStart.size());
  if (head.find(kNameKey) == kNowhere) return fail("it has no name");
  record->name = head.substr(head.find(kNameKey) + kNameKey.size());
  // "UserId=ann(1000)"
  const std::string_view user = word_value(*rest, "UserId");
  record->user = user.substr(0, user.find('('));
  record->output.source = JobOutput::Source::scontrol;
  const Result<> read = read_run(*rest, *record);
  return read ? record : fail(read.error());
}

/// Of "1234-1236,1240".
std::uint64_t count_of_ids(std::string_view set) {
  std::uint64_t count = 0;
  for (const std::string& range : split_at_commas(std::array{std::string(set)})) {
    const std::uint64_t first = job_number(range.substr(0, range.find('-'))).value_or(0);
    count += job_number(range.substr(range.find('-') + 1)).value_or(0) - first + 1;
  }
  return count;
}

/// Each component lists them all, so a record that a user's text adds is one too many.
Result<std::vector<std::string_view>> split_components(std::string_view text) {
  constexpr std::string_view kRecordStart = "\n\nJobId=";
  std::vector<std::string_view> records;
  std::size_t start = 0;
  for (std::size_t end = text.find(kRecordStart); end != kNowhere; end = text.find(kRecordStart, start)) {
    records.push_back(text.substr(start, end - start));
    start = end + 2;
  }
  records.push_back(text.substr(start));
  for (const std::string_view set : lines_with(text, "HetJobIdSet")) {
    if (count_of_ids(word_value(set, "HetJobIdSet")) != records.size())
      return fail("it does not have one record for each of the job's components");
  }
  return records;
}

}  // namespace

Result<std::vector<JobRecord>> read_scontrol(std::string_view text, const JobId& asked) {
  const Result<JobRecord> first = read_job_ids(text);
  if (!first) return fail(first.error());
  if (first->is_in_array(asked)) return std::vector{*first};
  const bool has_components = first->id.component && asked == JobId{first->id.number};
  const Result<std::vector<std::string_view>> parts =
      has_components ? split_components(text) : std::vector{text};
  if (!parts) return fail(parts.error());
  std::vector<JobRecord> records;
  for (const std::string_view part : *parts) {
    Result<JobRecord> record = read_record(part);
    if (!record) return fail(record.error());
    if (record->is_of(asked)) records.push_back(std::move(*record));
  }
  return records;
}

}  // namespace fabscope::slurm
