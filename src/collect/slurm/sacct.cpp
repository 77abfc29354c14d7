#include "collect/slurm/sacct.h"

#include <fmt/format.h>

#include <map>

#include "base/text/text.h"

namespace fabscope::slurm {
namespace {

/// By field. One that this sacct lacks reads as empty.
using SacctRow = std::map<std::string_view, std::string_view>;

Result<JobRecord> read_row(SacctRow row) {
  // The elements that still wait share a row: "1234_[3-9%2]".
  std::string id_text(trimmed(row["JobID"]));
  std::erase(id_text, '[');
  const Result<JobId> id = parse_job_id(id_text.substr(0, id_text.find_first_of("-,%]")));
  if (!id) return fail(id.error());
  JobRecord record{.id = *id,
                   .own_number = job_number(row["JobIDRaw"]).value_or(id->number),
                   .name = std::string(row["JobName"]),
                   .user = std::string(row["User"]),
                   .work_directory = std::string(row["WorkDir"])};
  // The names are also empty for a job that was recorded before Slurm kept them.
  if (row["StdOut"].empty()) {
    record.output = {JobOutput::Source::guess, {id->element ? "slurm-%A_%a.out" : "slurm-%j.out"}};
  } else {
    record.output = {JobOutput::Source::sacct, {std::string(row["StdOut"]), std::string(row["StdErr"])}};
  }
  const Result<> read = record.read(
      {row["State"], row["ExitCode"], row["Start"], row["End"], row["NodeList"], row["FailedNode"]});
  if (!read) return fail(read.error());
  return record;
}

}  // namespace

SacctFormat::SacctFormat(std::string_view known_fields, std::string delimiter)
    : fields_{"JobID", "JobIDRaw", "State", "ExitCode", "Start",
              "End",   "NodeList", "User",  "JobName",  "WorkDir"},
      delimiter_(std::move(delimiter)) {
  // The first came with Slurm 23.02, and the others with 24.05.
  for (const std::string_view field : {"FailedNode", "StdOut", "StdErr"}) {
    if (contains(known_fields, field)) fields_.push_back(field);
  }
}

std::vector<std::string> SacctFormat::arguments(const JobId& asked) const {
  return {"--jobs=" + asked.text(),
          "--allocations",
          "--duplicates",
          "--noheader",
          "--parsable",
          "--delimiter=" + delimiter_,
          fmt::format("--format={}", fmt::join(fields_, ","))};
}

Result<std::vector<JobRecord>> SacctFormat::read(std::string_view text, const JobId& asked) const {
  std::vector<JobRecord> records;
  // The last field of a row has its delimiter too, so a line break in it ends nothing.
  while (!trimmed(text).empty()) {
    SacctRow row;
    for (const std::string_view field : fields_) {
      const std::size_t end = text.find(delimiter_);
      if (end == std::string_view::npos) return fail("a row has no {}", field);
      row[field] = text.substr(0, end);
      text.remove_prefix(end + delimiter_.size());
    }
    Result<JobRecord> record = read_row(std::move(row));
    if (!record) return fail(record.error());
    if (record->is_of(asked)) records.push_back(std::move(*record));
  }
  return records;
}

}  // namespace fabscope::slurm
