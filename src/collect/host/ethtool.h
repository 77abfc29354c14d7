// What only an Ethernet driver can say of its link.
#pragma once

#include "model/host.h"

namespace fabscope::host {

/// Of the counters that `ethtool -S` lists, those of pauses, FEC, bad frames and lost links.
/// Empty if the driver keeps none. `with_frames` adds the count of all that the port received.
model::NamedCounters link_statistics(const std::string& interface, bool with_frames = false);

/// Which priority's sent packets a driver counts under that name, if any's.
std::optional<unsigned> priority_of_sent_packets(std::string_view statistic);
/// Empty unless the driver counts them for every priority.
std::vector<std::uint64_t> sent_packets_by_priority(const std::string& interface);

/// "mlx5_core". Empty if it does not say.
std::string driver_of_interface(const std::string& interface);

/// The kernel's ETHTOOL_FEC_* bits. Nothing if the driver does not say.
std::optional<std::uint32_t> active_fec_bits(const std::string& interface);
/// The kernel has one bit for both Reed-Solomon codes, and the speed of a lane decides between them. `lanes`
/// is zero if unknown.
model::FecMode::Code fec_code_of(std::uint32_t bits, std::optional<std::uint64_t> bits_per_second,
                                 unsigned lanes);

}  // namespace fabscope::host
