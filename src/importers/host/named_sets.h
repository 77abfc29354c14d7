// Things that turn out to be one and the same, unless they have different names.
#pragma once

#include <string>
#include <vector>

#include "base/disjoint_sets.h"

namespace fabscope::importers::host_tools {

class NamedSets {
 public:
  /// The name may be empty.
  std::size_t add(std::string name) {
    names_.push_back(std::move(name));
    return sets_.add();
  }

  /// The member that stands for the set.
  std::size_t find(std::size_t member) { return sets_.find(member); }

  const std::string& name_of(std::size_t member) { return names_[find(member)]; }

  void join(std::size_t one, std::size_t other) {
    one = find(one);
    other = find(other);
    if (!names_[one].empty() && !names_[other].empty() && names_[one] != names_[other]) return;
    if (names_[one].empty()) names_[one] = names_[other];
    sets_.unite(other, one);
  }

 private:
  DisjointSets sets_;
  std::vector<std::string> names_;
};

}  // namespace fabscope::importers::host_tools
