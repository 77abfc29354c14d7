// From the results of a survey to the places that explain them.
#pragma once

#include "model/naming.h"
#include "rules/mesh/survey.h"

namespace fabscope::rules {

/// Where a fault may be.
struct Place {
  enum class Type : std::uint8_t {
    link,
    switch_node,
    host,  ///< with all of its ports, if the mesh tested several
    pair,  ///< what only those two have in common, such as a firewall's rule
  };

  Type type = Type::link;
  /// A link, a switch's node, or one own link of the host or of the pair.
  std::uint32_t index = 0;
  std::uint32_t other = 0;  ///< of a pair
  /// Where only one direction of a link is at fault.
  std::optional<topology::Hop> hop;
};

/// One visit, asked whether its packets arrived or whether they were quick.
struct Trial {
  const Visit* visit = nullptr;
  std::span<const topology::Hop> hops;
  bool is_bad = false;
};

struct Culprit {
  /// The likeliest first, and then those that the results do not rule out.
  std::vector<Place> places;
  /// All that met the first place and no other culprit, or if none of those is bad, all that met it.
  std::vector<Trial> trials;
  /// Whether a trial that met another culprit too went well.
  bool passed_with_another = false;
};

/// What spoils the trials of too many hosts to be the fault of each.
struct CommonFault {
  /// An index into `Rails`. Nothing if it is on all rails.
  std::optional<std::uint32_t> rail;
  /// Those that suffer from it. Empty if all do.
  std::vector<std::string> hosts;
  std::vector<Trial> trials;
};

struct Localisation {
  std::vector<Culprit> culprits;
  /// Bad, and met no culprit.
  std::vector<Trial> unexplained;
  /// Good, and met no culprit.
  std::uint64_t clean = 0;
  /// Their trials are in none of the above.
  std::vector<CommonFault> common;
};

/// Bad results that are this common are a finding even with no culprit.
constexpr bool is_widespread(std::uint64_t bad, std::uint64_t all) { return bad > 2 && 10 * bad > all; }

struct Localisations {
  /// Of failures and loss.
  Localisation delivery;
  /// Leaves out what the faults of delivery may have slowed.
  Localisation speed;
};

Localisations localise(const Survey& survey);

/// The ports that at least that share of the bad trials cross. Another source may know of a fault there,
/// which the results alone could not single out.
std::vector<model::NamedPort> ports_crossed_by(const Survey& survey, double share_of_bad,
                                               std::span<const Trial> trials);

}  // namespace fabscope::rules
