// The expressions of `--filter`.
#pragma once

#include <memory>

#include "packets/view/field_index.h"
#include "packets/view/operand.h"

namespace fabscope::packets {

class Filter {
 public:
  static constexpr std::size_t kLongestText = 65'536;
  static constexpr int kDeepestNesting = 64;

  /// The error names the column at which the text stops making sense.
  static Result<Filter> parse(std::string_view text);

  [[nodiscard]] bool matches(const Decoded& decoded) const { return root_.holds(decoded); }

 private:
  class Parser;

  enum class Test : std::uint8_t {
    all,
    any,
    negation,
    has_protocol,
    has_field,
    equal,
    unequal,
    less,
    at_most,
    greater,
    at_least,
  };

  struct Node {
    [[nodiscard]] bool holds(const Decoded& decoded) const;
    [[nodiscard]] bool field_holds(const Decoded& decoded) const;

    Test test = Test::all;
    std::vector<std::shared_ptr<const Node>> children;
    std::vector<const wire::Layout*> protocol;
    const NamedField* field = nullptr;
    std::vector<Operand> operands;  ///< more than one for `in`
  };

  Node root_;
};

}  // namespace fabscope::packets
