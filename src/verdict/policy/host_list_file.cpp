// The file of `--expect-down @FILE`.
#include "base/text/host_list.h"
#include "base/text/units.h"
#include "verdict/policy/files.h"

namespace fabscope::verdict {

Result<std::vector<std::string>> read_host_list_file(Lines& lines) {
  std::vector<std::string> hosts;
  while (const auto line = lines.next()) {
    std::string list(
        line->starts_with("```") || line->starts_with("sep=") ? "" : line->substr(0, line->find('#')));
    std::ranges::replace_if(
        list, [](char letter) { return std::string_view(";|\"'").find(letter) != std::string_view::npos; },
        ' ');
    if (list.find_first_not_of(", \t") == std::string::npos) continue;
    Result<std::vector<std::string>> names = expand_host_list(list);
    if (!names) return fail("line {}: {}", lines.number(), names.error().message);
    if (hosts.size() + names->size() > kMaxListedHosts)
      return fail("line {}: more than {} hosts", lines.number(), grouped(kMaxListedHosts));
    std::ranges::move(*names, std::back_inserter(hosts));
  }
  if (const auto& error = lines.error()) return fail("no host can be read: {}", error->message);
  return hosts;
}

}  // namespace fabscope::verdict
