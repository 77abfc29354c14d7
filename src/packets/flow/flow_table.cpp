#include "packets/flow/flow_table.h"

#include <set>
#include <tuple>
#include <unordered_map>

#include "base/text/text.h"

namespace fabscope::packets {
namespace {

/// "rc/192.0.2.1/192.0.2.2/0x00003f": only what every tap on the flow's way sees alike.
std::string base_id(const model::Flow& flow) {
  const std::string transport = lower_case(name_of(flow.transport));
  TextBuffer id;
  id << (transport.empty() ? "unknown" : transport) << '/' << flow.src.text() << '/' << flow.dst.text()
     << '/';
  if (flow.dest_qp) id << Hex{*flow.dest_qp, 6};
  if (flow.src_qp && (flow.transport == model::Transport::ud || !flow.dest_qp)) {
    id << (flow.dest_qp ? "/from-" : "from-") << Hex{*flow.src_qp, 6};
  }
  if (flow.ucx_dst.endpoint) id << "/ep-" << *flow.ucx_dst.endpoint;
  return std::string(id.view());
}

bool discount(model::Checksums& checksums) {
  if (checksums.good > 0 || checksums.bad.count < 2) return false;
  checksums = {};
  return true;
}

}  // namespace

/// A fabric damages some packets, not all. If all look damaged and the flows go on regardless, the
/// checksums were added after the tap, or the capture was rewritten.
void FlowTable::discount_unfilled_checksums() {
  std::set<HostPair> rejected;
  for (const model::Flow& flow : flows_) {
    const auto& stall = flow.sequence.stall;
    if (stall && !stall->worked_before && stall->cause == model::Stall::Cause::unanswered)
      rejected.insert({flow.src, flow.dst});
  }
  for (PathEntry& entry : paths_) {
    if (!rejected.contains(entry.key)) entry.path.checksums_unfilled = discount(entry.path.icrc);
    discount(entry.path.vcrc);
  }
  for (model::Flow& flow : flows_) {
    if (flow.request_icrc.bad && path({flow.src, flow.dst}).path.checksums_unfilled) flow.request_icrc = {};
    if (flow.reply_icrc.bad && path({flow.dst, flow.src}).path.checksums_unfilled) flow.reply_icrc = {};
  }
}

void FlowTable::finish(model::Capture& capture) {
  discount_unfilled_checksums();
  for (const PathEntry& entry : paths_) {
    if (entry.path.packets > 0) capture.paths.push_back(entry.path);
  }

  std::ranges::sort(flows_, {}, [](const model::Flow& flow) {
    return std::tie(flow.first_seen, flow.src, flow.dst, flow.dest_qp, flow.src_qp, flow.last_seen);
  });
  std::unordered_map<std::string, unsigned> uses;
  for (model::Flow& flow : flows_) {
    flow.id = base_id(flow);
    if (const unsigned use = ++uses[flow.id]; use > 1) flow.id += '/' + std::to_string(use);
  }
  capture.flows = std::move(flows_);
  capture.stats.copies = copies_;
  capture.stats.strays = strays_;
}

}  // namespace fabscope::packets
