// What the rules about a host could not examine.
#pragma once

#include "rules/host/rules.h"

namespace fabscope::rules {

/// If so, it has said why.
bool has_nothing_to_judge(const HostExamination& exam);

/// Once the examination has its ports.
void note_what_is_unchecked(const HostExamination& exam);

/// Of the job's hosts, those that other sources know. One of which nothing at all is known is a doubt, which
/// the job's footprint reports.
void note_hosts_without_snapshot(const Context& context);

}  // namespace fabscope::rules
