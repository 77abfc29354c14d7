// Reports for people.
#pragma once

#include "evidence/decoded_packet.h"
#include "evidence/finding.h"
#include "report/style.h"

namespace fabscope::report {

/// The first line is the whole verdict, which is all that a monitoring system shows.
std::string verdict_text(const evidence::Verdict& verdict, const Style& style);

std::string flows_text(const evidence::Capture& capture, const Style& style);

/// The lines that follow a packet's summary.
std::string fields_text(const evidence::DecodedPacket& packet, const Style& style);

}  // namespace fabscope::report
