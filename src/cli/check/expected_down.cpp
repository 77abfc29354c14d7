#include "cli/check/expected_down.h"

#include "base/text/host_list.h"
#include "base/text/text.h"
#include "verdict/policy/files.h"

namespace fabscope::cli {

void ExpectedDownOption::add_to(std::vector<Option>& options) {
  const ValueParser add = [this](const std::string& text) -> Result<> {
    if (text.starts_with('@')) {
      files_.push_back(text.substr(1));
      return files_.back().empty() ? fail("'@' must be followed by a file") : Result<>();
    }
    // That is what "$(sinfo ...)" gives while no host is off.
    if (trimmed(text).empty()) return {};
    if (text.find('/') != std::string::npos)
      return fail("'{0}' is no host list; for a file, write '@{0}'", text);
    Result<std::vector<std::string>> hosts = expand_host_list(text);
    if (!hosts) return fail(hosts.error());
    std::ranges::move(*hosts, std::back_inserter(hosts_));
    return {};
  };
  options.push_back(
      {"--expect-down", "HOSTS",
       "Hosts that may be off, such as 'gpu[01-16]'; or @FILE, which is read again when it changes", add});
}

Result<> ExpectedDownOption::read_into(model::Policy& policy) const {
  std::vector<std::string> hosts = hosts_;
  for (const std::string& path : files_) {
    Result<std::vector<std::string>> more = read_text_file(path, verdict::read_host_list_file);
    if (!more) return fail(more.error());
    std::ranges::move(*more, std::back_inserter(hosts));
  }
  policy.expected_down.clear();
  for (const std::string& host : hosts) policy.expected_down.insert(plain_host_name(host));
  return {};
}

}  // namespace fabscope::cli
