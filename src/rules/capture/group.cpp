#include "rules/capture/group.h"

#include <set>

namespace fabscope::rules {
namespace {

std::vector<Address> distinct(const Group& group, Address PacketSymptom::* end) {
  std::set<Address> addresses;
  for (const PacketSymptom* symptom : group.symptoms) addresses.insert(symptom->*end);
  return {addresses.begin(), addresses.end()};
}

std::string one_or_count(const std::vector<Address>& hosts, const Names& names) {
  return hosts.size() == 1 ? names.label(hosts.front()) : counted(hosts.size(), "host");
}

}  // namespace

std::uint64_t Group::total(const std::function<std::uint64_t(const PacketSymptom&)>& amount) const {
  // A flow has the same id at every tap that sees its requests.
  struct Sums {
    std::map<const Capture*, std::uint64_t> by_tap;
    std::map<std::string_view, std::uint64_t> by_flow;
  };
  std::map<std::pair<Address, Address>, Sums> pairs;
  for (const PacketSymptom* symptom : symptoms) {
    if (symptom->supporting) continue;
    Sums& sums = pairs[{symptom->from, symptom->to}];
    const std::uint64_t count = amount(*symptom);
    sums.by_tap[symptom->capture] += count;
    if (symptom->flow == nullptr || symptom->flow->request_packets == 0) continue;
    std::uint64_t& most = sums.by_flow[symptom->flow->id];
    most = std::max(most, count);
  }
  std::uint64_t sum = 0;
  for (const auto& [hosts, sums] : pairs) {
    std::uint64_t of_pair = 0;
    for (const auto& [flow, count] : sums.by_flow) of_pair += count;
    for (const auto& [tap, count] : sums.by_tap) of_pair = std::max(of_pair, count);
    sum += of_pair;
  }
  return sum;
}

std::vector<Address> Group::senders() const { return distinct(*this, &PacketSymptom::from); }
std::vector<Address> Group::receivers() const { return distinct(*this, &PacketSymptom::to); }
std::string Group::from() const { return one_or_count(senders(), *names); }
std::string Group::to() const { return one_or_count(receivers(), *names); }

std::string Group::where() const {
  if (culprit == Culprit::fabric || culprit == Culprit::capture)
    return fmt::format("across the fabric, from {} to {}", from(), to());
  const bool inward = receivers().size() == 1;
  if (culprit == Culprit::pair) {
    if (inward) return fmt::format("from {} to {}", from(), to());
    return fmt::format("between {} and {}", names->label(receivers().front()),
                       names->label(receivers().back()));
  }
  std::set<Address> affected;
  for (const PacketSymptom* symptom : symptoms)
    affected.insert(symptom->to == host ? symptom->from : symptom->to);
  const std::string others =
      affected.size() >= peers
          ? (peers == 2 ? "both of its peers" : fmt::format("all {} of its peers", grouped(affected.size())))
          : fmt::format("{} of its {} peers", grouped(affected.size()), grouped(peers));
  if (inward) return fmt::format("to {} from {}", names->label(host), others);
  if (senders().size() == 1) return fmt::format("from {} to {}", names->label(host), others);
  return fmt::format("between {} and {}", names->label(host), others);
}

std::string Group::suspect() const {
  if (culprit == Culprit::host)
    return fmt::format("the adapter, cable and switch port of {}", names->host(host));
  if (culprit == Culprit::pair) {
    return fmt::format("every port between {} and {}", names->host(lead().from), names->host(lead().to));
  }
  return "the switches and uplinks that these hosts share";
}

}  // namespace fabscope::rules
