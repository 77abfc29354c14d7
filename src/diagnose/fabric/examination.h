// What the rules about a fabric share: the evidence, what follows from it, and the findings so far.
#pragma once

#include <deque>

#include "diagnose/fabric/link_outages.h"
#include "diagnose/wording.h"
#include "model/finding.h"
#include "topology/matching.h"
#include "topology/route_census.h"
#include "topology/routes.h"

namespace fabscope::diagnose {

using model::Certainty;
using model::Counter;
using model::Finding;
using model::Kind;
using model::NodeIndex;
using model::PortRef;
using model::Role;
using model::Severity;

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

  /// `before` may be null. `hosts_of_job` is empty unless the question is about a job.
  Examination(const model::Fabric& now, const model::Fabric* before, const model::Policy& site_policy,
              model::Coverage& covered, const Past& remembered, std::span<const std::string> hosts_of_job);

  /// The id is the kind and then `subject`. The reference stays valid.
  Finding& add(Kind kind, Severity severity, Certainty certainty, const std::string& subject);
  /// As `add`, about the cable in `port`, which it then explains.
  Finding& add_for_cable(Kind kind, Severity severity, Certainty certainty, PortRef port);

  /// Makes the cable in `port` a culprit. If its far end is not known, the baseline's is named.
  void blame_cable(Finding& finding, PortRef port) const;
  /// The same for a cable that only the baseline has.
  void blame_former_cable(Finding& finding, PortRef was) const;
  void blame_port(Finding& finding, PortRef port) const;
  /// Of the fabric's cables, or of the baseline's. Too many are left uncounted.
  void count_pairs(Finding& finding, std::span<const PortRef> cables, bool in_baseline = false) const;

  /// Makes whatever else is seen on the cable in `port` evidence for this finding, and not one of its own.
  void explain(Finding& finding, PortRef port) { causes_.emplace(fabric.first_end(port), &finding); }
  /// Puts the finding that was added last, with the evidence of `earlier`, in the place of `earlier`, which
  /// must explain the same cable.
  Finding& supersede(Finding& earlier);
  /// Null if no finding explains the cable in `port`.
  [[nodiscard]] Finding* cause_at(PortRef port) const;

  void observe(Finding& finding, PortRef port, std::string text, model::Values values = {}) const;

  /// "leaf7[23]"
  [[nodiscard]] std::string name(PortRef port) const;
  /// "leaf7[23] <-> spine5[7]"
  [[nodiscard]] std::string cable_name(PortRef port) const { return cable(port).text(); }
  /// "0x0002c90200000010:23", for an id.
  [[nodiscard]] std::string key(PortRef port) const;
  /// The port, and its peer if it has one.
  [[nodiscard]] std::vector<PortRef> ends(PortRef port) const;

  [[nodiscard]] model::PortId id(PortRef port) const { return id_of(fabric, port); }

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

  const model::Fabric& fabric;
  const model::Policy& policy;
  const model::Thresholds& thresholds = policy.thresholds;
  model::Coverage& coverage;
  std::optional<Baseline> baseline;
  const Past past;
  const LinkOutages outages;
  /// Plain names.
  std::set<std::string> job;
  const std::vector<unsigned> tiers;
  const topology::RouteCensus census;
  /// One end of each cable, and each port that has none.
  const std::vector<PortRef> link_ends;
  std::deque<Finding> findings;

 private:
  [[nodiscard]] model::Cable cable(PortRef port) const;

  topology::HostPairs pairs_;
  bool has_routes_ = fabric.has_routes();
  std::map<PortRef, Finding*> causes_;
};

/// For an id: the first end of a cable that has a GUID, or else its name.
std::string key_of(const model::Cable& cable);

}  // namespace fabscope::diagnose
