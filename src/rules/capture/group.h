// Symptoms that one cause explains.
#pragma once

#include <functional>

#include "rules/capture/names.h"
#include "rules/capture/packet_symptom.h"

namespace fabscope::rules {

struct Group {
  enum class Culprit : std::uint8_t { pair, host, fabric, capture };

  /// The symptom that the finding is worded after.
  [[nodiscard]] const PacketSymptom& lead() const { return *symptoms.front(); }

  /// The sum of `amount(symptom)`, in which events that several taps saw count once.
  [[nodiscard]] std::uint64_t total(const std::function<std::uint64_t(const PacketSymptom&)>& amount) const;
  [[nodiscard]] std::uint64_t events() const {
    return total([](const PacketSymptom& symptom) { return symptom.events.count; });
  }

  [[nodiscard]] std::vector<Address> senders() const;
  [[nodiscard]] std::vector<Address> receivers() const;

  // For sentences.

  /// One label, or "12 hosts".
  [[nodiscard]] std::string from() const;
  [[nodiscard]] std::string to() const;
  /// "from A to B", "between A and B", "to B from 12 of its 14 peers", "across the fabric, ...".
  [[nodiscard]] std::string where() const;
  /// What to inspect: "the path between A and B", "the cable and switch port of B", ...
  [[nodiscard]] std::string suspect() const;

  const Names* names = nullptr;
  Culprit culprit = Culprit::pair;
  Address host;                                ///< for `Culprit::host`
  std::size_t peers = 0;                       ///< all that the host exchanges packets with
  std::vector<const PacketSymptom*> symptoms;  ///< worst first, then those that only support
};

/// Joins the symptoms of each kind and cause into as few groups as the hosts that they share allow.
std::vector<Group> group_symptoms(const PacketSymptoms& symptoms, const model::Evidence& evidence,
                                  const Names& names);

}  // namespace fabscope::rules
