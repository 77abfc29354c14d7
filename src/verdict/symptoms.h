// What the verdict takes from the rules.
#pragma once

#include "rules/context.h"
#include "rules/wording.h"

namespace fabscope::verdict {

using model::Certainty;
using model::Kind;
using model::Role;
using model::Severity;
using rules::AddressPair;
using rules::Context;
using rules::Fault;
using rules::FaultSet;
using rules::kMaxObservations;
using rules::listed;
using rules::Period;
using rules::Placing;
using rules::Symptom;
using rules::Symptoms;
using rules::Use;

}  // namespace fabscope::verdict
