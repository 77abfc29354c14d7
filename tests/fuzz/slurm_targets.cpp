#include "fuzz/slurm_targets.h"

#include "collect/slurm/file_pattern.h"
#include "collect/slurm/sacct.h"
#include "collect/slurm/scontrol.h"
#include "fuzz/promise.h"

namespace fabscope::fuzz {
namespace {

using JobRecords = Result<std::vector<slurm::JobRecord>>;

void use_job_records(const JobRecords& records, const slurm::JobId& asked) {
  if (!records) return promise(!records.error().message.empty(), "an error has a message");
  for (const slurm::JobRecord& record : *records) {
    promise(record.is_of(asked), "a record is of the job that was asked about");
    promise(!record.end || record.start <= record.end, "a job does not end before it starts");
    for (const std::string& pattern : record.output.patterns) {
      const auto names = slurm::expand_file_pattern(pattern, record);
      if (!names) continue;
      for (const slurm::NamePattern& name : *names) {
        promise(name.text().find('/') == std::string::npos, "a name is one step of a path");
        promise(name.matches(name.text(), {"node1"}) || !name.is_literal(), "a plain name matches itself");
      }
    }
  }
}

std::string shown_job(std::string_view ids, std::string_view after_name, std::string_view name,
                      std::string_view comment) {
  return fmt::format(
      "{} JobName={}{}\n   UserId=ann(1)\n   JobState=FAILED Reason=None Dependency=(null)\n   Requeue=1 "
      "Restarts=0 "
      "BatchFlag=1 ExitCode=1:0\n   StartTime=100 EndTime=200\n   NodeList=node1\n   WorkDir=/w\n   "
      "Comment={}\n   "
      "StdErr=/w/err\n   StdIn=/dev/null\n   StdOut=/w/out\n   \n\n",
      ids, name, after_name, comment);
}

void is_real_or_refused(const JobRecords& records, std::size_t count) {
  if (!records) return;
  promise(records->size() == count, "a user's text adds no record, and hides none");
  for (const slurm::JobRecord& record : *records) {
    promise(record.state == "FAILED" && record.node_list == "node1" && record.end == time_from(200, 0) &&
                record.output.patterns == std::vector<std::string>{"/w/out", "/w/err"},
            "a user's text changes no other field");
  }
}

}  // namespace

void slurm_job(Bytes input) {
  const std::string_view text = as_text(input);
  const slurm::SacctFormat format("FailedNode StdErr StdOut", "|");
  for (const slurm::JobId& asked : {slurm::JobId{12}, slurm::JobId{12, 7}, slurm::JobId{12, {}, 1}}) {
    use_job_records(slurm::read_scontrol(text, asked), asked);
    use_job_records(format.read(text, asked), asked);
  }

  const std::string_view name = text.substr(0, text.find('\0'));
  const std::string_view comment = text.substr(std::min(name.size() + 1, text.size()));
  is_real_or_refused(slurm::read_scontrol(shown_job("JobId=12", "", name, comment), {12}), 1);
  constexpr std::string_view kSet = "\n   HetJobIdSet=12-13";
  const std::string components = shown_job("JobId=12 HetJobId=12 HetJobOffset=0", kSet, name, comment) +
                                 shown_job("JobId=13 HetJobId=12 HetJobOffset=1", kSet, comment, name);
  is_real_or_refused(slurm::read_scontrol(components, {12}), 2);
}

}  // namespace fabscope::fuzz
