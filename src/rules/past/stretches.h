// A range is judged by its worst stretch, since an average hides what slowed a job for a part of its time.
#pragma once

#include <functional>

#include "model/stretch.h"
#include "rules/symptom.h"

namespace fabscope::rules {

using model::Stretch;

/// For each part, the shortest stretch of at least `length` that ends with it. The whole range if that is
/// shorter.
std::vector<Stretch> sliding_windows(const model::RangeProfile& profile, Duration length);

/// Without the parts at either end for which `is_bad` is false. All of it, if it is true for none.
Stretch trimmed_to(Stretch stretch, const std::function<bool(Stretch)>& is_bad);

/// Whether trouble for so long in all is too little to have hurt a job that ran for the whole range.
bool is_brief(Duration trouble, const model::History& history);

/// Whether sweeps are missing just before that one, so that what it shows may have begun at any time since.
bool follows_gap(const model::History& history, Time sweep);

/// It has a start only if the range shows a time before it, and an end only if it shows one after. It is
/// not confirmed if the stretch may lie outside the range.
void date_by_stretch(Symptom& symptom, const model::History& history, Stretch stretch);

/// "this is the worst of 3 stretches, which took 40 s of the 2.0 h"
model::Observation stretches_seen(const model::History& history, std::size_t count, Duration total);

}  // namespace fabscope::rules
