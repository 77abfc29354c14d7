#include "collect/slurm/job.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <fstream>

#include "collect/slurm/file_pattern.h"
#include "collect/slurm/sacct.h"
#include "fuzz/slurm_targets.h"
#include "support/scratch_file.h"

namespace fabscope::test {
namespace {

/// Strings of the pieces that Slurm's formats give a meaning to.
std::string any_job_text() {
  const auto piece = rc::gen::element<std::string>(
      "\n", "\n   ", "\n\n", " ", "|", "%", "%N", "%j", "x", std::string(1, '\0'),
      "\n\nJobId=12 JobName=", "\n   UserId=", "\n   HetJobIdSet=12-14", "\n   NodeList=other",
      "\n   StdOut=/other", "\n   WorkDir=/other", " BatchFlag=0",
      "\n   StdErr=/other\n   StdIn=\n   StdOut=/other", "\n   JobState=COMPLETED",
      "\n   StartTime=1 EndTime=2");
  std::string text;
  for (const std::string& each : *rc::gen::resize(8, rc::gen::container<std::vector<std::string>>(piece)))
    text += each;
  return text;
}

TEST(SlurmJob, NoNameOrCommentChangesWhatScontrolSays) {
  EXPECT_TRUE(rc::check([] {
    const std::string text = any_job_text();
    fuzz::slurm_job(as_bytes(text));
  }));
}

TEST(SlurmJob, SacctGivesBackAnyNameAndDirectory) {
  EXPECT_TRUE(rc::check([] {
    const std::string name = any_job_text();
    const std::string directory = any_job_text();
    const std::string row =
        fmt::format("12@12@CANCELLED by 5@0:15@100@200@node1@ann@{}@{}@\n", name, directory);
    const std::vector<slurm::JobRecord> records = slurm::SacctFormat("", "@").read(row + row, {12}).value();
    RC_ASSERT(records.size() == 2U);
    RC_ASSERT(records.back().name == name);
    RC_ASSERT(records.back().work_directory == directory);
    RC_ASSERT(records.back().state == "CANCELLED");
  }));
}

bool is_output_of_job_12(std::string_view pattern, std::string_view file) {
  const slurm::JobRecord job{.id = {12}, .own_number = 12, .name = "%t", .work_directory = "/w"};
  return slurm::expand_file_pattern(pattern, job).value().back().matches(file, {"node1"});
}

TEST(SlurmJob, OnlyWhatVariesIsLeftOpen) {
  EXPECT_TRUE(is_output_of_job_12("%J.out", "12.out"));
  EXPECT_TRUE(is_output_of_job_12("%J.out", "12.batch.out"));
  EXPECT_FALSE(is_output_of_job_12("%J.out", "123.out"));
  EXPECT_TRUE(is_output_of_job_12("%N.out", "Node1.out"));
  EXPECT_FALSE(is_output_of_job_12("%N.out", "notes.out"));
  EXPECT_TRUE(is_output_of_job_12("%N-%j.out", "rack-2-12.out"));
  EXPECT_TRUE(is_output_of_job_12("%x", "%t"));
  EXPECT_FALSE(is_output_of_job_12("%x", "0"));
  EXPECT_TRUE(is_output_of_job_12("%99j-%a-%q%", "0000000012-4294967294-%q%"));
  EXPECT_TRUE(is_output_of_job_12("a\\b%j", "ab%j"));
}

/// What is made of job 12, if scontrol gives that answer.
model::ScheduledJob scheduled_from(const std::string& answer) {
  const ScratchFile scratch;
  const std::filesystem::path script = std::filesystem::path(scratch.path()).replace_filename("scontrol");
  std::ofstream(script) << "#!/bin/sh\nprintf %s '" << answer << "'\n";
  std::filesystem::permissions(script, std::filesystem::perms::owner_all);
  // NOLINTBEGIN(concurrency-mt-unsafe): the tests run on one thread
  const char* usual = std::getenv("PATH");
  const std::string path = usual == nullptr ? "" : usual;
  setenv("PATH", script.parent_path().c_str(), 1);
  const Result<slurm::Job> job = slurm::look_up_job({12}, 60s, {});
  setenv("PATH", path.c_str(), 1);
  // NOLINTEND(concurrency-mt-unsafe)
  return job.value().scheduled;
}

std::string job_lines(std::string_view state, std::string_view exit_code, int end) {
  return fmt::format(
      "\n   UserId=ann(1)\n   JobState={} Dependency=(null)\n   Requeue=1 BatchFlag=0 ExitCode={}\n   "
      "StartTime=100 "
      "EndTime={}\n   NodeList=node1\n\n",
      state, exit_code, end);
}

TEST(SlurmJob, TheEndIsEvidence) {
  const std::string head = "JobId=12 JobName=train";
  const model::ScheduledJob failed = scheduled_from(head + job_lines("FAILED", "3:0", 200));
  EXPECT_EQ(std::tie(failed.id, failed.state, failed.exit_code, failed.failed_node),
            std::tuple("12", "FAILED", 3, ""));
  EXPECT_EQ(std::tie(failed.start, failed.end), std::tuple(time_from(100, 0), time_from(200, 0)));
  EXPECT_EQ(scheduled_from(head + job_lines("TIMEOUT", "0:15", 200)).exit_code, 143);
  const model::ScheduledJob running = scheduled_from(head + job_lines("RUNNING", "0:0", 200));
  EXPECT_FALSE(running.end || running.exit_code);
}

TEST(SlurmJob, AComponentThatLostANodeSpeaksForTheJob) {
  const model::ScheduledJob job =
      scheduled_from("JobId=12 HetJobId=12 HetJobOffset=0 JobName=a\n   HetJobIdSet=12-13" +
                     job_lines("CANCELLED", "0:15", 300) +
                     "JobId=13 HetJobId=12 HetJobOffset=1 JobName=a\n   HetJobIdSet=12-13" +
                     job_lines("NODE_FAIL Reason=NodeDown FailedNode=node1", "1:0", 200));
  EXPECT_EQ(std::tie(job.id, job.state, job.failed_node, job.end),
            std::tuple("12", "NODE_FAIL", "node1", time_from(300, 0)));
}

}  // namespace
}  // namespace fabscope::test
