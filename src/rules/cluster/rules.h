// The rules that take more than one host. Each adds to the examinations of the hosts that it finds at fault.
#pragma once

#include "rules/cluster/norm.h"
#include "rules/host/rules.h"

namespace fabscope::rules {

/// After the rules about the host alone, whose symptoms it completes. `placed` is from `Norm::place`.
void find_differences(HostExamination& exam, std::span<const Compared> placed);

// `exams` are those of the group's members, in their order.
void find_crossed_rails(const Norm& norm, std::span<HostExamination* const> exams);
void find_high_error_rates(const Norm& norm, std::span<HostExamination* const> exams);

/// Among all hosts, whatever their groups.
Symptoms find_duplicates(const Context& context);

}  // namespace fabscope::rules
