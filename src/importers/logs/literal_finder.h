// Finds any of a few hundred strings in a large text. Almost no line of a log is of interest, so this sets
// the speed of reading one. It looks at every third position only, which RE2's automaton cannot do.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace fabscope::importers::logs {

class LiteralFinder {
 public:
  static constexpr std::size_t kShortestLiteral = 7;

  /// Shorter literals are never found. Each is looked for by a part that `usual_text` does not have, if
  /// possible.
  explicit LiteralFinder(std::vector<std::string> literals, std::string_view usual_text = {});

  /// A position within one of the first literals that begin at `from` or later, or npos.
  [[nodiscard]] std::size_t find(std::string_view text, std::size_t from) const;
  /// The indexes of the literals that it holds, in order.
  [[nodiscard]] std::vector<std::size_t> all_in(std::string_view text) const;

 private:
  static constexpr std::size_t kStride = 3;
  static constexpr std::size_t kGramSize = kShortestLiteral - kStride + 1;
  static constexpr unsigned kFilterBits = 16;
  static constexpr unsigned kBucketBits = 12;

  /// `kGramSize` bytes of a literal. Each literal has one for each position that it may have in the stride.
  struct Gram {
    std::uint64_t hash = 0;
    std::uint32_t literal = 0;
    std::uint32_t offset = 0;
  };

  static std::uint64_t hash_at(std::string_view text, std::size_t at);
  /// Calls `found` with each position and literal, until it returns true.
  void search(std::string_view text, std::size_t from, const auto& found) const;

  std::vector<std::string> literals_;
  /// By the first bits of a hash: whether any gram has them.
  std::array<bool, std::size_t{1} << kFilterBits> filter_{};
  std::vector<std::vector<Gram>> buckets_;
};

}  // namespace fabscope::importers::logs
