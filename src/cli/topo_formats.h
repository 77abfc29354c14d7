// The formats of `topo` that are files for other programs, or for fabscope itself to read again.
#pragma once

#include <span>

#include "model/fabric.h"
#include "report/sink.h"

namespace fabscope::cli {

/// Comments that keep a reader from taking the file for whole: for `gaps`, and for what the fabric itself
/// knows to be missing.
void write_gap_comments(const model::Fabric& fabric, std::span<const std::string> gaps,
                        const report::Sink& sink);

/// A cabling plan that `--baseline` takes.
void write_plan_csv(const model::Fabric& fabric, const report::Sink& sink);

}  // namespace fabscope::cli
