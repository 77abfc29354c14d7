// `check --html`.
#pragma once

#include <span>

#include "base/result.h"
#include "input/member.h"
#include "model/finding.h"

namespace fabscope::cli {

/// `captures` are the files of the evidence's captures. A `path` of "-" is standard output.
Result<> write_page(const std::string& path, const model::Evidence& evidence, const model::Verdict& verdict,
                    const model::Thresholds& thresholds, std::span<const input::DeferredFile> captures);

/// Replaces the page at `path`, if there is one, by one that says why nothing was checked.
Result<> replace_page_by_failure(const std::string& path, std::string_view why);

}  // namespace fabscope::cli
