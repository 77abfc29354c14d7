// A store as evidence for `check`.
#pragma once

#include <variant>

#include "model/evidence.h"
#include "store/read/reader.h"

namespace fabscope::store {

struct Question {
  std::string source;
  /// With `since`, the deltas are those of the whole range.
  Range range;
  /// Otherwise a fabric's are those of the last sweeps that cover this.
  Duration interval{};
  /// A cable that was lost long ago may have been removed on purpose, but a job that lacks it is still
  /// slowed.
  bool is_about_job = false;
};

/// The past of the fabric, or of one host.
struct HistoryWindow {
  /// Moves the history and the events there, and a host too. A fabric is left for the caller to place, and
  /// knows its history.
  void move_into(model::Evidence& evidence);

  /// As at the last sweep of the range, with its counters and those to compare them with.
  std::variant<model::Fabric, model::Host> snapshot;
  model::History history;
  std::vector<model::Event> events;
  /// The fabric with the cables that it has lately lost, and the rates that they lately had. Nothing if it
  /// has lost none.
  std::optional<model::Fabric> baseline;
};

/// One window for the fabric, or one for each host as if it had a store to itself; never none. In a store of
/// several hosts each has a source of its own, "hosts.db (gpu7)", and those that could not be read are among
/// the reader's problems. A host that had left by the time asked about has no window.
Result<std::vector<HistoryWindow>> recall(Reader& reader, const Question& question);

/// For each of those ports: its traffic and waiting, and each counter of errors that increased.
std::vector<model::Timeline> recall_timelines(Reader& reader, const Question& question,
                                              std::span<const model::PortId> ports);

}  // namespace fabscope::store
