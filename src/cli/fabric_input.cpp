#include "cli/fabric_input.h"

#include "base/os/interrupt.h"
#include "base/text/units.h"
#include "cli/console.h"
#include "importers/topologies.h"

namespace fabscope::cli {

void FabricOptions::add_to(std::vector<Option>& options) {
  options.push_back({"--node-name-map", "FILE", "Names for nodes, as lines of GUID \"name\"", &name_maps});
  options.push_back({"--adaptive-routing", "",
                     "The switches route adaptively, which their tables do not show", &adaptive_routing});
  live.add_to(options);
}

Result<> FabricInput::read_name_maps() {
  return importers::read_name_maps(options_.name_maps, contents, problems);
}

bool FabricInput::go_live() {
  Result<LiveFabric> found = LiveFabric::discover(options_.live, problems);
  if (found) live_.emplace(std::move(*found));
  if (!found) problems.push_back({"the live fabric", found.error().message});
  return found.has_value();
}

std::optional<model::Fabric> FabricInput::take() {
  if (live_ && interrupted()) problems.push_back({"the live fabric", "interrupted before all was asked"});
  auto fabric =
      topology::join(live_ ? topology::Contents{.fabrics = live_->subnets(), .names = contents.names}
                           : std::exchange(contents, {}),
                     problems, &earlier);
  if (fabric) fabric->is_chosen_part = live_ && !options_.live.devices.empty();
  if (fabric && options_.adaptive_routing) fabric->subnets.front().adaptive_routing = true;
  return fabric;
}

bool FabricInput::report(const std::optional<model::Fabric>& fabric) const {
  constexpr std::size_t kMaxNamed = 10;
  const bool lost = Console::say(problems);
  if (!fabric) return true;
  for (std::size_t index = 0; index < std::min(fabric->unanswered.size(), kMaxNamed); ++index) {
    const model::UnansweredQuery& query = fabric->unanswered[index];
    Console::say(fmt::format("the {} of {}: {}", name_of(query.subject),
                             named_port(*fabric, query.port).text(), query.reason));
  }
  if (fabric->unanswered.size() > kMaxNamed)
    Console::say(counted(fabric->unanswered.size(), "request") + " in all went unanswered");
  if (!fabric->duplicate_guids.empty())
    Console::say("two devices have one GUID, and only one is shown; 'fabscope check' says where");
  return lost || !fabric->unanswered.empty() || !fabric->duplicate_guids.empty();
}

std::vector<std::string> FabricInput::gaps() const {
  std::vector<std::string> gaps;
  for (const model::Problem& problem : problems) {
    if (problem.loses_evidence) gaps.push_back(fmt::format("{}: {:.1000}", problem.source, problem.text));
  }
  return gaps;
}

Result<Duration> parse_interval(std::string_view text) {
  Result<Duration> interval = parse_duration(text);
  if (interval && *interval > 24h) return fail("'{}' is more than a day", text);
  return interval;
}

}  // namespace fabscope::cli
