// Which message a line holds, and its fields.
#pragma once

#include <array>
#include <unordered_map>

#include "importers/logs/messages.h"

namespace fabscope::importers::logs {

/// As patterns spell it.
std::string_view name_of(Field field);

/// A longer line is matched in a part of this size.
inline constexpr std::size_t kLongestMatchedLine = 4096;

/// Where the parts of a line are. It holds for all lines that differ only in their digits.
struct LineLayout {
  struct Part {
    std::uint16_t start = 0, size = 0;
  };

  /// Null if the line holds none.
  const Message* message = nullptr;
  /// Its place among all messages.
  std::size_t row = 0;
  /// By the message's table, or else by the line's prefix.
  std::optional<model::LogWriter> writer;
  Part matched;
  std::array<Part, kFields> fields{};
};

struct MatchedLine {
  /// Empty if the line does not give it.
  std::string_view operator[](Field field) const {
    return part(layout->fields[static_cast<std::size_t>(field)]);
  }
  [[nodiscard]] std::string_view part(LineLayout::Part where) const {
    return {text.data() + where.start, where.size};
  }
  /// A decimal number, or a hexadecimal one after "0x".
  [[nodiscard]] std::optional<std::int64_t> number(Field field) const {
    return (*this)[field].empty() ? std::nullopt : number_in((*this)[field]);
  }
  static std::optional<std::int64_t> number_in(std::string_view digits);
  /// Of those fields' text.
  [[nodiscard]] std::uint64_t hash_of(std::initializer_list<Field> fields) const;

  std::string_view text;
  const LineLayout* layout = nullptr;
};

class Matcher {
 public:
  using ShapeBuffer = std::array<char, kLongestMatchedLine + 32>;

  /// A position in the first line from `from` on that may hold a message, or npos.
  static std::size_t find_candidate(std::string_view text, std::size_t from);
  /// The fields of a line's prefixes, whatever follows them.
  static LineLayout layout_of_prefixes(std::string_view line);
  static std::size_t rows();
  /// A sentence for each row that can never match.
  static std::vector<std::string> faults_of_tables();

  /// Valid until the next call, and as long as `line` is.
  MatchedLine match(std::string_view line);

 private:
  struct Known {
    std::string shape;
    LineLayout layout;
    bool has_invisible_parts = false;
  };

  const Known& look_up(std::string_view line, bool is_visible);

  /// By the hash of the shape.
  std::unordered_map<std::uint64_t, Known> by_shape_;
  ShapeBuffer shape_{};
  std::string visible_;
};

/// Whether it has a line that only a parallel job prints, even one that tells nothing.
bool mentions_job(std::string_view text);

/// With what looks like a password or token starred out.
std::string without_secrets(std::string text);

}  // namespace fabscope::importers::logs
