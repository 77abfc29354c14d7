// Things that turn out to be one and the same, unless they have different names.
#pragma once

#include <string>
#include <vector>

namespace fabscope::importers::host_tools {

class NamedSets {
 public:
  /// The name may be empty.
  std::size_t add(std::string name) {
    parents_.push_back(parents_.size());
    names_.push_back(std::move(name));
    return parents_.back();
  }

  /// The member that stands for the set.
  std::size_t find(std::size_t member) {
    while (parents_[member] != member) member = parents_[member] = parents_[parents_[member]];
    return member;
  }

  const std::string& name_of(std::size_t member) { return names_[find(member)]; }

  void join(std::size_t one, std::size_t other) {
    one = find(one);
    other = find(other);
    if (!names_[one].empty() && !names_[other].empty() && names_[one] != names_[other]) return;
    if (names_[one].empty()) names_[one] = names_[other];
    parents_[other] = one;
  }

 private:
  std::vector<std::size_t> parents_;
  std::vector<std::string> names_;
};

}  // namespace fabscope::importers::host_tools
