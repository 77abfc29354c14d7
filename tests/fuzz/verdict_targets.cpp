#include "fuzz/verdict_targets.h"

#include "fuzz/promise.h"
#include "importers/hosts_file.h"
#include "page/page.h"
#include "verdict/policy/files.h"
#include "verdict/slurm/drain.h"

namespace fabscope::fuzz {

void hosts_file(Bytes input) {
  Lines lines(as_text(input));
  Result<importers::HostsFile> file = importers::read_hosts_file(lines);
  if (!file) return promise(!file.error().message.empty(), "an error has a message");
  promise((file->bad_lines == 0) == (file->first_bad_line == 0), "a bad line has a number");

  const model::Evidence evidence{.host_names = std::move(file->names)};
  const model::Inventory inventory = inventory_of(evidence);
  model::Verdict verdict{
      .findings = {{.kind = model::Kind::slow_host, .severity = model::Severity::warning}}};
  const auto tags = [&] { return std::ranges::count(page::render({evidence, verdict, {}, {}, "1"}), '<'); };
  std::vector<std::string>& hosts = verdict.findings.front().hosts;
  hosts = {"plain"};
  const auto plain_tags = tags();
  for (const auto& [address, names] : evidence.host_names) {
    promise(inventory.owner_of(address).host == inventory.find_host(names.at(0)),
            "an address has its first name");
    hosts.push_back(names.at(0));
  }
  promise(tags() == plain_tags, "no name becomes markup");
  for (const auto& [host, finding] :
       verdict::hosts_to_drain(verdict, evidence, {.thresholds = {.drain_share = 1}}).hosts)
    promise(
        host.find_first_of(" \t\n'\"`$&;|<>()[]{}*?!~\\=,") == std::string::npos && !host.starts_with('-'),
        "a drained name is one plain word");
}

void slurm_files(Bytes input) {
  const auto is_one_word = [](const std::string& name) {
    return name.find_first_of(" \t\n'\"`$&;|<>()[]{}*?!~\\=,") == std::string::npos && !name.starts_with('-');
  };
  Lines lines(as_text(input));
  const Result<verdict::SlurmNodes> nodes = verdict::read_sinfo(lines);
  promise(nodes ? !nodes->empty() : !nodes.error().message.empty(),
          "a list has nodes, or an error has a message");
  for (const auto& [plain, node] : nodes.value_or(verdict::SlurmNodes()))
    promise(is_one_word(node.name), "a node's name is one plain word");

  Lines again(as_text(input));
  const Result<std::vector<std::string>> hosts = verdict::read_host_list_file(again);
  promise(hosts || !hosts.error().message.empty(), "an error has a message");

  const model::Finding finding{.id = "link-errors/" + std::string(as_text(input)),
                               .summary = std::string(as_text(input)),
                               .origin = model::Origin::host};
  const verdict::SlurmNode drained{.reason = verdict::reason_for(finding, "")};
  promise(drained.reason.find_first_of("'\"\\\n=") == std::string::npos, "a reason stays inside its quotes");
  const auto own = drained.own_reason();
  promise(own && own->origin == finding.origin && own->finding_id.size() == finding.id.size(),
          "a reason reads back");
}

}  // namespace fabscope::fuzz
