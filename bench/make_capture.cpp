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

struct Settings {
  std::string path;
  std::uint64_t packets = 0;
  std::uint32_t flows = 0;
  std::uint32_t mtu = 0;
  std::uint32_t snap_length = 0;
  /// A flow is picked at random for each packet, and not for each write and each acknowledgement.
  bool shuffled = false;
};

struct Sender {
  std::uint32_t psn = 0;
  std::uint32_t step = 0;
  std::uint32_t messages = 0;
};

test::Roce next_packet(std::uint32_t flow, Sender& sender, std::uint32_t mtu) {
  test::Roce packet{
      .src = 1 + (flow % kHosts), .dst = 1 + kHosts + (flow / 7 % kHosts), .qp = 0x100 + (2 * flow)};
  packet.port = static_cast<std::uint16_t>(50'100 + (flow % 4000));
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
  for (Sender& sender : senders) sender.psn = static_cast<std::uint32_t>(random());

  Time time = time_from(1'700'000'000, 0);
  std::uint32_t flow = 0;
  for (std::uint64_t count = 0; count < settings.packets; ++count) {
    const bool inside_write = senders[flow].step % kPacketsInWrite != 0;
    if (settings.shuffled || !inside_write) flow = static_cast<std::uint32_t>(random() % settings.flows);
    const test::Buffer frame = test::frame_of(next_packet(flow, senders[flow], settings.mtu));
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
    throw std::invalid_argument("usage: make_capture FILE PACKETS FLOWS MTU SNAP_LENGTH SHUFFLED");
  const auto number = [&](std::size_t index) {
    return static_cast<std::uint32_t>(std::stoul(arguments[index]));
  };
  const auto written =
      fabscope::write_capture({arguments[1], number(2), number(3), number(4), number(5), number(6) != 0});
  if (!written) throw std::runtime_error(written.error().message);
  return 0;
} catch (const std::exception& error) {
  static_cast<void>(std::fprintf(stderr, "%s\n", error.what()));
  return 1;
}
