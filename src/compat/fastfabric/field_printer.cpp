#include "compat/fastfabric/field_printer.h"

#include <arpa/inet.h>

#include <charconv>

#include "base/text/parse.h"
#include "base/text/text.h"

namespace fabscope::fastfabric {

void FieldPrinter::print_at(const Row& row, unsigned index, const char* pattern,
                            std::initializer_list<Extra> extras) {
  fill(slots_of(row.layout, pattern), row, index, extras.begin());
}

void FieldPrinter::repeat(const Row& row, unsigned first, unsigned end, const char* pattern) {
  const std::vector<Slot>& slots = slots_of(row.layout, pattern);
  for (unsigned index = first; index < end; ++index) fill(slots, row, index, nullptr);
}

void FieldPrinter::rule() { out_ << std::string(79, '-') << '\n'; }

const std::vector<FieldPrinter::Slot>& FieldPrinter::slots_of(const wire::Layout& layout,
                                                              const char* pattern) {
  std::vector<Slot>& slots = parsed_[{&layout, pattern}];
  if (!slots.empty()) return slots;
  std::string_view rest = pattern;
  for (std::size_t open = rest.find('{'); open != std::string_view::npos; open = rest.find('{')) {
    const std::size_t close = rest.find('}', open);
    slots.emplace_back(parse_slot(layout, rest.substr(open + 1, close - open - 1))).before =
        rest.substr(0, open);
    rest.remove_prefix(close + 1);
  }
  slots.push_back({.before = rest});
  return slots;
}

FieldPrinter::Slot FieldPrinter::parse_slot(const wire::Layout& layout, std::string_view text) {
  const auto split_off = [&](char mark) {
    const std::size_t at = std::min(text.find(mark), text.size());
    const std::string_view tail = text.substr(std::min(at + 1, text.size()));
    text = text.substr(0, at);
    return tail;
  };
  std::string_view form = split_off(':');
  const std::string_view words = split_off('|');

  Slot slot{.source = text == "#" || text == "$" ? text.front() : 'f', .left = form.starts_with('<')};
  if (slot.source == 'f') slot.field = &layout[text];
  if (!words.empty()) slot.wording = wording(words);
  if (slot.left) form.remove_prefix(1);
  if (form.starts_with('0')) slot.padding = '0';
  if (form.ends_with('x') || form.ends_with('i')) {
    slot.style = form.back();
    form.remove_suffix(1);
  }
  slot.width = static_cast<unsigned>(whole_number(form).value_or(0));
  return slot;
}

void FieldPrinter::fill(const std::vector<Slot>& slots, const Row& row, unsigned index, const Extra* extra) {
  for (const Slot& slot : slots) {
    out_ << slot.before;
    if (slot.source == 'f') put_field(slot, row, index);
    if (slot.source == '#') put_number(slot, index);
    if (slot.source != '$') continue;
    if (const auto* number = std::get_if<std::uint64_t>(extra)) put_number(slot, *number);
    if (const auto* text = std::get_if<std::string_view>(extra)) put_foreign(slot, *text);
    ++extra;
  }
}

void FieldPrinter::put_field(const Slot& slot, const Row& row, unsigned index) {
  const wire::Field& field = *slot.field;
  const unsigned element = field.count > 1 ? index : 0;
  if (field.is_number() && field.format != wire::Format::ipv4)
    return put_number(slot, read_number(field, row.layout.order, row.bytes, element) * field.scale);

  const Bytes bytes = read_bytes(field, row.bytes, element);
  if (field.format == wire::Format::text) return put_foreign(slot, padded_text(bytes));
  if (slot.style == 'i') {
    std::array<char, INET6_ADDRSTRLEN> text{};
    out_ << inet_ntop(bytes.size() == 4 ? AF_INET : AF_INET6, bytes.data(), text.data(), text.size());
    return;
  }
  out_ << Hex{load<std::uint64_t>(bytes.data(), std::endian::big), 16} << ':'
       << Hex{load<std::uint64_t>(bytes.data() + 8, std::endian::big), 16};
}

void FieldPrinter::put_number(const Slot& slot, std::uint64_t number) {
  if (slot.wording != nullptr) return put_padded(slot, slot.wording(number));
  std::array<char, 20> digits{};
  const char* end = std::to_chars(digits.begin(), digits.end(), number, slot.style == 'x' ? 16 : 10).ptr;
  put_padded(slot, {digits.data(), end});
}

void FieldPrinter::put_foreign(const Slot& slot, std::string_view text) {
  if (for_terminal_) return put_padded(slot, printable(text));
  put_padded(slot, text);
}

void FieldPrinter::put_padded(const Slot& slot, std::string_view text) {
  if (slot.left) out_ << text;
  for (std::size_t length = text.size(); length < slot.width; ++length) out_ << slot.padding;
  if (!slot.left) out_ << text;
}

}  // namespace fabscope::fastfabric
