// Names of hosts, and lists of them as Slurm writes them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace fabscope {

inline constexpr std::size_t kMaxListedHosts = 500'000;
inline constexpr std::size_t kLongestHostName = 255;

constexpr std::string_view without_domain(std::string_view host) { return host.substr(0, host.find('.')); }

/// In lower case and without its domain, as two sources may be compared. An address stays whole.
std::string plain_host_name(std::string_view name);

/// The names in "node[01-04,07],rack[1-2]n[1-8] login", in order and with any repeats. A number keeps the
/// width of its range's first. A list past either limit is refused before it is expanded.
Result<std::vector<std::string>> expand_host_list(std::string_view list);

/// The other way round: "node[01-04,07],login", sorted and without repeats.
std::string host_list(std::vector<std::string> names);

}  // namespace fabscope
