// What a test needs to know of the host that it runs on.
#pragma once

#include <sched.h>

#include "bench/protocol/net.h"
#include "model/link_test.h"
#include "wire/qperf.h"

namespace fabscope::bench {

/// The host's name, its processors and this program's version.
model::TestEnd identify_host();

/// The answer to `conf`.
wire::qperf::Configuration describe_host();
/// "8 Cores: Intel Xeon 2.1GHz", from the text of /proc/cpuinfo.
std::string describe_processors(std::string_view cpuinfo);

/// Since the host started.
model::CpuTimes read_cpu_times();
model::CpuTimes operator-(const model::CpuTimes& end, const model::CpuTimes& start);

/// In qperf's order.
inline constexpr std::array kCpuClasses{
    &model::CpuTimes::real,   &model::CpuTimes::user,     &model::CpuTimes::nice,
    &model::CpuTimes::kernel, &model::CpuTimes::idle,     &model::CpuTimes::io_wait,
    &model::CpuTimes::irq,    &model::CpuTimes::soft_irq, &model::CpuTimes::steal};

struct Interface {
  std::string name;
  std::optional<std::uint64_t> bits_per_second;
  /// Of the port under an IPoIB interface.
  std::optional<std::uint64_t> port_guid;
};

/// The one that has this address. Its name is empty if none does.
Interface interface_with(const HostBytes& address);

/// Keeps the calling thread on some processors for as long as it lives. May throw Abort.
class CpuPinning {
 public:
  explicit CpuPinning(std::optional<std::uint32_t> cpu);
  /// Only a preference, so a refusal is no failure.
  explicit CpuPinning(const cpu_set_t& processors);
  CpuPinning(const CpuPinning&) = delete;
  CpuPinning& operator=(const CpuPinning&) = delete;
  ~CpuPinning();

 private:
  std::optional<cpu_set_t> before_;
};

}  // namespace fabscope::bench
