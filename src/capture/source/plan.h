// What to capture from.
#pragma once

#include "base/ids.h"
#include "capture/source/source.h"

namespace fabscope::capture {

struct SourcePlan {
  // At most one of these three. With none, it is the first port that can be captured.
  std::optional<DeviceChoice> device;
  std::optional<std::string> interface;
  /// A capture file, or "-".
  std::optional<std::string> stream;

  std::string bpf;
  Direction direction = Direction::both;
  /// How much of each packet anything later will look at.
  std::uint32_t bytes_needed = packets::kLargestRecord;
  /// No less than that. An sFlow datagram has headers all the way through.
  std::uint32_t sflow_bytes_needed = packets::kLargestRecord;
  /// For packets that wait, in the kernel or in the adapter's receive buffers.
  std::uint64_t buffer_size = std::uint64_t{64} << 20;
  bool promiscuous = true;

  // For the two sniffers.
  std::optional<std::uint32_t> buffer_count;  ///< in place of `buffer_size`
  bool jumbo = false;
  bool firmware = false;
  /// mstflint's name for the adapter, if not the device's own.
  std::optional<std::string> firmware_device;
  /// Take ibdump's 16 bytes of port mirroring off the packets that have them.
  bool decapsulate = false;
};

// Each starts to collect packets at once. `port` is that whose traffic the source carries.
Result<std::unique_ptr<Source>> open_interface(const SourcePlan& plan, const std::string& name,
                                               const model::CapturePort* port);
Result<std::unique_ptr<Source>> open_sniffer(const SourcePlan& plan, const model::CapturePort& port);
Result<std::unique_ptr<Source>> open_stream(const SourcePlan& plan, const std::string& path);

}  // namespace fabscope::capture
