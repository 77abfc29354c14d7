// The parsers of what describes a fabric or a host.
#pragma once

#include "base/bytes.h"
#include "model/evidence.h"

namespace fabscope::fuzz {

/// Holds a verdict on it, and each way of showing that and its fabric, to their promises.
void judge_and_show(const model::Evidence& evidence);

/// Text files of any format, split at each form feed. Those after a vertical tab are the baseline.
void fabric_files(Bytes input);
/// The files of one directory, split at each form feed.
void ibdiagnet_files(Bytes input);
/// As `--node-name-map` reads it, whatever it looks like.
void name_map(Bytes input);
/// As thresholds, as acknowledgements, as a host's state, as a sysfs attribute, and as an option's value.
void small_texts(Bytes input);
/// Three bytes for each reply of a small subnet, which damage it.
void subnet_replies(Bytes input);

}  // namespace fabscope::fuzz
