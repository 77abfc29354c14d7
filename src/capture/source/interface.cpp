// A network interface, through libpcap.
#include <net/if.h>
#include <pcap/pcap.h>

#include <climits>

#include "capture/source/bpf.h"
#include "capture/source/packet_socket.h"
#include "capture/source/plan.h"
#include "wire/link.h"
#include "wire/sflow.h"

namespace fabscope::capture {
namespace {

using model::DropPlace;

/// The kernel hands over a block of packets when it is full, or this old.
constexpr std::chrono::milliseconds kBlockTimeout{40};
constexpr int kDispatchBatch = 4096;

class InterfaceSource final : public Source {
 public:
  InterfaceSource(const std::string& name, const model::CapturePort* port) : name_(name) {
    tap_.interface = name;
    tap_.places = {DropPlace::interface, DropPlace::kernel, DropPlace::output};
    if (port == nullptr) return;
    tap_.device = port->device;
    tap_.port = port->port;
  }

  Result<> open(const SourcePlan& plan) {
    if (Result<> activated = activate(plan); !activated) return activated;
    pcap* handle = handle_.get();
    socket_ = pcap_fileno(handle);
    const bool is_loopback = name_ == "lo";
    if (is_loopback) ignore_outgoing(socket_);
    // The second version says which interface a packet was on, which is how its copies are told apart.
    if (name_ == "any" && pcap_set_datalink(handle, DLT_LINUX_SLL2) != 0) return failure();
    const int link = pcap_datalink(handle);
    link_type_ = link == DLT_RAW ? wire::link_type::kRawIp : static_cast<std::uint16_t>(link);

    // Even an empty filter is set, since it is what makes the kernel copy no more than the snap length.
    auto program = BpfProgram::compile(handle, plan.bpf);
    if (program && plan.bytes_needed < plan.sflow_bytes_needed) {
      const auto sflow = BpfProgram::compile(handle, fmt::format("udp dst port {}", wire::kSflowPort));
      program = sflow ? program->cutting(plan.bytes_needed, *sflow) : sflow;
    }
    if (!program) return fail(program.error());
    constexpr std::array kDirections{PCAP_D_INOUT, PCAP_D_IN, PCAP_D_OUT};
    std::array<char, PCAP_ERRBUF_SIZE> ignored{};
    if (pcap_setfilter(handle, program->get()) != 0 ||
        pcap_setdirection(handle, kDirections.at(static_cast<std::size_t>(plan.direction))) != 0 ||
        pcap_setnonblock(handle, 1, ignored.data()) != 0) {
      return failure();
    }
    library_filters_ = plan.direction != Direction::both || name_ == "any" || !plan.bpf.empty();
    knows_interface_drops_ = plan.promiscuous && name_ != "any";
    if (plan.bpf.empty()) return {};

    auto counter = PacketCounter::beside(socket_, is_loopback);
    if (!counter) return fail("{}: {}", name_, counter.error().message);
    counter_ = std::move(*counter);
    // So that the counter starts level with the socket, whatever came before it.
    pcap_stat early{};
    pcap_stats(handle, &early);
    matched_before_counter_ = early.ps_recv;
    return {};
  }

  Result<> run(Sink& sink) override {
    sink_ = &sink;
    Result<> result;
    auto next_count = std::chrono::steady_clock::now();
    for (bool waited_in_vain = false;;) {
      const int count = dispatch();
      if (count < 0) {
        result = failure();
        break;
      }
      if (const auto now = std::chrono::steady_clock::now(); now >= next_count) {
        // It reads two files in sysfs, and an idle socket drops nothing.
        if (count > 0 || counter_) read_counters();
        next_count = now + kTick;
      }
      if (!sink.proceed(waited_in_vain && count == 0)) break;
      waited_in_vain = count < kDispatchBatch && wait_for(socket_, POLLIN, kTick) == 0;
    }
    finish();
    return result;
  }

 private:
  Result<> activate(const SourcePlan& plan) {
    std::array<char, PCAP_ERRBUF_SIZE> message{};
    handle_.reset(pcap_create(name_.c_str(), message.data()));
    pcap* handle = handle_.get();
    if (handle == nullptr) return fail("{}: {}", name_, message.data());
    pcap_set_snaplen(handle, static_cast<int>(plan.sflow_bytes_needed));
    pcap_set_promisc(handle, plan.promiscuous && name_ != "any" ? 1 : 0);
    pcap_set_timeout(handle, static_cast<int>(kBlockTimeout.count()));
    pcap_set_buffer_size(handle, static_cast<int>(std::min<std::uint64_t>(plan.buffer_size, INT_MAX / 2)));
    pcap_set_tstamp_precision(handle, PCAP_TSTAMP_PRECISION_NANO);
    const int status = pcap_activate(handle);
    if (status == PCAP_ERROR_PERM_DENIED)
      return fail("{}: capturing needs the capability CAP_NET_RAW; run it with sudo", name_);
    if (status == PCAP_ERROR_IFACE_NOT_UP) return fail("{}: the interface is down", name_);
    if (status == PCAP_ERROR) return failure();
    return status < 0 ? fail("{}: {}", name_, pcap_statustostr(status)) : Result<>();
  }

  [[nodiscard]] Result<> failure() const { return fail("{}: {}", name_, pcap_geterr(handle_.get())); }

  int dispatch() {
    const auto deliver = [](u_char* context, const pcap_pkthdr* header, const u_char* data) {
      auto& self = *reinterpret_cast<InterfaceSource*>(context);
      ++self.delivered_;
      // With nanosecond precision, `tv_usec` holds nanoseconds.
      self.sink_->take({Time(std::chrono::seconds(header->ts.tv_sec) + Duration(header->ts.tv_usec)),
                        Bytes(data, header->caplen), header->len, self.link_type_.value_or(0)});
    };
    return pcap_dispatch(handle_.get(), kDispatchBatch, deliver, reinterpret_cast<u_char*>(this));
  }

  /// libpcap's totals have 32 bits, so only their steps are used.
  void read_counters() {
    if (counter_) seen_by_counter_ = counter_->read();
    pcap_stat now{};
    if (pcap_stats(handle_.get(), &now) != 0) return;
    const pcap_stat before = std::exchange(counters_, now);
    matched_ += now.ps_recv - before.ps_recv;
    dropped_ += now.ps_drop - before.ps_drop;
    sink_->count_dropped(DropPlace::kernel, now.ps_drop - before.ps_drop);
    // This one steps back when the driver resets its counters, or the interface goes.
    const auto missed = static_cast<std::int32_t>(now.ps_ifdrop - before.ps_ifdrop);
    if (knows_interface_drops_)
      sink_->count_dropped(DropPlace::interface, static_cast<std::uint64_t>(std::max(missed, 0)));
  }

  /// Collects the packets that the kernel has counted and still holds.
  void finish() {
    if (counter_) seen_by_counter_ = counter_->read();
    counter_.reset();
    stop_accepting(socket_);
    const auto owed = [&] { return matched_ - std::min(matched_, dropped_ + delivered_); };
    read_counters();
    for (int quiet_blocks = 0; owed() > 0 && quiet_blocks < (library_filters_ ? 5 : 25);) {
      if (dispatch() > 0) continue;
      ++quiet_blocks;
      poll(nullptr, 0, static_cast<int>(kBlockTimeout.count()));
    }
    read_counters();
    if (library_filters_) {
      sink_->count_filtered(owed());
    } else {
      sink_->count_dropped(DropPlace::kernel, owed());
    }
    sink_->count_filtered(seen_by_counter_ - std::min(seen_by_counter_, matched_ - matched_before_counter_));
  }

  std::string name_;
  std::unique_ptr<pcap, decltype(&pcap_close)> handle_{nullptr, pcap_close};
  int socket_ = -1;
  /// libpcap itself passes over some of what the kernel has counted: the other direction, loopback's
  /// second copies, and what came before the filter was set.
  bool library_filters_ = false;
  bool knows_interface_drops_ = false;
  std::optional<PacketCounter> counter_;
  Sink* sink_ = nullptr;

  pcap_stat counters_{};
  std::uint64_t matched_ = 0;  ///< passed the kernel's filter, whether or not there was room
  std::uint64_t dropped_ = 0;
  std::uint64_t delivered_ = 0;
  std::uint64_t seen_by_counter_ = 0;
  std::uint64_t matched_before_counter_ = 0;
};

}  // namespace

Result<std::unique_ptr<Source>> open_interface(const SourcePlan& plan, const std::string& name,
                                               const model::CapturePort* port) {
  if (name != "any" && if_nametoindex(name.c_str()) == 0)
    return fail("there is no network interface '{}'; for an RDMA device, give --device", name);
  auto source = std::make_unique<InterfaceSource>(name, port);
  if (const Result<> opened = source->open(plan); !opened) return fail(opened.error());
  return source;
}

}  // namespace fabscope::capture
