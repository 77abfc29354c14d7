#include "collect/mgmt/sa/decode.h"

#include <map>
#include <numeric>

#include "base/address.h"
#include "base/text/parse.h"
#include "wire/opa/cable.h"

namespace fabscope::mgmt {
namespace {

using model::RecordValue;
using wire::Field;
using wire::Format;
using wire::ValueKind;

constexpr Field kCableLength = wire::dec("length_meters", 0, 8);

std::string_view outer_name(const Field& field) { return field.group.empty() ? field.name : field.group; }

/// A code that the table lacks is shown raw, or as unknown if it is zero.
RecordValue word_for(std::span<const wire::Code> codes, std::uint64_t code) {
  if (const std::string_view name = wire::name_of(codes, code); !name.empty()) return name;
  return code == 0 ? RecordValue() : RecordValue(fmt::format("{:#x}", code));
}

RecordValue number_value(const Field& field, std::uint64_t number) {
  constexpr std::uint64_t kLongestTimeCode = 51;
  switch (field.value_kind) {
    case ValueKind::truth: return number != 0;
    case ValueKind::time_code:
      return number > kLongestTimeCode ? RecordValue() : RecordValue(std::uint64_t{4096} << number);
    case ValueKind::unix_time: return number == 0 ? RecordValue() : RecordValue(time_from(number, 0));
    case ValueKind::amount: {
      const std::optional<double> amount = real_number(wire::name_of(field.codes, number));
      return amount ? RecordValue(static_cast<std::uint64_t>(*amount)) : RecordValue();
    }
    default: break;
  }
  if (!field.codes.empty()) return word_for(field.codes, number);
  if (field.format == Format::hex) return Hex{number, field.digits};
  if (field.format != Format::ipv4) return number;
  TextBuffer text;
  text.dotted_quad(static_cast<std::uint32_t>(number));
  return std::string(text.view());
}

RecordValue bytes_value(const Field& field, Bytes bytes) {
  if (field.format == Format::text) return std::string(padded_text(bytes));
  TextBuffer text;
  if (field.format == Format::ipv6) append_ipv6(text, bytes);
  for (const std::uint8_t byte : field.format == Format::bytes ? bytes : Bytes()) text.hex_digits(byte, 2);
  return std::string(text.view());
}

/// Decodes records of one layout, into memory that it keeps from one to the next.
class RecordDecoder {
 public:
  RecordDecoder(std::span<const Field> fields, std::span<const std::string> wanted) {
    for (const std::string& name : wanted) {
      const std::size_t before = fields_.size();
      std::ranges::copy_if(fields, std::back_inserter(fields_),
                           [&](const Field& field) { return outer_name(field) == name; });
      if (fields_.size() == before) fields_.push_back({.name = name});
    }
    if (wanted.empty()) fields_.assign(fields.begin(), fields.end());
    for (const Field& field : fields_) {
      const bool is_set = field.value_kind == ValueKind::bit_set || field.value_kind == ValueKind::number_set;
      record_.push_back({field.group, field.name, field.count > 1 || is_set});
    }
  }

  model::Record& decode(Bytes bytes) {
    for (std::size_t index = 0; index < fields_.size(); ++index) {
      const Field& field = fields_[index];
      const bool same_table = index > 0 && !field.group.empty() && fields_[index - 1].group == field.group &&
                              fields_[index - 1].count == field.count;
      if (!same_table) choose_elements(index, bytes);
      record_[index].values.clear();
      for (const unsigned element : elements_) append(record_[index].values, field, bytes, element);
    }
    return record_;
  }

 private:
  /// Those in use of the field at `first`, or of the group that starts there.
  void choose_elements(std::size_t first, Bytes bytes) {
    const Field& field = fields_[first];
    elements_.resize(field.count);
    std::iota(elements_.begin(), elements_.end(), 0U);
    for (std::size_t index = first;
         !field.group.empty() && index < fields_.size() && fields_[index].group == field.group; ++index) {
      const Field& key = fields_[index];
      if (!key.marks_use) continue;
      const auto value = [&](unsigned element) { return scaled_number(key, bytes, element); };
      std::erase_if(elements_, [&](unsigned element) { return value(element) == 0; });
      if (key.value_kind == ValueKind::unix_time) std::ranges::stable_sort(elements_, {}, value);
    }
  }

  static void append(std::vector<RecordValue>& values, const Field& field, Bytes bytes, unsigned element) {
    if (field.width == 0) {
      values.emplace_back();  // only the type's other layout has it
    } else if (field.value_kind == ValueKind::number_set) {
      const Bytes mask = wire::read_bytes(field, bytes);
      for (std::uint64_t bit = 0; bit < field.width; ++bit) {
        if (((mask[mask.size() - 1 - (bit / 8)] >> (bit % 8)) & 1) != 0) values.emplace_back(bit);
      }
    } else if (field.value_kind == ValueKind::bit_set) {
      for (std::uint64_t rest = scaled_number(field, bytes); rest != 0; rest &= rest - 1)
        values.push_back(word_for(field.codes, rest & -rest));
    } else if (field.is_number()) {
      values.push_back(number_value(field, scaled_number(field, bytes, element)));
    } else {
      values.push_back(bytes_value(field, wire::read_bytes(field, bytes, element)));
    }
  }

  std::vector<Field> fields_;
  model::Record record_;
  std::vector<unsigned> elements_;
};

std::vector<Field> fields_of(const wire::Layout& layout) {
  std::vector<Field> fields(layout.fields.begin(), layout.fields.end());
  const auto coded_length = std::ranges::find(fields, "length_code", &Field::name);
  if (coded_length != fields.end()) *coded_length = kCableLength;
  return fields;
}

/// A cable's texts are padded with spaces, and its length depends on several fields.
void finish_cable(model::Record& record, const wire::opa::CablePage& page) {
  for (model::RecordField& field : record) {
    if (field.name == kCableLength.name) {
      const std::optional<double> meters = page.meters();
      field.values = {meters ? RecordValue(*meters) : RecordValue()};
    } else if (std::holds_alternative<std::string>(field.values.front()) &&
               page.layout()[field.name].format == Format::text) {
      field.values = {std::string(page.text(field.name))};
    }
  }
}

}  // namespace

std::uint64_t scaled_number(const Field& field, Bytes record, unsigned index) {
  std::uint64_t product = 0;
  const bool overflow =
      __builtin_mul_overflow(read_number(field, std::endian::big, record, index), field.scale, &product);
  return overflow ? UINT64_MAX : product;
}

std::vector<std::string_view> field_names(const wire::RecordType& type) {
  std::vector<const wire::Layout*> layouts{type.layout};
  if (&type == &wire::opa::kCableParts) layouts = {&wire::opa::kCable, &wire::opa::kDoubleDensityCable};
  if (type.other_layout != nullptr) layouts.push_back(type.other_layout);
  std::vector<std::string_view> names;
  for (const wire::Layout* layout : layouts) {
    for (const Field& field : fields_of(*layout)) {
      if (std::ranges::count(names, outer_name(field)) == 0) names.push_back(outer_name(field));
    }
  }
  return names;
}

void decode_records(const wire::RecordType& type, const wire::RecordTable& table,
                    std::span<const std::string> wanted,
                    const std::function<void(const model::Record&)>& take) {
  std::map<const wire::Layout*, RecordDecoder> decoders;
  const auto decode = [&](const wire::Layout& layout, Bytes bytes) -> model::Record& {
    auto found = decoders.find(&layout);
    if (found == decoders.end())
      found = decoders.emplace(&layout, RecordDecoder(fields_of(layout), wanted)).first;
    return found->second.decode(bytes);
  };
  if (&type != &wire::opa::kCableParts) {
    for (std::size_t index = 0; index < table.size(); ++index)
      take(decode(type.layout_of(table[index]), table[index]));
    return;
  }
  for (const wire::opa::CablePage& page : wire::opa::CablePage::join(table.views<wire::opa::kCablePart>())) {
    model::Record& record = decode(page.layout(), page.bytes());
    finish_cable(record, page);
    take(record);
  }
}

}  // namespace fabscope::mgmt
