// What the rules about a fabric share: the evidence, what follows from it, and how to report a symptom.
#pragma once

#include "rules/context.h"
#include "rules/fabric/link_outages.h"
#include "rules/wording.h"
#include "topology/matching.h"
#include "topology/route_census.h"
#include "topology/routes.h"

namespace fabscope::rules {

using model::Counter;
using model::NodeIndex;
using model::PortRef;

class Examination {
 public:
  struct Baseline {
    Baseline(const model::Fabric& before, const model::Fabric& now)
        : fabric(before), matching(before, now), pairs(before) {}

    const model::Fabric& fabric;
    topology::Matching matching;
    topology::HostPairs pairs;
    bool has_routes = fabric.has_routes();
  };

  /// `before` may be null.
  Examination(const model::Fabric& now, const model::Fabric* before, const Context& given);

  /// The id is the kind and then `subject`. The reference stays valid.
  Symptom& add(Kind kind, Fault fault, Severity severity, Certainty certainty, const std::string& subject);
  /// As `add`, about the cable in `port`.
  Symptom& add_for_cable(Kind kind, Fault fault, Severity severity, Certainty certainty, PortRef port);
  /// Evidence for whichever symptom explains the cable in `port`, and nothing by itself.
  Symptom& add_detail(PortRef port, Fault fault = Fault::link_detail);
  /// What the symptoms of that cable have in common. Its id lacks the kind.
  [[nodiscard]] Symptom blank_for_cable(PortRef port) const;

  /// Makes the cable in `port` a culprit. If its far end is not known, the baseline's is named.
  void blame_cable(Symptom& symptom, PortRef port) const;
  /// The same for a cable that only the baseline has.
  void blame_former_cable(Symptom& symptom, PortRef was) const;
  void blame_port(Symptom& symptom, PortRef port) const;
  /// Of the fabric's cables, or of the baseline's. Too many are left uncounted.
  void count_pairs(Symptom& symptom, std::span<const PortRef> cables, bool in_baseline = false) const;

  /// Where the symptom explains others, if that is not at its culprits.
  void set_places(Symptom& symptom, std::span<const PortRef> ports) const;

  void observe(Symptom& symptom, PortRef port, std::string text, const model::Values& values = {}) const;
  /// The same for what its counters show, which may come from another file than its cables.
  void observe_counters(Symptom& symptom, PortRef port, std::string text,
                        const model::Values& values = {}) const;
  [[nodiscard]] model::Observation blank_observation(PortRef port, bool of_counters) const;

  /// "leaf7[23]"
  [[nodiscard]] std::string name(PortRef port) const;
  /// "leaf7[23] <-> spine5[7]"
  [[nodiscard]] std::string cable_name(PortRef port) const { return cable(port).text(); }
  /// "0x0002c90200000010:23", for an id.
  [[nodiscard]] std::string key(PortRef port) const;
  /// The port, and its peer if it has one.
  [[nodiscard]] std::vector<PortRef> ends(PortRef port) const;

  /// Into the order of `link_ends`, with the ends of each cable side by side.
  void sort_by_cable(std::vector<PortRef>& ports) const;
  [[nodiscard]] model::PortId id(PortRef port) const { return id_of(fabric, port); }

  /// The store that recorded the port's subnet, or null.
  [[nodiscard]] const model::History* history_of(PortRef port) const {
    return recording_of(context, fabric, port);
  }
  [[nodiscard]] bool is_of_range() const { return !histories.empty() && histories.front()->is_chosen_range; }
  /// Whether the baseline is only how this watch or recording began. It shows what has changed since, and
  /// does not vouch for what was wrong all along.
  [[nodiscard]] bool has_only_own_past() const;

  /// The hosts of a job are meant to be on for its hours, whatever they may be now.
  [[nodiscard]] bool may_be_off(const std::string& host) const;

  /// Between the two sweeps. Zero for a port that was not read twice.
  [[nodiscard]] std::uint64_t delta(PortRef port, Counter counter) const {
    return model::delta(fabric.earlier.at(port), fabric.latest.at(port), counter);
  }
  [[nodiscard]] std::uint64_t delta(PortRef port, Role role) const {
    return model::delta(fabric.earlier.at(port), fabric.latest.at(port), role);
  }
  [[nodiscard]] Duration span(PortRef port) const;

  const Context& context;
  const model::Fabric& fabric;
  const model::Policy& policy = context.policy;
  const model::Thresholds& thresholds = policy.thresholds;
  model::Coverage& coverage = context.coverage;
  std::optional<Baseline> baseline;
  /// The stores that recorded it.
  std::vector<const model::History*> histories;
  const LinkOutages outages;
  /// Plain names.
  std::set<std::string> job;
  const std::vector<unsigned> tiers;
  const topology::RouteCensus census;
  /// One end of each cable, and each port that has none.
  const std::vector<PortRef> link_ends;
  Symptoms symptoms;
  /// Questions whose answer may walk the whole fabric, so that only so many are answered.
  mutable std::size_t pair_counts = 0, cut_searches = 0;

 private:
  [[nodiscard]] model::Cable cable(PortRef port) const;
  void rest_on_store(Symptom& symptom, PortRef port) const;

  /// Nothing without forwarding tables.
  std::optional<topology::HostPairs> pairs_;
};

/// For an id: the first end of a cable that has a GUID, or else its name.
std::string key_of(const model::Cable& cable);

}  // namespace fabscope::rules
