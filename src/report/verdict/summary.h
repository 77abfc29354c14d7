// The words with which every report of a verdict opens.
#pragma once

#include "model/finding.h"

namespace fabscope::report {

/// "2 warnings, 1 note". With neither a warning nor worse, it starts with `calm`.
std::string tally(const std::vector<model::Finding>& findings, std::string_view calm);

struct Amount {
  std::uint64_t count = 0;
  std::string_view noun;  ///< singular or plural, to suit
};

/// The main things that were examined.
std::vector<Amount> scope_of(const model::Coverage& coverage);

/// "for a job on 4 hosts, with 1 finding elsewhere". Empty unless a job was asked about.
std::string job_scope_of(const model::Coverage& coverage);

/// "since A", "from A until B", "already there at A", or empty if the finding has no date.
std::string period_text(const model::Finding& finding, std::string (*time_text)(Time) = readable);

/// What follows "nothing wrong". A log may show much else that is.
std::string_view calm_subject_of(const model::Coverage& coverage);

/// The first few, with those that went wrong first.
std::vector<const model::JobVerdict*> jobs_to_show(const model::Verdict& verdict);

/// "Job 1234 failed, and it was the network. The link of gpu7 mlx5_0 went down"
std::string job_text(const model::JobVerdict& job, const model::Verdict& verdict);

}  // namespace fabscope::report
