// Reports for people.
#pragma once

#include "model/decoded_packet.h"
#include "model/finding.h"
#include "report/style.h"

namespace fabscope::report {

/// The first line is the whole verdict, which is all that a monitoring system shows.
std::string verdict_text(const model::Verdict& verdict, const Style& style);

std::string flows_text(const model::Capture& capture, const Style& style);

/// The lines that follow a packet's summary.
std::string fields_text(const model::DecodedPacket& packet, const Style& style);

}  // namespace fabscope::report
