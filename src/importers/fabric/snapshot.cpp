// Our own snapshot of a fabric. Its reader is in `topology`, since a store holds snapshots too.
#include "topology/snapshot.h"

#include "importers/fabric/formats.h"

namespace fabscope::importers {
namespace {

bool claims_snapshot(std::string_view text) {
  return text.starts_with('{') && text.find("\"fabscope_snapshot\"") != std::string_view::npos;
}

Match sniff_snapshot(const Prefix& prefix) {
  return sniff_lines(prefix, claims_snapshot, [](std::string_view line) { return line.starts_with('{'); });
}

}  // namespace

const Importer kSnapshot{"a snapshot", Kind::topology, sniff_snapshot, fabric_text<topology::read_snapshot>};

}  // namespace fabscope::importers
