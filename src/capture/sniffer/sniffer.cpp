// An adapter's own copy of a port's traffic, by a sniffer flow or through the firmware.
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <bit>
#include <cstring>
#include <thread>

#include "base/text/units.h"
#include "capture/sniffer/firmware.h"
#include "capture/sniffer/frames.h"
#include "capture/sniffer/receiver.h"
#include "capture/source/bpf.h"
#include "capture/source/plan.h"
#include "wire/link.h"

namespace fabscope::capture {
namespace {

using model::CaptureMethod;
using model::CapturePort;
using model::DropPlace;

/// After this long without a packet the thread sleeps until the adapter interrupts. Until then it
/// polls, so that a busy link costs no system call for each packet.
constexpr Duration kPollingSpell = 1ms;
/// Between polls, where the adapter's stamps make a late look harmless.
constexpr Duration kNap = 20us;

/// Whole pages, as ibdump found that the sniffer needs. On Ethernet the verbs MTU is only a floor.
std::uint32_t buffer_size_for(const ibv_port_attr& port, bool jumbo) {
  const std::uint32_t size = port.active_mtu == IBV_MTU_4096 ? 8192 : 4096;
  if (jumbo) return 16384;
  return port.link_layer == IBV_LINK_LAYER_ETHERNET && port.active_mtu >= IBV_MTU_2048 ? 2 * size : size;
}

Result<std::uint64_t> mac_address_of(const std::optional<std::string>& interface) {
  const Descriptor probe(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  ifreq request{};
  interface.value_or("").copy(request.ifr_name, IFNAMSIZ - 1);
  if (ioctl(probe.get(), SIOCGIFHWADDR, &request) != 0)
    return fail("cannot tell the directions apart without the port's MAC address: {}", errno_text());
  return load<std::uint64_t>(reinterpret_cast<const std::uint8_t*>(request.ifr_hwaddr.sa_data),
                             std::endian::big) >>
         16;
}

/// ConnectX-3 sniffed wrongly or not at all before these releases. Later adapters' numbers start above 2.
Result<> check_firmware_release(const char* release, bool ethernet) {
  const char* oldest = ethernet ? "2.11.1140" : "2.33.1330";
  if (release[0] == '\0' || strverscmp(release, oldest) >= 0) return {};
  return fail("its firmware {} cannot sniff; that takes {} or later", release, oldest);
}

class SnifferSource final : public Source {
 public:
  SnifferSource(verbs::Device device, const SourcePlan& plan, const CapturePort& port)
      : device_(std::move(device)), bpf_(plan.bpf), decapsulates_(plan.decapsulate) {
    tap_.method = port.method.value_or(CaptureMethod::verbs);
    tap_.device = port.device;
    tap_.port = port.port;
    tap_.places = {DropPlace::adapter, DropPlace::output};
  }

  Result<> open(const SourcePlan& plan, const CapturePort& port) {
    const auto state = device_.port(port.port);
    if (!state) return fail(state.error());
    const bool ethernet = state->link_layer == IBV_LINK_LAYER_ETHERNET;
    link_type_ = ethernet ? wire::link_type::kEthernet : wire::link_type::kInfiniband;
    if (Result<> compiled = bpf_.prepare(*link_type_); !compiled) return compiled;
    if (Result<> recent = check_firmware_release(device_.limits().fw_ver, ethernet); !recent) return recent;
    const auto shape = shape_for(plan, *state);
    if (!shape) return fail(shape.error());

    if (tap_.method == CaptureMethod::firmware) {
      auto firmware = FirmwareSniffer::prepare(port, plan.firmware_device, plan.direction);
      if (!firmware) return fail(firmware.error());
      firmware_ = std::move(*firmware);
    } else if (plan.direction != Direction::both) {
      const auto address = ethernet ? mac_address_of(port.interface) : Result<std::uint64_t>(state->lid);
      if (!address) return fail(address.error());
      direction_ = {plan.direction, *address, state->lmc};
    }

    auto receiver = Receiver::create(device_, *shape);
    if (!receiver) return fail(receiver.error());
    receiver_ = std::move(*receiver);
    tap_.clock = receiver_->has_adapter_clock() ? model::CaptureClock::adapter : model::CaptureClock::host;
    return firmware_ ? firmware_->attach(receiver_->queue_pair()->qp_num) : create_flow(port);
  }

  Result<> run(Sink& sink) override {
    Result<> result = receive(sink);
    flow_.reset();
    if (const Result<> detached = firmware_ ? firmware_->detach() : Result<>(); !detached) {
      if (!result) sink.warn(result.error().message);
      result = detached;
    }
    // What the adapter had already delivered: no more than there are buffers.
    for (std::size_t left = receiver_->shape().buffers; result && left > 0;) {
      const auto count = deliver_batch(sink);
      if (!count) result = fail(count.error());
      left = count.value_or(0) == 0 ? 0 : left - std::min(left, *count);
    }
    if (backlogs_ > 0) {
      sink.warn(fmt::format(
          "{} the capture fell {} behind, and the adapter may have dropped some; enlarge the buffer",
          counted(backlogs_, "time"), counted(receiver_->shape().buffers, "packet")));
    }
    return result ? result : fail("{}: {}", tap_.name(), result.error().message);
  }

 private:
  [[nodiscard]] Result<Receiver::Shape> shape_for(const SourcePlan& plan, const ibv_port_attr& state) const {
    const auto most =
        static_cast<std::uint32_t>(std::min(device_.limits().max_qp_wr, device_.limits().max_cqe));
    if (plan.buffer_count > most)
      return fail("the adapter takes at most {}", counted(most, "receive buffer"));
    const std::uint32_t size = buffer_size_for(state, plan.jumbo);
    const auto fitting =
        static_cast<std::uint32_t>(std::clamp<std::uint64_t>(plan.buffer_size / size, 1, most));
    return Receiver::Shape{static_cast<std::uint8_t>(tap_.port.value_or(1)),
                           link_type_ == wire::link_type::kEthernet,
                           plan.buffer_count.value_or(std::bit_floor(fitting)), size};
  }

  Result<> create_flow(const CapturePort& port) {
    ibv_flow_attr wanted{
        .type = IBV_FLOW_ATTR_SNIFFER, .size = sizeof wanted, .port = receiver_->shape().port};
    auto flow = verbs::own(ibv_create_flow(receiver_->queue_pair(), &wanted), "create a sniffer flow");
    if (!flow && errno == EPERM) return fail("capturing needs the capability CAP_NET_RAW; run it with sudo");
    if (!flow && port.driver.starts_with("mlx4"))
      return fail("{}; load mlx4_core with log_num_mgm_entry_size=-1", flow.error().message);
    if (!flow) return fail(flow.error());
    flow_ = std::move(*flow);
    return {};
  }

  Result<> receive(Sink& sink) {
    auto last_packet = std::chrono::steady_clock::time_point();
    for (bool idle = false; sink.proceed(idle);) {
      const auto count = deliver_batch(sink);
      if (!count) return fail(count.error());
      idle = false;
      const auto now = std::chrono::steady_clock::now();
      if (*count > 0) {
        last_packet = now;
      } else if (now - last_packet >= kPollingSpell) {
        const auto woken = receiver_->sleep(kTick);
        if (!woken) return fail(woken.error());
        idle = !*woken;
      } else if (receiver_->has_adapter_clock()) {
        std::this_thread::sleep_for(kNap);
      }
    }
    return {};
  }

  Result<std::size_t> deliver_batch(Sink& sink) {
    const auto arrivals = receiver_->poll();
    if (!arrivals) return fail(arrivals.error());
    note_backlog(arrivals->size());
    if (arrivals->empty()) return 0;
    for (const Receiver::Arrival& arrival : *arrivals) {
      if (arrival.status != IBV_WC_SUCCESS) [[unlikely]] {
        return fail(
            "the sniffer has stopped: {}{}", ibv_wc_status_str(arrival.status),
            arrival.status == IBV_WC_LOC_LEN_ERR ? "; a packet was too long, so ask for jumbo buffers" : "");
      }
      packets::Record record{arrival.time, receiver_->data(arrival), arrival.length, link_type_.value_or(0)};
      const bool goes_our_way = direction_.passes(record);
      if (decapsulates_) decapsulate(record);
      if (goes_our_way && bpf_.matches(record)) {
        sink.take(record);
      } else {
        sink.count_filtered(1);
      }
    }
    if (const Result<> posted = receiver_->give_back(*arrivals); !posted) return fail(posted.error());
    return arrivals->size();
  }

  /// The adapter counts no drops, but it cannot have run out of buffers unless as many packets as
  /// there are buffers came without the queue once being found empty.
  void note_backlog(std::size_t batch) {
    const std::uint64_t before = std::exchange(unbroken_run_, unbroken_run_ + batch);
    if (before < receiver_->shape().buffers && unbroken_run_ >= receiver_->shape().buffers) ++backlogs_;
    if (batch < verbs::StampedQueue::kBatch) unbroken_run_ = 0;
  }

  // The attachment goes before the queue pair, and the device last.
  verbs::Device device_;
  std::unique_ptr<Receiver> receiver_;
  verbs::Owned<ibv_flow> flow_;
  std::optional<FirmwareSniffer> firmware_;

  BpfFilter bpf_;
  DirectionFilter direction_;
  bool decapsulates_;
  std::uint64_t unbroken_run_ = 0;
  std::uint64_t backlogs_ = 0;
};

}  // namespace

Result<std::unique_ptr<Source>> open_sniffer(const SourcePlan& plan, const CapturePort& port) {
  if (port.method == CaptureMethod::firmware && !plan.firmware) {
    return fail(
        "{}: only the firmware can sniff this port. That writes to the adapter, and has not been tried on "
        "one; give --firmware to go ahead",
        port.name());
  }
  auto device = verbs::Device::open(port.device);
  if (!device) return fail(device.error());
  auto source = std::make_unique<SnifferSource>(std::move(*device), plan, port);
  if (const Result<> opened = source->open(plan, port); !opened)
    return fail("{}: {}", port.name(), opened.error().message);
  return source;
}

}  // namespace fabscope::capture
