// What became of every packet of a live capture, and where one can be made.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"

namespace fabscope::model {

enum class CaptureMethod : std::uint8_t { interface, verbs, firmware, stream };

/// Who stamps the packets.
enum class CaptureClock : std::uint8_t { kernel, adapter, host, stream };

/// In the order in which a packet passes them.
enum class DropPlace : std::uint8_t { upstream, adapter, interface, kernel, output };
inline constexpr std::array kDropPlaces{DropPlace::upstream, DropPlace::adapter, DropPlace::interface,
                                        DropPlace::kernel, DropPlace::output};

enum class CaptureEnd : std::uint8_t { signal, count, size, duration, incidents, input, closed_pipe, error };

enum class Trigger : std::uint8_t { nak, rnr, resend, expression, signal };

std::string_view name_of(CaptureMethod method);
std::string_view name_of(CaptureClock clock);
std::string_view name_of(DropPlace place);
std::string_view name_of(CaptureEnd end);
std::string_view name_of(Trigger trigger);

/// A count for each place. It is unknown until something, if only zero, has been added to it.
class Drops {
 public:
  void add(DropPlace place, std::uint64_t count) {
    auto& total = counts_.at(static_cast<std::size_t>(place));
    total = total.value_or(0) + count;
  }
  [[nodiscard]] std::optional<std::uint64_t> at(DropPlace place) const {
    return counts_.at(static_cast<std::size_t>(place));
  }
  /// The sum of those that are known.
  [[nodiscard]] std::uint64_t counted() const;

 private:
  std::array<std::optional<std::uint64_t>, kDropPlaces.size()> counts_;
};

/// Where the packets come from.
struct Tap {
  /// "mlx5_0:1", "eth0", or the name of the stream.
  [[nodiscard]] std::string name() const;
  /// "interface 0, kernel 12, output 0", with "unknown" where it is.
  [[nodiscard]] std::string drops_by_place(const Drops& drops) const;

  CaptureMethod method = CaptureMethod::interface;
  CaptureClock clock = CaptureClock::kernel;
  std::optional<std::string> device;
  std::optional<unsigned> port;
  std::optional<std::string> interface;
  std::string stream;
  /// Where a packet from this tap can get lost.
  std::vector<DropPlace> places;
};

struct WrittenFile {
  std::string name;
  std::uint64_t packets = 0;
  std::uint64_t bytes = 0;
};

/// One firing of the flight recorder.
struct Incident {
  Time time;
  Trigger trigger = Trigger::nak;
  /// The packet that fired it, as `decode` prints it. Empty for a signal.
  std::string packet;
  std::string file;
};

struct CaptureSummary {
  /// Every packet that is known of.
  [[nodiscard]] std::uint64_t packets() const { return written + filtered + discarded + drops.counted(); }
  /// Unknown if any place cannot say.
  [[nodiscard]] std::optional<std::uint64_t> dropped() const;

  Tap tap;
  Time started;
  Time ended;
  CaptureEnd end = CaptureEnd::signal;
  std::optional<std::string> error;

  std::uint64_t written = 0;
  std::uint64_t written_bytes = 0;  ///< of the packets alone
  std::uint64_t filtered = 0;
  /// Those of `filtered` that were neither RDMA nor flow control.
  std::uint64_t other_traffic = 0;
  /// Far from any trigger of the flight recorder, or past a limit.
  std::uint64_t discarded = 0;
  Drops drops;

  std::vector<WrittenFile> files;  ///< those that are left
  std::uint64_t files_removed = 0;
  std::optional<std::vector<Incident>> incidents;  ///< only a flight recorder has a list
};

/// A port of an adapter, and how it can be captured.
struct CapturePort {
  [[nodiscard]] std::string name() const { return device + ':' + std::to_string(port); }

  std::string device;
  unsigned port = 1;
  std::string driver;
  std::string link_layer;
  std::optional<std::string> interface;
  /// None if it cannot be.
  std::optional<CaptureMethod> method;
  /// What the method takes, or why there is none.
  std::string note;
  std::optional<std::string> pci_address;
};

}  // namespace fabscope::model
