// Items, numbered from 0, in sets that can be united.
#pragma once

#include <map>
#include <numeric>
#include <vector>

namespace fabscope {

class DisjointSets {
 public:
  explicit DisjointSets(std::size_t size = 0) : parents_(size) {
    std::iota(parents_.begin(), parents_.end(), std::size_t{0});
  }

  /// A new item, in a set of its own.
  std::size_t add() { return parents_.emplace_back(parents_.size()); }

  /// The item that stands for the set of `other` then stands for both.
  void unite(std::size_t one, std::size_t other) { parents_[find(one)] = find(other); }

  std::size_t find(std::size_t item) {
    while (parents_[item] != item) item = parents_[item] = parents_[parents_[item]];
    return item;
  }

  /// In the order of their first items.
  std::vector<std::vector<std::size_t>> sets() {
    std::vector<std::vector<std::size_t>> all;
    std::map<std::size_t, std::size_t> places;
    for (std::size_t item = 0; item < parents_.size(); ++item) {
      const auto [place, is_new] = places.try_emplace(find(item), all.size());
      if (is_new) all.emplace_back();
      all[place->second].push_back(item);
    }
    return all;
  }

 private:
  std::vector<std::size_t> parents_;
};

}  // namespace fabscope
