// Reports for programs. schemas/ describes each.
#pragma once

#include <functional>

#include "evidence/decoded_packet.h"
#include "evidence/finding.h"

namespace fabscope::report {

/// Takes a document piece by piece, so that one with many flows is never whole in memory.
using Sink = std::function<void(std::string_view)>;

void write_verdict_json(const evidence::Verdict& verdict, const Sink& sink);
void write_flows_json(const evidence::Evidence& evidence, const Sink& sink);

/// One line, without its end.
std::string packet_json(const evidence::DecodedPacket& packet);

}  // namespace fabscope::report
