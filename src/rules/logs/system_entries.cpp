// Whose a kernel's log is. dmesg names no host.
#include "rules/logs/rules.h"

namespace fabscope::rules::logs {
namespace {

/// The last known host that a path has as a word or several, as in "gpu-07.dmesg" or "gpu07/dmesg.txt".
std::string host_in_path(std::string_view path, const model::Inventory& inventory) {
  constexpr std::string_view kSeparators = "/:._- ";
  constexpr std::size_t kLongestPart = 512;
  path = path.substr(path.size() - std::min(path.size(), kLongestPart));
  std::string found;
  std::size_t found_end = 0;
  for (std::size_t start = 0; start < path.size();
       start = std::min(path.find_first_of(kSeparators, start), path.size()) + 1) {
    const std::size_t limit = std::min(path.find_first_of("/:.", start), path.size());
    for (std::size_t end = start + 1; end <= limit; ++end) {
      if (end <= found_end || (end < path.size() && kSeparators.find(path[end]) == std::string_view::npos))
        continue;
      if (const auto host = inventory.find_host(path.substr(start, end - start)))
        std::tie(found, found_end) = std::pair(inventory.hosts()[*host].name, end);
    }
  }
  return found;
}

}  // namespace

std::vector<Seen> system_entries(const Context& context) {
  std::vector<Seen> all;
  for (const model::Log& log : context.evidence.logs) {
    if (log.system.empty()) continue;
    std::set<std::string> named;
    for (const model::LogEntry& entry : log.system) {
      if (!entry.host.empty() && entry.host != "localhost") named.insert(entry.host);
    }
    const std::string own = named.size() == 1 ? *named.begin() : host_in_path(log.source, context.inventory);
    for (const model::LogEntry& entry : log.system) {
      const bool is_named = !entry.host.empty() && entry.host != "localhost";
      all.push_back({&log, &entry,
                     entry.writer == model::LogWriter::manager
                         ? ""
                         : std::string(is_named || named.size() > 1 ? entry.host : own)});
    }
  }
  return all;
}

}  // namespace fabscope::rules::logs
