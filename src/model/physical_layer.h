// What a port's physical layer and the module in it report, whichever tool or attribute asked.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"

namespace fabscope::model {

/// Where a piece of evidence comes from.
struct Provenance {
  std::string source;
  std::optional<Time> seen_at;
};

enum class Medium : std::uint8_t { unknown, passive_copper, active_copper, optical };

/// What a cable says of itself.
struct CableIdentity {
  std::string vendor;
  std::string part_number;
  std::string serial_number;
  std::optional<double> length_meters;
  Medium medium = Medium::unknown;
};

/// A link's forward error correction.
struct FecMode {
  /// `low_latency` is RS(271,257) or RS(272,257+1).
  enum class Code : std::uint8_t { unknown, none, fire_code, rs_528, rs_544, low_latency };

  /// From FECModeActive in InfiniBand's PortInfoExtended, with NVIDIA's further values.
  static FecMode of_mad(std::uint64_t active);

  bool operator==(const FecMode&) const = default;

  Code code = Code::unknown;
  /// The link sends a block again that it could not correct, which NVIDIA calls PLR.
  bool retransmits = false;
};

/// What a module that sees no light at all is taken to read.
inline constexpr double kDbmOfNoLight = -40;

/// One quantity that a module measures, as it was read. The rules decide whether it can be true.
struct ModuleMonitor {
  /// One for each lane, or one for the module. Empty if it was not read.
  std::vector<double> values;
  // The module's own limits.
  std::optional<double> low_alarm, high_alarm, low_warning, high_warning;
};

struct ModuleReadings {
  [[nodiscard]] bool empty() const { return celsius.values.empty() && rx_dbm.values.empty(); }

  ModuleMonitor celsius, volts, bias_milliamps, rx_dbm, tx_dbm;
  /// The source gives powers and their limits in whole dBm.
  bool has_rounded_powers = false;
  /// The module serves two ports, and the source may show the lanes of the other.
  bool may_show_other_port = false;
  // The module's own flags.
  bool has_firmware_fault = false;
  /// A bit for each lane.
  std::uint32_t tx_fault_lanes = 0;
};

/// Since the physical layer's counters were last cleared. Zero is no errors.
struct BitErrorRates {
  [[nodiscard]] bool empty() const { return !raw && !effective && !symbol; }

  /// Before and after forward error correction, and after retransmission too.
  std::optional<double> raw, effective, symbol;
  /// The counts behind the last two.
  std::optional<std::uint64_t> effective_errors, symbol_errors;
  std::optional<Duration> since_clear;
};

/// Codewords in which so many symbols were corrected.
struct FecBin {
  unsigned min_symbols = 0;
  unsigned max_symbols = 0;
  std::uint64_t codewords = 0;
};

/// A code of NVIDIA's, with the words that the source gave for it. Either may be missing.
struct VendorCode {
  std::optional<unsigned> code;
  std::string text;
};

struct PhysicalLayer {
  enum class Part : std::uint8_t { module, rates, fec_histogram, status };

  /// `from`, unless the part was filled in from another report.
  [[nodiscard]] const Provenance& source_of(Part part) const;
  /// Takes each part that it lacks from another report on the same port.
  void fill_from(const PhysicalLayer& other);

  Provenance from;
  ModuleReadings module;
  BitErrorRates rates;
  std::vector<FecBin> fec_histogram;  ///< fewest symbols first
  /// mlxlink's "Status Opcode" and "Recommendation": what is wrong with the link now.
  std::optional<VendorCode> status;
  /// Why the link last went down, by this end's "local reason opcode".
  std::optional<VendorCode> last_down_reason;
  std::map<Part, Provenance> merged;
};

/// What the chip of a switch or an adapter says of itself. What is not known is empty or zero.
struct Chip {
  std::string firmware;  ///< "28.40.1000"
  std::string board;     ///< NVIDIA's PSID: "MT_0000001120"
  /// When its counters were read. They have counted for no longer than this.
  std::optional<Duration> uptime;
  std::optional<double> celsius;
  /// Of the process in which it was made, on which NVIDIA's limits depend.
  unsigned nanometers = 0;
};

std::string_view name_of(Medium medium);
std::string_view name_of(FecMode::Code code);

}  // namespace fabscope::model
