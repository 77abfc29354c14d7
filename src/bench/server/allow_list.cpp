#include "bench/server/allow_list.h"

#include <algorithm>

#include "base/text/text.h"

namespace fabscope::bench {

AllowList AllowList::by_default() {
  AllowList list;
  std::ignore = list.add("default");
  return list;
}

Result<> AllowList::add(const std::string& items) {
  for (std::size_t start = 0, end = 0; end != std::string::npos; start = end + 1) {
    end = items.find(',', start);
    const std::string item(trimmed(std::string_view(items).substr(start, end - start)));
    std::vector<std::string> networks{item};
    if (lower_case(item) == "any") networks = {"0.0.0.0/0", "::/0"};
    if (lower_case(item) == "default") {
      networks = {"127.0.0.0/8",    "10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16",
                  "169.254.0.0/16", "::1",        "fc00::/7",      "fe80::/10"};
      has_own_subnets_ = true;
    }
    for (const std::string& text : networks) {
      const Result<Network> network = Network::parse(text);
      if (!network) return fail(network.error());
      if (const std::optional<HostBytes> host = network->only_host()) {
        hosts_.insert(*host);
      } else {
        networks_.push_back(*network);
      }
    }
  }
  return {};
}

bool AllowList::holds(const HostBytes& host) const {
  const auto covers = [&](const Network& network) { return network.holds(host); };
  return hosts_.contains(host) || std::ranges::any_of(networks_, covers) ||
         (has_own_subnets_ && std::ranges::any_of(own_addresses(), covers, &OwnAddress::subnet));
}

}  // namespace fabscope::bench
