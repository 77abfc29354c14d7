#include "fuzz/verdict_targets.h"

#include "diagnose/join/address_map.h"
#include "diagnose/join/drain.h"
#include "diagnose/join/hosts_file.h"
#include "fuzz/promise.h"
#include "page/page.h"

namespace fabscope::fuzz {

void hosts_file(Bytes input) {
  Lines lines(as_text(input));
  Result<diagnose::HostsFile> file = diagnose::read_hosts_file(lines);
  if (!file) return promise(!file.error().message.empty(), "an error has a message");
  promise((file->bad_lines == 0) == (file->first_bad_line == 0), "a bad line has a number");

  const evidence::Evidence evidence{.host_names = std::move(file->names)};
  const diagnose::AddressMap addresses(evidence);
  evidence::Verdict verdict{
      .findings = {{.kind = evidence::Kind::slow_host, .severity = evidence::Severity::warning}}};
  const auto tags = [&] { return std::ranges::count(page::render({evidence, verdict, {}, {}, "1"}), '<'); };
  std::vector<std::string>& hosts = verdict.findings.front().hosts;
  hosts = {"plain"};
  const auto plain_tags = tags();
  for (const auto& [address, names] : evidence.host_names) {
    promise(addresses.host_at(address) == names.at(0), "an address has its first name");
    hosts.push_back(names.at(0));
  }
  promise(tags() == plain_tags, "no name becomes markup");
  for (const std::string& host : diagnose::hosts_to_drain(verdict).hosts)
    promise(
        host.find_first_of(" \t\n'\"`$&;|<>()[]{}*?!~\\=,") == std::string::npos && !host.starts_with('-'),
        "a drained name is one plain word");
}

}  // namespace fabscope::fuzz
