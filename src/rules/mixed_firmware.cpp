#include "rules/mixed_firmware.h"

#include "base/text/parse.h"
#include "base/text/units.h"

namespace fabscope::rules {
namespace {

/// Most devices have no note, so one is named only when it is asked for.
struct FirmwareUser {
  std::function<model::NamedPort()> device;
  const std::string* source = nullptr;
};

/// Its numbers, so that 31.2012.1068 comes after 31.2012.968.
std::vector<std::uint64_t> version_numbers(std::string_view version) {
  std::vector<std::uint64_t> numbers;
  for (std::size_t dot = 0; dot != version.npos; version.remove_prefix(dot + 1)) {
    dot = version.find('.');
    numbers.push_back(whole_number(version.substr(0, dot)).value_or(0));
  }
  return numbers;
}

/// The devices of one board, by their firmware.
using Versions = std::map<std::string, std::vector<FirmwareUser>>;

Symptom note_of_versions(const std::string& kind, const Versions& versions) {
  std::vector<const Versions::value_type*> newest_first;
  std::size_t devices = 0;
  for (const auto& version : versions) {
    newest_first.push_back(&version);
    devices += version.second.size();
  }
  std::ranges::stable_sort(newest_first, std::greater(),
                           [](const auto* version) { return version_numbers(version->first); });
  const auto* usual =
      std::ranges::max(newest_first, {}, [](const auto* version) { return version->second.size(); });

  std::string subject = kind;
  std::ranges::replace(subject, ' ', '_');
  Symptom note = symptom_of(Kind::mixed_firmware, Fault::other, Severity::info, Certainty::confirmed,
                            {{.id = subject, .origin = model::Origin::fabric}});
  std::vector<std::string> parts;
  for (const auto* version : newest_first) {
    const auto& [firmware, users] = *version;
    std::vector<std::string> names;
    for (const FirmwareUser& user : users) {
      const model::NamedPort device = user.device();
      const auto& host = device.host;
      names.push_back(host && !device.name.starts_with(*host) ? *host + ' ' + device.name : device.name);
      if (version == usual) continue;
      note.ports.push_back(device);
      if (host) note.hosts.push_back(*host);
    }
    parts.push_back(fmt::format("{} on {}", firmware, grouped(users.size())));
    add_observation(note, {*users.front().source}, fmt::format("{} runs on {}", firmware, listed(names, 8)),
                    {{"firmware", firmware}, {"devices", std::uint64_t{users.size()}}});
  }
  note.summary =
      fmt::format("{} {} of the kind {} have different firmware: {}", grouped(devices),
                  usual->second.front().device().is_adapter ? "adapters" : "switches", kind, listed(parts));
  note.action = "Bring them to one version at the next maintenance.";
  return note;
}

}  // namespace

Symptoms examine_firmware(const Context& context) {
  // Each board has firmware of its own. Where the board is not known, the chip's model stands for it.
  std::map<std::string, Versions> by_kind;
  std::set<Guid> in_fabric;
  std::set<std::string> kinds_in_fabric;
  if (const auto& fabric = context.evidence.fabric) {
    for (model::NodeIndex index = 0; index < fabric->nodes.size(); ++index) {
      const model::Node& node = fabric->nodes[index];
      if (node.chip.firmware.empty() || node.type == model::NodeType::aggregation) continue;
      const std::string kind =
          node.chip.board.empty() ? fmt::format("MT{}", node.device_id) : node.chip.board;
      by_kind[kind][node.chip.firmware].push_back(
          {[of = &*fabric, index] { return named_port(*of, {index, 0}); },
           &fabric->subnets[node.ports.back().subnet].source});
      kinds_in_fabric.insert(kind);
      if (!context.evidence.hosts.empty()) in_fabric.insert(node.guid);
    }
  }
  for (const model::Host& host : context.evidence.hosts) {
    // Its group says what is usual for it, and hosts of another role may differ.
    if (context.coverage.compared_hosts.contains(&host)) continue;
    for (const model::HostAdapter& adapter : host.adapters) {
      const std::string& kind = adapter.board.empty() ? adapter.model : adapter.board;
      if (adapter.firmware.empty() || kind.empty() || !adapter.is_physical() || adapter.may_be_duplicate ||
          in_fabric.contains(adapter.guid))
        continue;
      by_kind[kind][adapter.firmware].push_back(
          {[&host, &adapter] { return named_port(host, adapter, 0); }, &host.source});
    }
  }
  Symptoms notes;
  for (const auto& [kind, versions] : by_kind) {
    if (versions.size() < 2) continue;
    notes.push_back(note_of_versions(kind, versions));
    if (!kinds_in_fabric.contains(kind)) notes.back().origin = model::Origin::host;
  }
  return notes;
}

}  // namespace fabscope::rules
