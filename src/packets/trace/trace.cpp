#include "packets/trace/trace.h"

#include "base/os/interrupt.h"
#include "packets/dissect/dissect.h"
#include "packets/dissect/ucx_view.h"
#include "packets/file/parts.h"
#include "packets/flow/copy_filter.h"
#include "packets/flow/mirror_filter.h"
#include "packets/trace/marks.h"
#include "wire/link.h"

namespace fabscope::packets {
namespace {

using Kind = model::FlowTrace::Kind;

/// Picks one flow's packets out of a capture, by what the first reading learnt of it.
class FlowTracer {
 public:
  explicit FlowTracer(const model::Flow& flow) : flow_(&flow) {}

  /// Queue pairs are used again, by later flows between the same hosts.
  [[nodiscard]] bool is_alive_at(Time time) const {
    return time >= flow_->first_seen && time <= flow_->last_seen;
  }

  void add_pause(const Packet& packet) { mark(packet, Kind::pause, highest_.value_or(0)); }

  void add(const Packet& packet) {
    const bool is_datagram = packet.opcode->service == wire::Service::ud;
    if (is_datagram != (flow_->transport == model::Transport::ud)) return;
    const auto deth = deth_of(packet);
    const auto runs = [&](Address src, Address dst, const auto& src_qp, const auto& dest_qp) {
      return packet.src == src && packet.dst == dst && dest_qp == packet.dest_qp &&
             (!deth || src_qp == deth->get<"srcqp">());
    };
    const bool forward = runs(flow_->src, flow_->dst, flow_->src_qp, flow_->dest_qp);
    const bool backward = runs(flow_->dst, flow_->src, flow_->dest_qp, flow_->src_qp);
    if (flow_->is_ucx_over_ud()) {
      if (forward || backward) add_ucx(packet, forward);
    } else if (packet.opcode->is_reply()) {
      CopyFilter& copies = packet.opcode->operation == wire::Operation::cnp ? cnp_copies_ : reply_copies_;
      if (backward && !copies.is_copy(packet)) add_reply(packet);
    } else if (forward && !request_copies_.is_copy(packet)) {
      add_request(packet, place(packet.psn));
    }
  }

  void finish(model::FlowTrace& trace) { marks_.finish(trace); }

 private:
  template <unsigned Bits>
  [[nodiscard]] Position place(Serial<Bits> psn) const {
    return psn.near(highest_.value_or(psn.value()));
  }

  /// Where a tap leaves every checksum unfilled, the flow has no bad ones.
  [[nodiscard]] bool is_damaged(const Packet& packet) const {
    return packet.icrc == Checksum::bad && flow_->bad_icrc() > 0U;
  }

  void mark(const Packet& packet, Kind kind, Position psn) {
    marks_.add({{packet.time, packet.frame}, psn, kind});
  }

  void add_request(const Packet& packet, Position at) {
    if (is_damaged(packet)) {
      // Its PSN may be what was damaged.
      if (highest_ == at - 1) highest_ = at;
      return mark(packet, Kind::damaged, highest_.value_or(at));
    }
    // Some senders of plain datagrams leave the PSN alone.
    const bool is_numbered =
        flow_->transport != model::Transport::ud || flow_->is_ucx_over_ud() || flow_->sequence.duplicates;
    const bool is_old = is_numbered && highest_ && at <= *highest_;
    if (!is_old) highest_ = at;
    mark(packet, is_old ? Kind::resend : Kind::request, at);
  }

  void add_reply(const Packet& packet) {
    const Position at = place(packet.psn);
    const bool is_cnp = packet.opcode->operation == wire::Operation::cnp;
    if (is_cnp || packet.congestion_echo) mark(packet, Kind::cnp, highest_.value_or(0));
    if (is_cnp) return;
    if (is_damaged(packet)) return mark(packet, Kind::damaged, highest_.value_or(at));
    const auto aeth = aeth_of(packet);
    const wire::Answer answer = aeth ? wire::Syndrome{aeth->get<"syndrome">()}.answer() : wire::Answer::ack;
    if (answer == wire::Answer::nak) return mark(packet, Kind::nak, at);
    if (answer == wire::Answer::rnr_nak) return mark(packet, Kind::rnr_nak, at);
    // A read takes a PSN for each of its responses, and is asked for again from any of them.
    if (packet.opcode->operation == wire::Operation::read_response)
      highest_ = std::max(highest_.value_or(at), at);
    mark(packet, Kind::answer, at);
  }

  void add_ucx(const Packet& packet, bool forward) {
    if ((forward ? request_copies_ : reply_copies_).is_copy(packet)) return;
    const auto ucx = UcxUdView::of(packet);
    if (!ucx) return;
    const std::uint32_t endpoint = ucx->header.get<"dest_ep">();
    const auto request = ucx->request();
    const bool is_ours = request ? forward && flow_->ucx_src.endpoint == request->get<"ep">()
                                 : (forward ? flow_->ucx_dst : flow_->ucx_src).endpoint == endpoint;
    if (!is_ours) return;
    if (forward && ucx->has_data()) add_request(packet, place(wire::UcxPsn(ucx->header.get<"psn">())));
    if (forward || ucx->has_data()) return;
    const Position acknowledged = place(wire::UcxPsn(ucx->header.get<"ack_psn">()));
    const bool is_nack = ucx->kind == wire::UcxKind::nack;
    mark(packet, is_nack ? Kind::nak : Kind::answer, acknowledged + (is_nack ? 1 : 0));
  }

  const model::Flow* flow_;
  CopyFilter request_copies_;
  CopyFilter reply_copies_;
  CopyFilter cnp_copies_;
  std::optional<Position> highest_;
  MarkKeeper marks_;
};

bool asks_for_pause(const Packet& packet) {
  bool asks = false;
  if (packet.content == Content::pause)
    wire::for_each_pause(packet.payload,
                         [&](auto /*priority*/, std::uint16_t quanta) { asks |= quanta > 0; });
  return asks;
}

void hand_out(const Packet& packet, std::span<FlowTracer> tracers) {
  const bool is_pause = asks_for_pause(packet);
  for (FlowTracer& tracer : tracers) {
    if (!tracer.is_alive_at(packet.time)) continue;
    if (is_pause) tracer.add_pause(packet);
    if (packet.has_transport()) tracer.add(packet);
  }
}

}  // namespace

std::vector<model::FlowTrace> trace_flows(const model::Capture& capture,
                                          std::span<const input::DeferredFile> files,
                                          std::span<const model::Flow* const> flows) {
  std::vector<FlowTracer> tracers;
  tracers.reserve(flows.size());
  for (const model::Flow* flow : flows) tracers.emplace_back(*flow);

  MirrorFilter mirror;
  std::uint64_t frames = 0;
  std::uint64_t packets = 0;
  Packet packet;
  Parts parts(files);
  parts.for_each([&](Reader& reader) {
    // A file that is still being written may have grown since.
    while (packets < capture.stats.packets && !reader.peek().empty()) {
      for (const Record& record : reader.next()) {
        dissect_each(record, ++frames, packet, [&] {
          ++packets;
          if (!capture.stats.doubled || !packet.has_transport() || !mirror.is_copy(packet))
            hand_out(packet, tracers);
        });
      }
    }
    return packets < capture.stats.packets;
  });

  std::vector<model::FlowTrace> traces(flows.size());
  for (std::size_t index = 0; index < flows.size(); ++index) {
    traces[index].flow = flows[index];
    traces[index].source = capture.name();
    if (packets >= capture.stats.packets) {
      tracers[index].finish(traces[index]);
      if (const auto& marks = traces[index].close_up; !marks.empty())
        traces[index].close_up_start = capture.locate(marks.front().at.frame);
    } else {
      traces[index].obstacle =
          interrupted() ? "the check was interrupted" : "the capture changed while it was checked";
    }
  }
  return traces;
}

}  // namespace fabscope::packets
