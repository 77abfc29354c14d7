// Our own snapshot of a fabric. Its reader is in `topology`, since a store holds snapshots too.
#include "topology/snapshot.h"

#include "importers/fabric/formats.h"

namespace fabscope::topology {
namespace {

bool claims_snapshot(std::string_view text) {
  return text.starts_with('{') && text.find("\"fabscope_snapshot\"") != std::string_view::npos;
}

}  // namespace

const Format kSnapshot{"a snapshot", claims_snapshot, read_snapshot};

}  // namespace fabscope::topology
