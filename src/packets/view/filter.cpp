#include "packets/view/filter.h"

#include "base/text/text.h"

namespace fabscope::packets {

// any  := all ("or" all)*
// all  := unit ("and" unit)*
// unit := "not" unit | "(" any ")" | NAME [RELATION VALUE | "in" "{" VALUE ([","] VALUE)* "}"]
// NOLINTBEGIN(misc-no-recursion): kDeepestNesting bounds it
class Filter::Parser {
 public:
  explicit Parser(std::string_view text) : text_(text) { advance(); }

  Result<Node> whole() {
    Result<Node> node = any(0);
    if (node && !token_.empty()) return expected("'and' or 'or'");
    return node;
  }

 private:
  void advance() {
    constexpr std::string_view kSpace = " \t\r\n";
    constexpr std::string_view kEndsWord = " \t\r\n(){},=!<>&|\"'";
    start_ = std::min(text_.find_first_not_of(kSpace, start_ + token_.size()), text_.size());
    const std::string_view rest = text_.substr(start_);
    std::size_t size = rest.find_first_of(kEndsWord);
    if (rest.starts_with('"') || rest.starts_with('\'')) {
      size = std::min(rest.find(rest[0], 1), rest.size()) + 1;
    } else if (size == 0) {
      const auto pairs = {"==", "!=", "<=", ">=", "&&", "||"};
      size = std::ranges::any_of(pairs, [&](const char* pair) { return rest.starts_with(pair); }) ? 2 : 1;
    }
    token_ = rest.substr(0, size);
    is_word_ = !token_.empty() && kEndsWord.find(token_[0]) == std::string_view::npos;
  }

  bool take(std::string_view symbol, std::string_view word = {}) {
    if (token_ != symbol && (!is_word_ || lower_case(token_) != word)) return false;
    advance();
    return true;
  }

  [[nodiscard]] tl::unexpected<Error> refuse(std::string_view why) const {
    return fail("column {}: {}", start_ + 1, why);
  }

  [[nodiscard]] tl::unexpected<Error> expected(std::string_view what) const {
    return refuse(token_.empty() ? fmt::format("expected {}, but the filter ends", what)
                                 : fmt::format("expected {}, not '{}'", what, token_));
  }

  template <typename Part>
  Result<Node> list(Test test, std::string_view symbol, std::string_view word, Part part) {
    Node node{test};
    while (node.children.empty() || take(symbol, word)) {
      Result<Node> child = part();
      if (!child) return child;
      node.children.push_back(std::make_shared<Node>(std::move(*child)));
    }
    if (node.children.size() == 1) return *node.children.front();
    return node;
  }

  Result<Node> any(int depth) {
    return list(Test::any, "||", "or", [&] { return all(depth); });
  }
  Result<Node> all(int depth) {
    return list(Test::all, "&&", "and", [&] { return unit(depth); });
  }

  Result<Node> unit(int depth) {
    if (depth > kDeepestNesting)
      return refuse(fmt::format("nested deeper than the limit of {}", kDeepestNesting));
    if (take("!", "not")) {
      Result<Node> child = unit(depth + 1);
      if (!child) return child;
      Node node{Test::negation};
      node.children.push_back(std::make_shared<Node>(std::move(*child)));
      return node;
    }
    if (!take("(")) return comparison();
    Result<Node> inner = any(depth + 1);
    if (inner && !take(")")) return expected("')'");
    return inner;
  }

  std::optional<Test> relation() {
    if (take("==", "eq") || take("=")) return Test::equal;
    if (take("!=", "ne")) return Test::unequal;
    if (take("<", "lt")) return Test::less;
    if (take("<=", "le")) return Test::at_most;
    if (take(">", "gt")) return Test::greater;
    if (take(">=", "ge")) return Test::at_least;
    return std::nullopt;
  }

  Result<Node> comparison() {
    if (!is_word_) return expected("a field's name");
    // A few names are both, such as infiniband.cm.req, and then the field is present with its protocol.
    if (!catalogue().contains(lower_case(token_))) {
      if (auto protocol = find_protocol(token_); !protocol.empty()) {
        advance();
        return Node{.test = Test::has_protocol, .protocol = std::move(protocol)};
      }
    }
    const auto field = find_field(token_);
    if (!field) return refuse(field.error().message);
    advance();

    Node node{.test = Test::has_field, .field = *field};
    if (const auto test = relation()) {
      node.test = *test;
      if (const Result<> read = operand(node); !read) return fail(read.error());
    } else if (take("in", "in")) {
      node.test = Test::equal;
      if (!take("{")) return expected("'{'");
      while (node.operands.empty() || !take("}")) {
        if (const Result<> read = operand(node); !read) return fail(read.error());
        take(",");
      }
    }
    return node;
  }

  Result<> operand(Node& node) {
    const bool quoted = token_.starts_with('"') || token_.starts_with('\'');
    if (!is_word_ && !quoted) return expected("a value");
    if (quoted && (token_.size() < 2 || token_.back() != token_.front()))
      return refuse("the quotation does not end");
    auto parsed = Operand::parse(node.field->field(), quoted ? token_.substr(1, token_.size() - 2) : token_);
    if (!parsed) return refuse(parsed.error().message);
    node.operands.push_back(std::move(*parsed));
    advance();
    return {};
  }

  std::string_view text_;
  std::size_t start_ = 0;
  std::string_view token_;  ///< empty at the end
  bool is_word_ = false;
};

Result<Filter> Filter::parse(std::string_view text) {
  if (text.size() > kLongestText) return fail("longer than the limit of {} bytes", kLongestText);
  Result<Node> root = Parser(text).whole();
  if (!root) return fail(root.error());
  Filter filter;
  filter.root_ = std::move(*root);
  return filter;
}

bool Filter::Node::holds(const Decoded& decoded) const {
  const auto child_holds = [&](const auto& child) { return child->holds(decoded); };
  switch (test) {
    case Test::all: return std::ranges::all_of(children, child_holds);
    case Test::any: return std::ranges::any_of(children, child_holds);
    case Test::negation: return !children.front()->holds(decoded);
    case Test::has_protocol:
      return std::ranges::find_first_of(decoded.layers, protocol, {}, &Layer::layout) != decoded.layers.end();
    default: return field_holds(decoded);
  }
}
// NOLINTEND(misc-no-recursion)

/// As in tshark, one occurrence is enough, except that `!=` must hold for them all.
bool Filter::Node::field_holds(const Decoded& decoded) const {
  bool present = false;
  bool less = false;
  bool equal = false;
  bool greater = false;
  field->for_each(decoded, [&](const Value& value) {
    present = true;
    for (const Operand& operand : operands) {
      const std::strong_ordering order = operand.compare(value);
      less = less || std::is_lt(order);
      equal = equal || std::is_eq(order);
      greater = greater || std::is_gt(order);
    }
  });
  switch (test) {
    case Test::equal: return equal;
    case Test::unequal: return present && !equal;
    case Test::less: return less;
    case Test::at_most: return less || equal;
    case Test::greater: return greater;
    case Test::at_least: return greater || equal;
    default: return present;
  }
}

}  // namespace fabscope::packets
