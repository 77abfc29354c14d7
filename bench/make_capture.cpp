// Writes a healthy RoCEv2 capture: many RC flows of four-packet writes, each acknowledged.
#include <random>
#include <span>

#include "packets/file/output_file.h"
#include "support/frames.h"
#include "wire/link.h"
#include "wire/transport.h"

namespace fabscope {
namespace {

constexpr std::uint32_t kHosts = 64;
constexpr std::uint32_t kPacketsInWrite = 4;

enum class Order : std::uint8_t {
  random_writes,   ///< a flow is picked at random for each write and each acknowledgement
  random_packets,  ///< for each packet
  /// The flows take turns, packet by packet. As NCCL's on InfiniBand, they are all between two hosts, start
  /// at PSN 0, and have no port to tell them apart.
  in_step,
};

struct Settings {
  std::string path;
  std::uint64_t packets = 0;
  std::uint32_t flows = 0;
  std::uint32_t mtu = 0;
  std::uint32_t snap_length = 0;
  Order order = Order::random_writes;
};

struct Sender {
  std::uint32_t psn = 0;
  std::uint32_t step = 0;
  std::uint32_t messages = 0;
};

test::Roce next_packet(std::uint32_t flow, Sender& sender, const Settings& settings) {
  const std::uint32_t mtu = settings.mtu;
  test::Roce packet{
      .src = 1 + (flow % kHosts), .dst = 1 + kHosts + (flow / 7 % kHosts), .qp = 0x100 + (2 * flow)};
  packet.port = static_cast<std::uint16_t>(50'100 + (flow % 4000));
  if (settings.order == Order::in_step) packet = {.qp = packet.qp, .port = 0};
  const std::uint32_t step = std::exchange(sender.step, (sender.step + 1) % (kPacketsInWrite + 1));
  if (step == kPacketsInWrite) {
    std::swap(packet.src, packet.dst);
    ++packet.qp;
    packet.opcode = test::op::kAck;
    packet.psn = sender.psn - 1;
    packet.msn = ++sender.messages;
    return packet;
  }
  packet.ack_request = step == kPacketsInWrite - 1;
  packet.opcode = packet.ack_request ? test::op::kWriteLast : test::op::kWriteMiddle;
  if (step == 0) packet.opcode = test::op::kWriteFirst;
  packet.dma_length = kPacketsInWrite * mtu;
  packet.psn = sender.psn++;
  packet.size = mtu;
  return packet;
}

Result<> write_capture(const Settings& settings) {
  auto file = packets::OutputFile::create(settings.path, packets::Writer::Format::pcap, {});
  if (!file) return fail(file.error());
  std::mt19937 random(settings.flows);
  std::vector<Sender> senders(settings.flows);
  const bool in_step = settings.order == Order::in_step;
  for (Sender& sender : senders) sender.psn = in_step ? 0 : static_cast<std::uint32_t>(random());

  Time time = time_from(1'700'000'000, 0);
  std::uint32_t flow = 0;
  for (std::uint64_t count = 0; count < settings.packets; ++count) {
    const bool inside_write = senders[flow].step % kPacketsInWrite != 0;
    if (settings.order != Order::random_writes || !inside_write)
      flow = static_cast<std::uint32_t>((in_step ? count : random()) % settings.flows);
    const test::Buffer frame = test::frame_of(next_packet(flow, senders[flow], settings));
    time += Duration(50 + (random() % 100));
    Result<> done = file->add({time, up_to(frame, settings.snap_length),
                               static_cast<std::uint32_t>(frame.size()), wire::link_type::kEthernet});
    if (done && count % 1024 == 0) done = file->flush();
    if (!done) return done;
  }
  const Result<> finished = file->finish();
  return finished ? file->output().publish() : finished;
}

}  // namespace
}  // namespace fabscope

int main(int argc, char** argv) try {
  const std::span arguments(argv, static_cast<std::size_t>(argc));
  if (arguments.size() != 7)
    throw std::invalid_argument("usage: make_capture FILE PACKETS FLOWS MTU SNAP_LENGTH ORDER");
  const auto number = [&](std::size_t index) {
    return static_cast<std::uint32_t>(std::stoul(arguments[index]));
  };
  const auto written = fabscope::write_capture(
      {arguments[1], number(2), number(3), number(4), number(5), static_cast<fabscope::Order>(number(6))});
  if (!written) throw std::runtime_error(written.error().message);
  return 0;
} catch (const std::exception& error) {
  static_cast<void>(std::fprintf(stderr, "%s\n", error.what()));
  return 1;
}
