// The one declaration of each wire field, which drives decoding, encoding, text, JSON and filters.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <type_traits>

#include "base/bytes.h"

namespace fabscope::wire {

enum class Format : std::uint8_t { decimal, hex, mac, ipv4, ipv6, bytes, text, seconds };

/// What a field of an administrator's record stands for, where that is more than its format says.
enum class ValueKind : std::uint8_t {
  plain,
  truth,       ///< any value but zero is true
  bit_set,     ///< its codes are masks
  amount,      ///< its codes' names are numbers
  time_code,   ///< 4.096 us times two to this power
  unix_time,   ///< zero for never
  number_set,  ///< bit N, from the last byte's lowest, stands for the number N
};

/// One value of an enumerated field, in words.
struct Code {
  std::uint32_t value;
  std::string_view name;
};

/// Empty for a value that the table lacks.
constexpr std::string_view name_of(std::span<const Code> codes, std::uint64_t value) {
  const auto code = std::ranges::find(codes, value, &Code::value);
  return code == codes.end() ? std::string_view() : code->name;
}

/// A place in a header as the specifications give it: a byte, then bits from that byte's top.
struct Offset {
  constexpr Offset(unsigned byte, unsigned bit = 0) : bits((byte * 8) + bit) {}  // NOLINT(*-explicit-*)
  unsigned bits;
};

struct Field {
  std::string_view name;
  unsigned offset = 0;  ///< in bits
  unsigned width = 0;   ///< in bits
  Format format = Format::decimal;
  unsigned digits = 0;          ///< of a hexadecimal number
  unsigned count = 1;           ///< above 1 for an array
  unsigned stride = 0;          ///< bits from one element of an array to the next
  std::span<const Code> codes;  ///< the values that have a meaning in words
  std::string_view full_name;   ///< where it is not the layout's prefix, a dot and `name`
  /// Neighbours of one group form an object, or a list of objects if they are arrays.
  std::string_view group;
  ValueKind value_kind = ValueKind::plain;
  std::uint32_t scale = 1;  ///< turns the number into the unit that `name` states
  bool marks_use = false;   ///< in a group of arrays, an element is unused where this field is zero
  bool backwards = false;   ///< arrives little-endian, which `RecordTable` puts right

  [[nodiscard]] constexpr Field meaning(std::span<const Code> table) const {
    Field copy = *this;
    copy.codes = table;
    return copy;
  }
  [[nodiscard]] constexpr Field known_as(std::string_view other) const {
    Field copy = *this;
    copy.full_name = other;
    return copy;
  }
  [[nodiscard]] constexpr Field repeated(unsigned times, unsigned every_bits) const {
    Field copy = *this;
    copy.count = times;
    copy.stride = every_bits;
    return copy;
  }
  [[nodiscard]] constexpr Field as(ValueKind other, std::span<const Code> table = {}) const {
    Field copy = meaning(table);
    copy.value_kind = other;
    return copy;
  }
  [[nodiscard]] constexpr Field times(std::uint32_t factor) const {
    Field copy = *this;
    copy.scale = factor;
    return copy;
  }
  [[nodiscard]] constexpr Field zero_if_unused() const {
    Field copy = *this;
    copy.marks_use = true;
    return copy;
  }

  [[nodiscard]] constexpr Field sent_backwards() const {
    Field copy = *this;
    copy.backwards = true;
    return copy;
  }

  /// `wanted` is the name, after the group and a dot if there is a group.
  [[nodiscard]] constexpr bool is_called(std::string_view wanted) const {
    if (group.empty()) return wanted == name;
    return wanted.size() == group.size() + 1 + name.size() && wanted.starts_with(group) &&
           wanted[group.size()] == '.' && wanted.ends_with(name);
  }

  /// Numbers are read with `read_number`, the rest with `read_bytes`.
  [[nodiscard]] constexpr bool is_number() const {
    return format != Format::ipv6 && format != Format::bytes && format != Format::text;
  }
  /// How many bytes of the header must be present to read element `index`.
  [[nodiscard]] constexpr std::size_t end(unsigned index = 0) const {
    return (offset + (index * stride) + width + 7) / 8;
  }
};

constexpr Field dec(std::string_view name, Offset at, unsigned bits) { return {name, at.bits, bits}; }
/// Printed with as many digits as its whole bytes need, unless `digits` says otherwise.
constexpr Field hex(std::string_view name, Offset at, unsigned bits, unsigned digits = 0) {
  return {name, at.bits, bits, Format::hex, digits != 0 ? digits : (bits + 7) / 8 * 2};
}
constexpr Field flag(std::string_view name, Offset at, unsigned bits = 1) {
  return dec(name, at, bits).as(ValueKind::truth);
}
constexpr Field mac(std::string_view name, Offset at) { return {name, at.bits, 48, Format::mac}; }
constexpr Field ipv4(std::string_view name, Offset at) { return {name, at.bits, 32, Format::ipv4}; }
constexpr Field ipv6(std::string_view name, Offset at) { return {name, at.bits, 128, Format::ipv6}; }
constexpr Field raw(std::string_view name, Offset at, unsigned bytes) {
  return {name, at.bits, bytes * 8, Format::bytes};
}
constexpr Field text(std::string_view name, Offset at, unsigned bytes) {
  return {name, at.bits, bytes * 8, Format::text};
}

/// A header. Names and number formats are tshark's wherever it has the field.
struct Layout {
  std::string_view title;
  std::string_view prefix;
  std::size_t size = 0;  ///< in bytes
  std::span<const Field> fields;
  std::endian order = std::endian::big;

  /// Throws, which at compile time is an error, if there is no such field.
  [[nodiscard]] constexpr const Field& operator[](std::string_view name) const {
    for (const Field& field : fields) {
      if (field.is_called(name)) return field;
    }
    throw std::bad_optional_access();
  }
};

/// `header` must reach `field.end(index)`.
std::uint64_t read_number(const Field& field, std::endian order, Bytes header, unsigned index = 0);
inline Bytes read_bytes(const Field& field, Bytes header, unsigned index = 0) {
  return header.subspan((field.offset + (index * field.stride)) / 8, field.width / 8);
}

/// Sets a numeric field and leaves its neighbours alone. `header` must reach `field.end()`.
void write_number(const Field& field, std::endian order, MutableBytes header, std::uint64_t value);

/// A string literal as a template argument.
template <std::size_t Size>
struct Literal {
  consteval Literal(const char (&literal)[Size]) {  // NOLINT(*-explicit-*, *-c-arrays)
    std::copy_n(literal, Size, letters.begin());
  }
  [[nodiscard]] constexpr std::string_view view() const { return {letters.data(), Size - 1}; }
  std::array<char, Size> letters{};
};

template <const Layout& Header>
class MaybeView;

/// A header whose whole length is known to be present, so that reading a field cannot overrun.
/// It borrows the bytes. `get<"psn">()` compiles to a load, a shift and a mask.
template <const Layout& Header>
class View {
 public:
  static MaybeView<Header> of(Bytes bytes) {
    if (bytes.size() < Header.size) return std::nullopt;
    return MaybeView<Header>(View(bytes.data()));
  }

  /// A number in the narrowest unsigned type that holds it, or else the field's bytes.
  template <Literal Name>
  [[nodiscard]] auto get() const {
    constexpr Field kField = Header[Name.view()];
    static_assert(kField.end() <= Header.size);
    if constexpr (kField.is_number()) {
      return number<kField.offset, kField.width>();
    } else {
      return Bytes(data_ + (kField.offset / 8), kField.width / 8);
    }
  }

  /// Element `index` of an array of numbers, which must have that many.
  template <Literal Name>
  [[nodiscard]] std::uint64_t at(unsigned index) const {
    constexpr Field kField = Header[Name.view()];
    static_assert(kField.is_number() && kField.end(kField.count - 1) <= Header.size);
    return read_number(kField, Header.order, bytes(), index);
  }

  [[nodiscard]] Bytes bytes() const { return {data_, Header.size}; }

 private:
  template <std::size_t Bits>
  using Unsigned =
      std::conditional_t<Bits <= 8, std::uint8_t,
                         std::conditional_t<Bits <= 16, std::uint16_t,
                                            std::conditional_t<Bits <= 32, std::uint32_t, std::uint64_t>>>;

  friend class MaybeView<Header>;

  explicit View(const std::uint8_t* data) : data_(data) {}

  template <unsigned Start, unsigned Width>
  [[nodiscard]] Unsigned<Width> number() const {
    using Word = Unsigned<(Start % 8) + Width>;
    static_assert(sizeof(Word) <= Header.size);
    // The word that is loaded may be wider than the field, but never leaves the header.
    constexpr std::size_t kByte = std::min<std::size_t>(Start / 8, Header.size - sizeof(Word));
    constexpr std::size_t kSkipped = Start - (kByte * 8);
    constexpr std::size_t kShift =
        Header.order == std::endian::big || Width < 8 ? (sizeof(Word) * 8) - kSkipped - Width : kSkipped;
    const std::uint64_t word = load<Word>(data_ + kByte, Header.order);
    return static_cast<Unsigned<Width>>((word >> kShift) & (UINT64_MAX >> (64 - Width)));
  }

  const std::uint8_t* data_;
};

/// An optional View in one pointer. GCC keeps a std::optional in memory, which costs the dissector
/// half its time in stalled loads.
template <const Layout& Header>
class MaybeView {
 public:
  MaybeView(std::nullopt_t /*nothing*/) : view_(nullptr) {}  // NOLINT(*-explicit-*)
  explicit MaybeView(View<Header> view) : view_(view) {}

  explicit operator bool() const { return view_.data_ != nullptr; }
  View<Header> operator*() const { return view_; }
  const View<Header>* operator->() const { return &view_; }

 private:
  View<Header> view_;
};

}  // namespace fabscope::wire
