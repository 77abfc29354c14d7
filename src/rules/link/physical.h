// The rules about a link's physical layer, for the ports of a fabric and of a host alike. Each reads one port
// and gives signs; the signs of a cable's ends then become its symptoms.
#pragma once

#include "rules/symptom.h"

namespace fabscope::rules {

/// What is known of one port. It borrows from the model.
struct PhysicalPort {
  enum class State : std::uint8_t { unknown, down, up };

  [[nodiscard]] bool is_up() const { return state == State::up; }
  [[nodiscard]] bool is_down() const { return state == State::down; }

  const model::PhysicalLayer& read;
  const model::LinkRate& rate;
  State state = State::unknown;
  bool is_ethernet = false;
  std::optional<std::uint64_t> bits_per_second;
  model::FecMode fec;
  model::Medium medium = model::Medium::unknown;
  unsigned nanometers = 0;
};

/// One thing that a port's readings show.
struct PhysicalSign {
  /// The worst comes last.
  enum class Grade : std::uint8_t {
    detail,      ///< evidence for a finding about the link, and nothing by itself
    impossible,  ///< a reading that cannot be true
    idle,        ///< it would be a fault if the port were known to be in use
    wear,
    warning,
    critical,
  };

  Grade grade = Grade::detail;
  /// A sentence without its subject, which is the port or the link: "receives no light".
  std::string text;
  model::Values values;
  /// Of wear: the share of the way to a fault. Of a fault: errors a second, or how far past an alarm it is.
  double weight = 0;
  // Of a fault.
  Kind kind = Kind::link_errors;
  std::string_view action;
  /// It may be another port's, or harmless, so no host is drained for it.
  bool is_doubtful = false;
  bool is_of_heat = false;
  /// What it was read from.
  model::PhysicalLayer::Part part = model::PhysicalLayer::Part::module;
};

using PhysicalSigns = std::vector<PhysicalSign>;

inline constexpr std::string_view kCleanOrReplace =
    "Reseat and clean the cable at both ends, then replace it. If that does not help, it is the port.";

void judge_error_rates(const PhysicalPort& port, const model::Thresholds& thresholds, PhysicalSigns& signs);
void judge_fec_histogram(const PhysicalPort& port, const model::Thresholds& thresholds, PhysicalSigns& signs);
void judge_module(const PhysicalPort& port, const model::Thresholds& thresholds, PhysicalSigns& signs);
void judge_link_status(const PhysicalPort& port, const model::Thresholds& thresholds, PhysicalSigns& signs);

/// Runs them all, and counts the port as examined. Empty for most healthy ports.
PhysicalSigns signs_of(const PhysicalPort& port, const model::Thresholds& thresholds,
                       model::Coverage& coverage);

/// Whether there is no more to learn of the module: it was read, or it is one that measures nothing.
bool is_module_known(const model::PhysicalLayer* read, const model::CableIdentity* cable);

struct PhysicalEnd {
  /// "leaf7[23]" or "mlx5_0:1"
  std::string name;
  /// With the source, and the values that say which port it is.
  model::Observation blank;
  const model::PhysicalLayer* read = nullptr;
  /// The switch or the host that it is in.
  std::string chassis;
  /// The same for the ports that share a module, whose alarms are then one finding. Empty if not known.
  std::string module_key;
  PhysicalSigns signs;
};

/// At most one is more than a note. `blank` has the link as its culprit, and in `id` what follows the kind.
std::vector<Symptom> physical_symptoms(const std::string& link, std::span<const PhysicalEnd> ends,
                                       const Symptom& blank);

}  // namespace fabscope::rules
