#include "cli/fabric_input.h"

#include "base/os/interrupt.h"
#include "base/text/units.h"
#include "cli/console.h"
#include "cli/input_files.h"

namespace fabscope::cli {

void FabricInput::add_to(std::vector<Option>& options) {
  options.push_back({"--node-name-map", "FILE", "Names for nodes, as lines of GUID \"name\"", &name_maps_});
  options.push_back({"--adaptive-routing", "",
                     "The switches route adaptively, which their tables do not show", &adaptive_routing_});
  live_options_.add_to(options);
}

Result<> FabricInput::read_name_maps() { return read_name_map_files(name_maps_, contents_, problems); }

void FabricInput::read(const std::vector<std::string>& files) {
  files_ = files;
  for (const std::string& path : files) read_fabric_file(path, contents_, problems);
  partial_sources_ = contents_.partial_sources;
}

void FabricInput::prefer_added() {
  std::vector<model::Fabric>& views = contents_.fabrics;
  const auto added = std::span(views).first(added_);
  const auto is_superseded = [&](const model::Fabric& view) {
    if (std::ranges::none_of(added, [&](const auto& kept) { return topology::overlap(kept, view); }))
      return false;
    problems.push_back({view.subnets.front().source, "is left out for the store's view of that time", false});
    return true;
  };
  views.erase(std::remove_if(views.begin() + std::ssize(added), views.end(), is_superseded), views.end());
}

bool FabricInput::go_live() {
  Result<LiveFabric> found = LiveFabric::discover(live_options_, problems);
  if (found) live_.emplace(std::move(*found));
  if (!found) problems.push_back({"the live fabric", found.error().message});
  return found.has_value();
}

std::optional<model::Fabric> FabricInput::take() {
  if (live_ && interrupted()) problems.push_back({"the live fabric", "interrupted before all was asked"});
  const bool has_only_names = contents_.fabrics.empty() && contents_.tables.empty() && contents_.plan.empty();
  if (has_only_names && !files_.empty() && std::ranges::none_of(problems, &model::Problem::loses_evidence))
    problems.push_back({input_name(files_.front()),
                        "is a node name map, which names the nodes of a topology and is none itself; "
                        "for the live fabric, give it with --node-name-map"});
  auto fabric =
      topology::join(live_ ? topology::Contents{.fabrics = live_->subnets(), .names = contents_.names}
                           : std::exchange(contents_, {}),
                     problems, &earlier);
  if (fabric) fabric->is_chosen_part = live_ && !live_options_.devices.empty();
  if (fabric && adaptive_routing_) fabric->subnets.front().adaptive_routing = true;
  return fabric;
}

bool FabricInput::report(const std::optional<model::Fabric>& fabric) const {
  constexpr std::size_t kMaxNamed = 10;
  const bool lost = Console::say(problems);
  if (!fabric) return true;
  for (std::size_t index = 0; index < std::min(fabric->unanswered.size(), kMaxNamed); ++index) {
    const model::UnansweredQuery& silence = fabric->unanswered[index];
    Console::say(fmt::format("the {} of {}: {}", name_of(silence.subject),
                             named_port(*fabric, silence.port).text(), silence.reason));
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

bool FabricInput::is_partial(const model::Fabric& fabric) const {
  return std::ranges::any_of(fabric.subnets, [&](const model::Subnet& subnet) {
    return std::ranges::count(partial_sources_, subnet.source) > 0;
  });
}

Result<Duration> parse_interval(std::string_view text) {
  Result<Duration> interval = parse_duration(text);
  if (interval && *interval > 24h) return fail("'{}' is more than a day", text);
  return interval;
}

}  // namespace fabscope::cli
