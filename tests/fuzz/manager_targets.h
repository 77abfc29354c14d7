// The parsers of what subnet and performance administrators send, and of how users point at them.
#pragma once

#include "base/bytes.h"

namespace fabscope::fuzz {

/// One byte that sets the size of each piece, and a stream from a Fabric Executive.
void executive_stream(Bytes input);
/// One byte that picks a type of record, and a reply: checked, decoded and shown in every way.
void administrator_reply(Bytes input);
/// What a PA says to each request of a walk, as a status, a length and records.
void image_walk(Bytes input);
/// In the same form, what an SA says to each request for the topology, the routes and the cables.
void omni_path_subnet(Bytes input);
/// An address, a time, a number, a GID or a file of TLS settings.
void manager_settings(Bytes input);

}  // namespace fabscope::fuzz
