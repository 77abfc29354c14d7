#include "importers/logs/literal_finder.h"

#include <algorithm>
#include <array>

#include "base/bytes.h"

namespace fabscope::importers::logs {

LiteralFinder::LiteralFinder(std::vector<std::string> literals, std::string_view usual_text)
    : literals_(std::move(literals)), buckets_(std::size_t{1} << kBucketBits) {
  for (std::uint32_t index = 0; index < literals_.size(); ++index) {
    const std::string& literal = literals_[index];
    if (literal.size() < kShortestLiteral) continue;
    const auto is_usual = [&](std::size_t start) {
      return usual_text.find(literal.substr(start, kGramSize)) != std::string_view::npos;
    };
    std::size_t start = (literal.size() - kShortestLiteral) / 2;
    while (start + kShortestLiteral < literal.size() &&
           (is_usual(start) || is_usual(start + 1) || is_usual(start + 2)))
      ++start;
    for (std::size_t offset = start; offset < start + kStride; ++offset) {
      const std::uint64_t hash = hash_at(literal, offset);
      filter_.at(hash >> (64 - kFilterBits)) = true;
      buckets_[hash >> (64 - kBucketBits)].push_back({hash, index, static_cast<std::uint32_t>(offset)});
    }
  }
}

namespace {

/// Of the first `size` of the eight bytes there.
std::uint64_t hash_of_word(const char* bytes, std::size_t size) {
  constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
  return load<std::uint64_t>(reinterpret_cast<const std::uint8_t*>(bytes), std::endian::little) *
         (kGoldenRatio << (8 * (8 - size)));
}

}  // namespace

std::uint64_t LiteralFinder::hash_at(std::string_view text, std::size_t at) {
  std::array<char, 8> word{};
  text.copy(word.data(), kGramSize, at);
  return hash_of_word(word.data(), kGramSize);
}

void LiteralFinder::search(std::string_view text, std::size_t from, const auto& found) const {
  const auto ends_search = [&](std::size_t at, std::uint64_t hash) {
    return std::ranges::any_of(buckets_[hash >> (64 - kBucketBits)], [&](const Gram& gram) {
      return gram.hash == hash && at >= from + gram.offset &&
             text.substr(at - gram.offset).starts_with(literals_[gram.literal]) && found(at, gram.literal);
    });
  };
  std::size_t at = from;
  // Eight positions at a time, with one branch for all.
  constexpr std::size_t kRound = 8 * kStride;
  for (; at + kRound + 8 <= text.size(); at += kRound) {
    bool may_have_gram = false;
#pragma GCC unroll 8
    for (std::size_t next = 0; next < kRound; next += kStride)
      may_have_gram |= filter_[hash_of_word(text.data() + at + next, kGramSize) >> (64 - kFilterBits)];
    if (!may_have_gram) continue;
    for (std::size_t next = at; next < at + kRound; next += kStride) {
      const std::uint64_t hash = hash_of_word(text.data() + next, kGramSize);
      if (filter_[hash >> (64 - kFilterBits)] && ends_search(next, hash)) return;
    }
  }
  for (; at + kGramSize <= text.size(); at += kStride) {
    if (ends_search(at, hash_at(text, at))) return;
  }
}

std::size_t LiteralFinder::find(std::string_view text, std::size_t from) const {
  std::size_t first = std::string_view::npos;
  search(text, from, [&](std::size_t at, std::size_t /*literal*/) {
    first = at;
    return true;
  });
  return first;
}

std::vector<std::size_t> LiteralFinder::all_in(std::string_view text) const {
  std::vector<std::size_t> literals;
  search(text, 0, [&](std::size_t /*at*/, std::size_t literal) {
    literals.push_back(literal);
    return false;
  });
  std::ranges::sort(literals);
  literals.erase(std::ranges::unique(literals).begin(), literals.end());
  return literals;
}

}  // namespace fabscope::importers::logs
