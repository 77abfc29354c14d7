// What the importers of the text formats that describe a fabric share.
#pragma once

#include <set>

#include "importers/table.h"
#include "topology/contents.h"
#include "topology/reading.h"

namespace fabscope::importers {

using topology::Builder;
using topology::Contents;
using topology::is_prompt_or_fence;
using topology::Reading;
using topology::Scanner;

using ReadFabricText = void (*)(Reading& reading, Contents& contents);

void import_fabric_text(ReadFabricText read, input::Member& member, Sink& sink);

/// As an importer's `read`.
template <ReadFabricText Read>
void fabric_text(input::Member& member, Sink& sink) {
  import_fabric_text(Read, member, sink);
}

void append(Contents& whole, Contents part);

/// The format other than `own` that `line` alone shows, or null.
const Importer* other_format_of(std::string_view line, const Importer& own);

/// For the lines that a reader has no use for. Most are banners, prompts and a tool's complaints, but files
/// also get joined, and then the first line of each other kind is named.
class StrayLines {
 public:
  StrayLines(Reading& reading, const Importer& own) : reading_(reading), own_(own) {}

  /// `line` is the one that the reading last gave.
  void add(std::string_view line);

 private:
  Reading& reading_;
  const Importer& own_;
  std::set<const Importer*> named_;
};

/// What ibnetdiscover prints before its result: its progress and its warnings.
bool is_discovery_message(std::string_view line);

/// The "18/1" of "1/18/1": ibdiagnet puts the number of the switch's chip before that of the cage. Nothing
/// for an adapter's place on the PCI bus, or for a plain number.
std::string_view cage_label(std::string_view label);

/// "NDR" from "100", the Gb/s of one lane. Any other text as it is.
std::string_view speed_of_lane(std::string_view gigabits);

/// From "ACT", "ARM", "INI" or "DOWN".
model::PortState state_in_dump(std::string_view name);

void read_name_map(Reading& reading, Contents& contents);

/// What the first line that is nearly a plan's header lacks, as the end of a message.
std::string hint_at_plan_header(std::span<const std::string> lines);

}  // namespace fabscope::importers
