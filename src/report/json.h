// Reports for programs. schemas/ describes each.
#pragma once

#include "model/decoded_packet.h"
#include "model/finding.h"
#include "report/sink.h"

namespace fabscope::report {

void write_verdict_json(const model::Verdict& verdict, const Sink& sink);
void write_flows_json(const model::Evidence& evidence, const Sink& sink);

/// One line, without its end.
std::string packet_json(const model::DecodedPacket& packet);

}  // namespace fabscope::report
