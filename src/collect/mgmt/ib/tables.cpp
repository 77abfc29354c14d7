#include "collect/mgmt/ib/tables.h"

#include "wire/smp.h"

namespace fabscope::mgmt {
namespace {

constexpr std::uint32_t kLidsInBlock = 64;

/// Each switch is asked for one block after another, so that one that dies costs one time-out.
class TableReader {
 public:
  TableReader(SmpClient& client, model::Fabric& fabric) : client_(client), fabric_(fabric) {}

  void start(model::NodeIndex node, std::optional<Lid> only) {
    client_.get({{node, 0},
                 wire::smp::kSwitchInfo,
                 0,
                 [this, node, only](Bytes data) {
                   const std::uint32_t top = std::min<std::uint32_t>(
                       wire::View<wire::kSwitchInfo>::of(data)->get<"linearfdbtop">(), Lid::kLastUnicast);
                   fabric_.nodes[node].forwarding.assign(top + 1, model::Node::kNoRoute);
                   fabric_.nodes[node].forwarding_is_partial = only.has_value();
                   const std::uint32_t first = only.value_or(Lid{}).value / kLidsInBlock;
                   if (first <= top / kLidsInBlock)
                     read_block(node, first, only ? first : top / kLidsInBlock);
                 },
                 give_up(node)});
  }

 private:
  std::function<void(const std::string&)> give_up(model::NodeIndex node) {
    return [this, node](const std::string& reason) {
      fabric_.nodes[node].forwarding_is_partial = true;
      fabric_.unanswered.push_back({{node, 0}, model::UnansweredQuery::Subject::routes, reason});
    };
  }

  void read_block(model::NodeIndex node, std::uint32_t block, std::uint32_t last) {
    client_.get({{node, 0},
                 wire::smp::kLinearForwarding,
                 block,
                 [this, node, block, last](Bytes data) {
                   const auto rest =
                       std::span(fabric_.nodes[node].forwarding).subspan(std::size_t{block} * kLidsInBlock);
                   std::ranges::copy(up_to(data, rest.size()), rest.begin());
                   if (block < last) read_block(node, block + 1, last);
                 },
                 give_up(node)});
  }

  SmpClient& client_;
  model::Fabric& fabric_;
};

/// A subnet manager turns adaptive routing on for all the switches that have it, so a few speak for the rest.
void ask_about_adaptive_routing(SmpClient& client, model::Fabric& fabric) {
  constexpr std::uint16_t kSwitchIb = 0xcb20;
  unsigned still_to_ask = 3;
  for (model::NodeIndex index = 0; index < fabric.nodes.size() && still_to_ask > 0; ++index) {
    const model::Node& node = fabric.nodes[index];
    if (!node.is_switch() || node.vendor_id != NodeAccess::kMellanox || node.device_id < kSwitchIb) continue;
    --still_to_ask;
    client.get({{index, 0}, wire::smp::kMellanoxAdaptiveRouting, 0, [&fabric](Bytes data) {
                  if (wire::View<wire::kMellanoxAdaptiveRouting>::of(data)->get<"enabled">() != 0)
                    fabric.subnets.front().adaptive_routing = true;
                }});
  }
}

}  // namespace

Result<> read_forwarding_tables(SmpClient& client, model::Fabric& fabric, std::optional<Lid> only) {
  TableReader reader(client, fabric);
  ask_about_adaptive_routing(client, fabric);
  for (model::NodeIndex node = 0; node < fabric.nodes.size(); ++node) {
    if (fabric.nodes[node].is_switch()) client.later([&reader, node, only] { reader.start(node, only); });
  }
  return client.run();
}

}  // namespace fabscope::mgmt
