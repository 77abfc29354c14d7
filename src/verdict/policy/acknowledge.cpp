#include "verdict/policy/acknowledge.h"

#include <fnmatch.h>

#include "base/text/host_list.h"
#include "base/text/text.h"
#include "verdict/policy/files.h"
#include "verdict/symptoms.h"

namespace fabscope::verdict {
namespace {

using model::Acknowledgement;
using model::Finding;

/// Letter case does not count, nor do the zeros at the start of a GUID, which ibnetdiscover leaves out.
std::string comparable_id(std::string_view id) {
  std::string text = lower_case(id);
  for (std::size_t at = text.find("/0x"); at != std::string::npos; at = text.find("/0x", at)) {
    at += 3;
    text.erase(at, text.find_first_not_of('0', at) - at);
  }
  return text;
}

bool fits(const std::string& pattern, const std::string& text) {
  return ::fnmatch(pattern.c_str(), text.c_str(), 0) == 0;
}

/// Of several entries that match, the one that holds longest counts.
class Matcher {
 public:
  explicit Matcher(std::span<const Acknowledgement> entries) {
    for (const Acknowledgement& known : entries) {
      using enum Acknowledgement::Form;
      if (known.form == id || known.form == kind) by_id_[comparable_id(known.entry)].push_back(&known);
      if (known.form == pattern) patterns_.emplace_back(comparable_id(known.entry), &known);
      for (const std::string& host : known.hosts) {
        if (has_wildcard(host)) host_patterns_.emplace_back(host, &known);
        if (!has_wildcard(host)) by_host_[host].push_back(&known);
      }
      // "leaf03[5]" is a list of one host, and also a port.
      if (known.form == hosts && known.entry.ends_with(']'))
        by_host_[lower_case(known.entry)].push_back(&known);
    }
  }

  const Acknowledgement* match(const Finding& finding) {
    const Acknowledgement* best = match_culprits(finding);
    const std::string id = comparable_id(finding.id);
    take(by_id_, id, best);
    if (!finding.trait.joint_id.empty()) take(by_id_, comparable_id(finding.trait.joint_id), best);
    take(by_id_, std::string(name_of(finding.kind)), best);
    for (const auto& [pattern, known] : patterns_) {
      if (fits(pattern, id) || fits(pattern, lower_case(finding.id))) take(known, best);
    }
    return best;
  }

  [[nodiscard]] bool has_matched(const Acknowledgement& known) const { return matched_.contains(&known); }

 private:
  using Index = std::map<std::string, std::vector<const Acknowledgement*>>;

  void take(const Acknowledgement* known, const Acknowledgement*& best) {
    matched_.insert(known);
    if (best == nullptr || best->expires < known->expires) best = known;
  }

  void take(const Index& index, const std::string& key, const Acknowledgement*& best) {
    const auto found = index.find(key);
    if (found == index.end()) return;
    for (const Acknowledgement* known : found->second) take(known, best);
  }

  /// Every culprit must have an entry under one of its names, so that a new one is never hidden. The entry
  /// that expires first then counts.
  const Acknowledgement* match_all(const std::vector<std::vector<std::string>>& culprits) {
    const Acknowledgement* first = nullptr;
    bool is_whole = true;
    for (const std::vector<std::string>& names : culprits) {
      const Acknowledgement* best = nullptr;
      for (const std::string& name : names) {
        const std::string plain = plain_host_name(name);
        take(by_host_, plain, best);
        for (const auto& [pattern, known] : host_patterns_) {
          if (fits(pattern, plain) || fits(pattern, lower_case(name))) take(known, best);
        }
      }
      is_whole = is_whole && best != nullptr;
      if (best != nullptr && (first == nullptr || best->expires < first->expires)) first = best;
    }
    return is_whole ? first : nullptr;
  }

  const Acknowledgement* match_culprits(const Finding& finding) {
    if (by_host_.empty() && host_patterns_.empty()) return nullptr;
    std::vector<std::vector<std::string>> culprits;
    const auto add_names = [&](const model::NamedPort& port) {
      const std::string name = port.host.value_or(port.name);
      const unsigned number = port.number.value_or(0);
      culprits.back().insert(culprits.back().end(),
                             {name, fmt::format("{}:{}", name, number), fmt::format("{}[{}]", name, number)});
      if (port.has_made_up_number)
        culprits.back().insert(culprits.back().end(),
                               {name + ':' + port.label, name + '[' + port.label + ']'});
    };
    for (const model::Cable& cable : finding.cables) {
      culprits.emplace_back();
      std::ranges::for_each(cable.ends, add_names);
    }
    for (const model::NamedPort& port : finding.ports) {
      culprits.emplace_back();
      add_names(port);
    }
    if (const Acknowledgement* known = match_all(culprits)) return known;
    // The hosts behind a switch that is at fault are not the fault.
    if (std::ranges::count(finding.ports, false, &model::NamedPort::is_adapter) > 0 ||
        finding.cables.size() > 1)
      return nullptr;
    culprits.clear();
    for (const std::string& host : finding.hosts) culprits.push_back({host});
    return match_all(culprits);
  }

  Index by_id_;
  Index by_host_;
  std::vector<std::pair<std::string, const Acknowledgement*>> patterns_;
  std::vector<std::pair<std::string, const Acknowledgement*>> host_patterns_;
  std::set<const Acknowledgement*> matched_;
};

}  // namespace

void set_aside_acknowledged(model::Verdict& verdict, std::span<const Finding> elsewhere,
                            const model::Policy& policy) {
  Matcher matcher(policy.acknowledged);
  for (Finding& finding : std::exchange(verdict.findings, {})) {
    const Acknowledgement* known = matcher.match(finding);
    if (known != nullptr && policy.now < known->expires) {
      verdict.ignored.emplace_back(std::move(finding),
                                   Acknowledgement{known->entry, known->expires, known->reason});
      continue;
    }
    if (known != nullptr)
      verdict.policy_remarks.push_back(fmt::format("{} counts again: its acknowledgement expired at {}",
                                                   finding.id, readable(known->expires)));
    verdict.findings.push_back(std::move(finding));
  }
  for (const Finding& finding : elsewhere) matcher.match(finding);
  std::vector<std::string> idle;
  for (const Acknowledgement& known : policy.acknowledged) {
    if (!matcher.has_matched(known)) idle.push_back(known.entry);
  }
  constexpr std::size_t kMaxNamed = 10;
  if (!idle.empty())
    verdict.policy_remarks.push_back(
        fmt::format("in --ignore, {} {} no finding: the fault is over, or the entry is mistyped",
                    listed(idle, kMaxNamed), idle.size() == 1 ? "matches" : "match"));
}

}  // namespace fabscope::verdict
