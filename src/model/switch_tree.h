// A fabric reduced to a tree, as a scheduler wants it.
#pragma once

#include <string>
#include <vector>

namespace fabscope::model {

struct SwitchTree {
  struct Switch {
    std::string name;
    bool is_leaf = false;
    std::vector<std::string> children;  ///< hosts for a leaf, else switches
  };

  /// Each after its children, so the last is the root. Each host and each other switch has one parent.
  std::vector<Switch> switches;
  /// What was chosen, merged, added or left out on the way, for the user.
  std::vector<std::string> remarks;
};

}  // namespace fabscope::model
