// The cables that each cable can be compared with.
#pragma once

#include <set>

#include "rules/fabric/examination.h"

namespace fabscope::rules {

class Peers {
 public:
  struct Slower {
    bool operator()(const model::LinkRate& one, const model::LinkRate& other) const {
      return one.slower_than(other) || (!other.slower_than(one) && one.lanes < other.lanes);
    }
  };
  using ByRate = std::map<model::LinkRate, std::vector<PortRef>, Slower>;
  /// The subnet, since rails may differ, and the tiers of the two ends.
  using Tier = std::pair<unsigned, std::pair<unsigned, unsigned>>;

  /// How the link of one adapter compares with those of its like: the adapters of the same name, on hosts
  /// whose names differ only in their numbers.
  struct Likeness {
    std::size_t same_rate = 0;  ///< not counting itself
    std::size_t faster = 0;     ///< at `usual_faster`
    model::LinkRate usual_faster;
  };

  /// The rate of each of `cables` is known.
  Peers(const Examination& exam, const std::vector<PortRef>& cables);

  [[nodiscard]] const std::map<Tier, ByRate>& tiers() const { return by_tier_; }
  /// Whether the device at either end is of a model that runs no faster anywhere.
  [[nodiscard]] bool has_older_end(PortRef link_end) const;
  /// Whether the switch at either end runs all its cables of this tier no faster.
  [[nodiscard]] bool is_like_its_switch(PortRef link_end) const;
  /// Nothing for a cable between switches. Where hosts are not named by a pattern, the whole tier is alike.
  [[nodiscard]] std::optional<Likeness> likeness_of(PortRef link_end) const;
  /// Whether it has two lanes, and so has the other port of what would be one cage of its switch.
  [[nodiscard]] bool is_half_of_split_cable(PortRef link_end) const;

  /// The commonest of the rates above `rate`. Null if there is none.
  static const ByRate::value_type* usual_above(const ByRate& cables, const model::LinkRate& rate);

 private:
  using Model = std::pair<std::uint32_t, std::uint32_t>;

  using Family = std::pair<Tier, std::string>;

  [[nodiscard]] std::optional<Family> family_of(PortRef link_end) const;
  [[nodiscard]] Tier tier_of(PortRef link_end) const;
  [[nodiscard]] std::optional<Model> model_of(NodeIndex index) const;

  const Examination& exam_;
  const model::Fabric& fabric_;
  std::map<Tier, ByRate> by_tier_;
  std::map<Model, model::LinkRate> best_;
  std::map<Family, ByRate> by_family_;
  /// Those in which most adapters have a like.
  std::set<Tier> named_by_pattern_;
};

}  // namespace fabscope::rules
