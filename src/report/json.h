// Reports for programs. schemas/ describes each.
#pragma once

#include "evidence/decoded_packet.h"
#include "evidence/finding.h"
#include "report/sink.h"

namespace fabscope::report {

void write_verdict_json(const evidence::Verdict& verdict, const Sink& sink);
void write_flows_json(const evidence::Evidence& evidence, const Sink& sink);

/// One line, without its end.
std::string packet_json(const evidence::DecodedPacket& packet);

}  // namespace fabscope::report
