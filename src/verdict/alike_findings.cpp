#include "verdict/alike_findings.h"

#include <algorithm>

#include "base/text/host_list.h"
#include "base/text/text.h"

namespace fabscope::verdict {
namespace {

using model::Finding;

/// With `parts` in the place of its own.
std::string text_about(const model::Trait& trait, std::string_view parts) {
  const std::size_t at = trait.part.empty() ? std::string::npos : trait.text.find(trait.part);
  return at == std::string::npos ? trait.text : std::string(trait.text).replace(at, trait.part.size(), parts);
}

/// "mlx5_[0-7]:1", where they have one port number.
std::string parts_text(std::vector<std::string> parts) {
  std::ranges::sort(parts, {}, device_order);
  const std::string number = parts.front().substr(std::min(parts.front().rfind(':'), parts.front().size()));
  std::vector<std::string> devices;
  for (const std::string& part : parts) {
    if (part.ends_with(number)) devices.push_back(part.substr(0, part.size() - number.size()));
  }
  const std::string list = parts.size() > 1 && devices.size() == parts.size() ? host_list(devices) : "";
  return list.ends_with(']') && count_of('[', list) == 1 && list.find(',') > list.find('[')
             ? list + number
             : listed(parts, 7);
}

/// A long list of hosts comes last.
std::string joint_summary(const std::vector<std::string>& hosts, const std::string& text) {
  constexpr std::size_t kLongestFirst = 80;
  if (hosts.size() <= 2) return fmt::format("{}: {}", listed(hosts), text);
  const std::string list = host_list(hosts);
  return list.size() <= kLongestFirst
             ? fmt::format("{}, {}: {}", counted(hosts.size(), "host"), list, text)
             : fmt::format("{}: {}. They are {}", counted(hosts.size(), "host"), text, list);
}

template <typename Item>
void append_all(std::vector<Item>& to, const std::vector<Item>& more) {
  to.insert(to.end(), more.begin(), more.end());
}

void add_to_joint(Finding& joint, const Finding& member, bool names_host) {
  append_all(joint.hosts, member.hosts);
  append_all(joint.ports, member.ports);
  append_all(joint.cables, member.cables);
  append_all(joint.flows, member.flows);
  append_all(joint.jobs, member.jobs);
  joint.meshes.insert(member.meshes.begin(), member.meshes.end());
  joint.stores.insert(member.stores.begin(), member.stores.end());
  if (member.first_seen)
    joint.first_seen = std::min(joint.first_seen.value_or(Time::max()), *member.first_seen);
  joint.certainty = std::min(joint.certainty, member.certainty);
  for (model::Observation seen : member.evidence) {
    const bool is_of_others =
        std::ranges::count(seen.values, "expected", &model::Values::value_type::first) > 0;
    if (names_host && !is_of_others) seen.text.insert(0, member.trait.host + ": ");
    const auto says_it = [&](const model::Observation& known) {
      // What is usual is said for one port, and not again for each.
      return known.text == seen.text ||
             (is_of_others && !known.values.empty() && known.values.back() == seen.values.back());
    };
    if (joint.evidence.size() < kMaxObservations && std::ranges::none_of(joint.evidence, says_it))
      joint.evidence.push_back(std::move(seen));
  }
}

Finding joint_finding(std::span<const Finding* const> members) {
  constexpr std::size_t kMaxByChance = 4;
  const Finding& first = *members.front();
  const model::Trait& trait = first.trait;
  std::set<std::string> hosts;
  std::vector<std::string> parts;
  for (const Finding* member : members) {
    hosts.insert(member->trait.host);
    if (member->trait.host == first.trait.host) parts.push_back(member->trait.part);
  }
  Finding joint{trait.joint_id, first.kind, first.severity, first.certainty, "", first.action};
  joint.origin = first.origin;
  for (const Finding* member : members) add_to_joint(joint, *member, hosts.size() > 1);
  std::ranges::sort(joint.hosts);
  joint.hosts.erase(std::ranges::unique(joint.hosts).begin(), joint.hosts.end());
  joint.summary = joint_summary({hosts.begin(), hosts.end()}, text_about(trait, parts_text(parts)));
  if (hosts.size() > kMaxByChance && joint.severity != Severity::info)
    joint.action.insert(0,
                        "So many hosts have a common cause: look first at the switch, the image or the "
                        "settings that they share. Otherwise: ");
  // What is true of a whole group is how it is built, and has no culprit.
  if (joint.severity == Severity::info && hosts.size() >= trait.similar_hosts && trait.similar_hosts > 1) {
    joint.hosts.clear();
    joint.ports.clear();
  }
  return joint;
}

}  // namespace

void mark_alike_findings(std::vector<Symptom>& findings) {
  using Members = std::vector<Finding*>;
  std::map<std::pair<std::string, std::string>, Members> on_one_host;
  for (Symptom& finding : findings) {
    if (finding.trait)
      on_one_host[{finding.trait.host, fmt::format("{} {} {}", name_of(finding.kind),
                                                   name_of(finding.severity), text_about(finding.trait, ""))}]
          .push_back(&finding);
  }
  std::map<std::string, Members> alike;
  for (const auto& [key, members] : on_one_host) {
    std::vector<std::string> parts;
    for (const Finding* member : members) parts.push_back(member->trait.part);
    append_all(alike[key.second + rules::fingerprint(parts)], members);
  }
  for (const auto& [key, members] : alike) {
    if (members.size() == 1) continue;
    std::vector<std::string> ids;
    for (const Finding* member : members) ids.push_back(member->id);
    const Finding& first = *members.front();
    const bool is_one_host = std::ranges::all_of(
        members, [&](const Finding* member) { return member->trait.host == first.trait.host; });
    const std::string id =
        fmt::format("{}/{}/{}/{}", name_of(first.kind), is_one_host ? first.trait.host : "hosts",
                    first.trait.topic, rules::fingerprint(ids));
    for (Finding* member : members) member->trait.joint_id = id;
  }
}

void join_alike_findings(model::Verdict& verdict) {
  std::vector<Finding> apart = std::exchange(verdict.findings, {});
  std::map<std::string, std::vector<const Finding*>> members_of;
  for (const Finding& finding : apart) {
    if (!finding.trait.joint_id.empty()) members_of[finding.trait.joint_id].push_back(&finding);
  }
  for (Finding& finding : apart) {
    const auto members = members_of.find(finding.trait.joint_id);
    if (members == members_of.end() || members->second.size() == 1) {
      verdict.findings.push_back(std::move(finding));
      continue;
    }
    if (members->second.front() == &finding) verdict.findings.push_back(joint_finding(members->second));
    for (model::JobVerdict& job : verdict.jobs) {
      if (job.finding == finding.id) job.finding = members->first;
    }
  }
}

}  // namespace fabscope::verdict
