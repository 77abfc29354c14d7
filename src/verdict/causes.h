// Which faults show as which.
#pragma once

#include "verdict/symptoms.h"

namespace fabscope::verdict {

/// Whether `cause`, at the right place and time, would show as `effect`.
bool can_explain(const Symptom& cause, const Symptom& effect);
/// By their types alone.
bool can_cause(const Symptom& cause, Fault effect);

/// Whether it would show so in the counters of another host too.
bool is_felt_far_away(const Symptom& cause, const Symptom& effect);

bool may_have_cause(const Symptom& effect);

/// Whether it shows a queue in front of one host, although its source does not say where packets wait.
bool is_queue_at_host(const Symptom& symptom);

bool is_slow_in_mesh(const Symptom& symptom);

/// Whether it is a fault of a cable, or of the ports at its ends.
bool is_of_link(const Symptom& symptom);

/// The order in which the correlator takes symptoms: only an earlier one explains a later. Causes come before
/// their effects; of two views of one fault, the more direct comes first, and gives the finding its id.
bool comes_before(const Symptom& one, const Symptom& other);

}  // namespace fabscope::verdict
