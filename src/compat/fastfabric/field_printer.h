// Lays records out as an older tool does, from patterns that name their fields.
#pragma once

#include <map>
#include <string>
#include <variant>
#include <vector>

#include "base/text/text_buffer.h"
#include "wire/field.h"

namespace fabscope::fastfabric {

/// A whole record.
struct Row {
  std::uint64_t operator()(std::string_view field, unsigned index = 0) const {
    return read_number(layout[field], layout.order, bytes, index);
  }

  const wire::Layout& layout;
  Bytes bytes;
};

/// The vendor's words for a number.
using Wording = std::string (*)(std::uint64_t);

/// Throws for a name that is not one.
Wording wording(std::string_view name);

/// A pattern is a string literal with slots of the form `{FIELD|WORDING:<0WIDTHx}`, all but FIELD optional.
/// `<` aligns left, `0` pads with zeros, and `x` is hexadecimal. FIELD may also be `#`, the index into
/// arrays, or `$`, the next of the extra values. A GID prints as two halves, or with `:i` as IPv6.
class FieldPrinter {
 public:
  using Extra = std::variant<std::uint64_t, std::string_view>;

  /// On a terminal, text from the fabric is escaped.
  explicit FieldPrinter(bool for_terminal) : for_terminal_(for_terminal) {}

  void print(const Row& row, const char* pattern, std::initializer_list<Extra> extras = {}) {
    print_at(row, 0, pattern, extras);
  }
  void print_at(const Row& row, unsigned index, const char* pattern,
                std::initializer_list<Extra> extras = {});
  /// Once for each index from `first` up to `end`.
  void repeat(const Row& row, unsigned first, unsigned end, const char* pattern);
  void write(std::string_view text) { out_ << text; }
  void rule();

  [[nodiscard]] std::string_view text() const { return out_.view(); }
  void clear() { out_.clear(); }

 private:
  struct Slot {
    std::string_view before;
    char source = 0;  ///< '#', '$', 'f' for a field, or 0 after the last slot
    const wire::Field* field = nullptr;
    Wording wording = nullptr;
    bool left = false;
    char padding = ' ';
    unsigned width = 0;
    char style = 0;
  };

  const std::vector<Slot>& slots_of(const wire::Layout& layout, const char* pattern);
  static Slot parse_slot(const wire::Layout& layout, std::string_view text);
  void fill(const std::vector<Slot>& slots, const Row& row, unsigned index, const Extra* extra);
  void put_field(const Slot& slot, const Row& row, unsigned index);
  void put_number(const Slot& slot, std::uint64_t number);
  void put_foreign(const Slot& slot, std::string_view text);
  void put_padded(const Slot& slot, std::string_view text);

  bool for_terminal_;
  TextBuffer out_;
  std::map<std::pair<const wire::Layout*, const char*>, std::vector<Slot>> parsed_;
};

}  // namespace fabscope::fastfabric
