// What is usual in a group of similar hosts, port by port.
#pragma once

#include <array>
#include <map>

#include "rules/cluster/groups.h"
#include "rules/cluster/properties.h"

namespace fabscope::rules {

/// How many hosts have each setting of one property.
class Tally {
 public:
  void add(const Setting& setting, const Compared& of) {
    ++counts_.try_emplace(setting, Holders{of}).first->second.count;
  }
  /// After the last `add`. With `prefers_more`, the largest amount is usual if over a third of the hosts have
  /// it.
  void close(bool prefers_more);

  /// What at least half have; between two, the larger amount. Null if there is none.
  [[nodiscard]] const Setting* usual() const { return usual_; }
  /// The first that had it. Only if there is a usual setting.
  [[nodiscard]] const Compared& usual_example() const { return counts_.at(*usual_).first; }
  [[nodiscard]] std::size_t count_of(const Setting& setting) const;
  [[nodiscard]] std::size_t total() const { return total_; }

 private:
  struct Holders {
    Compared first;
    std::size_t count = 0;
  };

  std::map<Setting, Holders> counts_;
  const Setting* usual_ = nullptr;
  std::size_t total_ = 0;
};

struct Tallies {
  void close();
  [[nodiscard]] const Tally& operator[](Property property) const {
    return all.at(static_cast<std::size_t>(property));
  }

  std::array<Tally, kProperties> all;
};

/// The same port on each host of a group, such as their third rail.
struct Position : Tallies {
  /// "mlx5_2:1"
  [[nodiscard]] std::string name() const { return DeviceChoice{adapter->name, port->number}.text(); }

  /// On a typical host.
  const model::HostAdapter* adapter = nullptr;
  const model::HostPort* port = nullptr;
  /// On at least half of the hosts.
  bool is_in_use = false;
};

class Norm {
 public:
  explicit Norm(HostGroup of);
  Norm(const Norm&) = delete;
  Norm& operator=(const Norm&) = delete;

  /// For each position, what the host has there. The adapter may be there without the port.
  [[nodiscard]] std::vector<Compared> place(const model::Host& host) const;
  /// Of one of `positions`.
  [[nodiscard]] std::size_t index_of(const Position& position) const {
    return static_cast<std::size_t>(&position - positions.data());
  }
  [[nodiscard]] bool is_baseline() const { return !group.baseline.empty(); }
  /// The hosts that say what is usual.
  [[nodiscard]] const HostList& models() const { return is_baseline() ? group.baseline : group.members; }
  /// Null unless the baseline has a host of its name.
  [[nodiscard]] const model::Host* baseline_of(const model::Host& host) const;
  /// The members whose names differ from its own only in their digits, itself included.
  [[nodiscard]] std::size_t namesakes_of(const model::Host& host) const {
    return with_role_.at(role_in_name(host));
  }
  /// "in the baseline" or "on similar hosts"
  [[nodiscard]] std::string_view on_others() const;

  HostGroup group;
  std::vector<Position> positions;
  Tallies of_host;

 private:
  std::map<std::string, std::size_t> with_role_;
  std::map<std::string, const model::Host*> baseline_by_name_;
};

}  // namespace fabscope::rules
