// The firmware sniffer, which the InfiniBand ports of ConnectX-4 and later need.
#pragma once

#include "capture/process/helper.h"
#include "capture/source/source.h"

namespace fabscope::capture {

/// The attachment outlives a process, so a helper holds it and detaches however the capture ends,
/// SIGKILL included. The helper shares the open device, which keeps the queue pair alive until then.
class FirmwareSniffer {
 public:
  /// Call it with the device open and nothing made from it yet. `adapter` is the user's name for it
  /// in mstflint. It checks the library and the adapter, and writes nothing.
  static Result<FirmwareSniffer> prepare(const model::CapturePort& port,
                                         const std::optional<std::string>& adapter, Direction direction);

  /// If one direction fails, the other is detached again.
  Result<> attach(std::uint32_t queue_pair);
  /// The destructor does it too, but can tell no one of a failure except on standard error.
  Result<> detach();

 private:
  explicit FirmwareSniffer(std::unique_ptr<Helper> helper) : helper_(std::move(helper)) {}

  std::unique_ptr<Helper> helper_;
};

/// For when the helper was killed as well. It refuses while a capture runs on the port. False if no
/// attachment was noted: the command is then sent without the number of the queue pair, which the firmware
/// may need.
Result<bool> detach_firmware_sniffer(const model::CapturePort& port);

}  // namespace fabscope::capture
