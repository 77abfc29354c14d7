#include "cli/store/source_options.h"

#include "cli/store/sources.h"
#include "importers/topologies.h"

namespace fabscope::cli {

void SourceOptions::add_to(std::vector<Option>& options) {
  options.push_back(
      {"--local", "", "This machine's ports, in place of the fabric's; nothing is sent", &local_});
  options.push_back(
      {"--sysfs", "DIR", "As --local, with /sys at another place; repeat it for more hosts", &sysfs_});
  options.push_back({"--node-name-map", "FILE", "Names for nodes, as lines of GUID \"name\"", &name_maps_});
  options.push_back({"--no-cables", "", "Do not read cables' light and heat (default: a few in each sweep)",
                     &skips_modules_});
  live_.add_to(options);
}

Result<std::unique_ptr<monitor::Source>> SourceOptions::make() const {
  if (local_ || !sysfs_.empty()) return host_source(sysfs_, live_.devices);
  topology::Contents names;
  std::vector<model::Problem> problems;
  if (const Result<> read = importers::read_name_maps(name_maps_, names, problems); !read)
    return fail(read.error());
  if (const auto lost = std::ranges::find_if(problems, &model::Problem::loses_evidence);
      lost != problems.end())
    return fail("{}: {}", lost->source, lost->text);
  return fabric_source(live_, std::move(names), !skips_modules_);
}

Result<Duration> parse_sweep_interval(std::string_view text) {
  Result<Duration> interval = parse_duration(text);
  if (interval && (*interval < 1ms || *interval > 24h)) return fail("'{}' is not from 1ms to a day", text);
  return interval;
}

store::RetentionChoice retention_in_memory() {
  return {.keep = 25h, .merge_after = 3h, .max_bytes = 256'000'000};
}

}  // namespace fabscope::cli
