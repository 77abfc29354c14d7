// The cables that each cable can be compared with.
#pragma once

#include "diagnose/fabric/examination.h"

namespace fabscope::diagnose {

class Peers {
 public:
  struct Slower {
    bool operator()(const evidence::LinkRate& one, const evidence::LinkRate& other) const {
      return one.slower_than(other) || (!other.slower_than(one) && one.lanes < other.lanes);
    }
  };
  using ByRate = std::map<evidence::LinkRate, std::vector<PortRef>, Slower>;
  /// The subnet, since rails may differ, and the tiers of the two ends.
  using Tier = std::pair<unsigned, std::pair<unsigned, unsigned>>;

  /// The rate of each of `cables` is known.
  Peers(const Examination& exam, const std::vector<PortRef>& cables);

  [[nodiscard]] const std::map<Tier, ByRate>& tiers() const { return by_tier_; }
  /// Whether the device at either end is of a model that runs no faster anywhere.
  [[nodiscard]] bool has_older_end(PortRef socket) const;
  /// Whether the switch at either end runs all its cables of this tier no faster.
  [[nodiscard]] bool is_like_its_switch(PortRef socket) const;

 private:
  using Model = std::pair<std::uint32_t, std::uint32_t>;

  [[nodiscard]] Tier tier_of(PortRef socket) const;
  [[nodiscard]] std::optional<Model> model_of(NodeIndex index) const;

  const Examination& exam_;
  const evidence::Fabric& fabric_;
  std::map<Tier, ByRate> by_tier_;
  std::map<Model, evidence::LinkRate> best_;
};

}  // namespace fabscope::diagnose
