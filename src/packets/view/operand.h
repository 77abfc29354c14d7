// The value that a filter compares a field with.
#pragma once

#include <compare>

#include "base/result.h"
#include "packets/view/value.h"

namespace fabscope::packets {

class Operand {
 public:
  /// Reads `text` in the notation of `field`. An address may end in "/bits", and then equals every
  /// address in that network. An enumerated field also takes its meanings in words.
  static Result<Operand> parse(const wire::Field& field, std::string_view text);

  /// How `value` stands to this operand.
  [[nodiscard]] std::strong_ordering compare(const Value& value) const;

 private:
  std::uint64_t number_ = 0;
  std::vector<std::uint8_t> bytes_;
  unsigned ignored_bits_ = 0;  ///< at the end of an address
};

}  // namespace fabscope::packets
