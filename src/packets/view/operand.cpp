#include "packets/view/operand.h"

#include <arpa/inet.h>

#include "base/text/parse.h"
#include "base/text/text.h"

namespace fabscope::packets {
namespace {

std::optional<std::uint64_t> parse_number(const wire::Field& field, const std::string& text) {
  if (const auto number = text.starts_with("0x") ? whole_number(text.substr(2), 16) : whole_number(text, 10))
    return number;
  if (field.width == 1 && (text == "true" || text == "false")) return text == "true" ? 1 : 0;
  for (const wire::Code& code : field.codes) {
    if (lower_case(code.name) == text) return code.value;
  }
  return std::nullopt;
}

/// Exact, since a double cannot hold a date to the nanosecond.
std::optional<std::uint64_t> parse_nanoseconds(std::string_view text) {
  const bool negative = text.starts_with('-');
  text.remove_prefix(negative ? 1 : 0);
  const std::size_t point = std::min(text.find('.'), text.size());
  std::string decimals(text.substr(std::min(point + 1, text.size())));
  if (decimals.size() > 9 || (point == 0 && decimals.empty())) return std::nullopt;
  decimals.resize(9, '0');
  const auto value = whole_number(std::string(text.substr(0, point)) + decimals, 10);
  if (!value || *value > INT64_MAX) return std::nullopt;
  return negative ? 0 - *value : *value;
}

/// Pairs of hexadecimal digits, with or without separators or a leading "0x".
std::optional<std::vector<std::uint8_t>> parse_bytes(std::string text) {
  if (text.starts_with("0x")) text.erase(0, 2);
  std::erase_if(text, [](char letter) { return letter == ':' || letter == '-' || letter == '.'; });
  if (text.empty() || text.size() % 2 != 0) return std::nullopt;
  std::vector<std::uint8_t> bytes;
  for (std::size_t at = 0; at < text.size(); at += 2) {
    const auto byte = whole_number(std::string_view(text).substr(at, 2), 16);
    if (!byte) return std::nullopt;
    bytes.push_back(static_cast<std::uint8_t>(*byte));
  }
  return bytes;
}

std::optional<std::vector<std::uint8_t>> parse_address(const wire::Field& field, const std::string& text) {
  if (field.format == wire::Format::mac) return parse_bytes(text);
  std::vector<std::uint8_t> bytes(field.width / 8);
  if (inet_pton(field.format == wire::Format::ipv4 ? AF_INET : AF_INET6, text.c_str(), bytes.data()) != 1)
    return std::nullopt;
  return bytes;
}

std::string_view notation(wire::Format format) {
  switch (format) {
    case wire::Format::mac: return "a MAC address";
    case wire::Format::ipv4: return "an IPv4 address";
    case wire::Format::ipv6: return "an IPv6 address or GID";
    case wire::Format::bytes: return "bytes in hexadecimal";
    case wire::Format::seconds: return "seconds with up to nine decimals";
    default: return "a number";
  }
}

__uint128_t as_number(Bytes bytes) {
  __uint128_t number = 0;
  for (const std::uint8_t byte : bytes) number = (number << 8) | byte;
  return number;
}

}  // namespace

Result<Operand> Operand::parse(const wire::Field& field, std::string_view text) {
  const std::string lower = lower_case(text);
  const auto refuse = [&] { return fail("'{}' is not {}", text, notation(field.format)); };
  Operand operand;
  switch (field.format) {
    case wire::Format::text: operand.bytes_.assign(lower.begin(), lower.end()); break;
    case wire::Format::bytes: {
      auto bytes = parse_bytes(lower);
      if (!bytes) return refuse();
      operand.bytes_ = std::move(*bytes);
      break;
    }
    case wire::Format::mac:
    case wire::Format::ipv4:
    case wire::Format::ipv6: {
      const std::size_t slash = lower.find('/');
      const auto prefix =
          slash == std::string::npos ? field.width : whole_number(lower.substr(slash + 1), 10);
      auto bytes = parse_address(field, lower.substr(0, slash));
      if (!bytes || bytes->size() * 8 != field.width || !prefix || *prefix > field.width) return refuse();
      operand.bytes_ = std::move(*bytes);
      operand.ignored_bits_ = field.width - static_cast<unsigned>(*prefix);
      break;
    }
    default: {
      const auto number =
          field.format == wire::Format::seconds ? parse_nanoseconds(lower) : parse_number(field, lower);
      if (!number) return refuse();
      operand.number_ = *number;
    }
  }
  return operand;
}

std::strong_ordering Operand::compare(const Value& value) const {
  switch (value.field->format) {
    case wire::Format::text: return lower_case(as_text(value.bytes)) <=> as_text(bytes_);
    case wire::Format::bytes: return as_text(value.bytes) <=> as_text(bytes_);
    case wire::Format::seconds:
      return static_cast<std::int64_t>(value.number) <=> static_cast<std::int64_t>(number_);
    case wire::Format::mac:
    case wire::Format::ipv4:
    case wire::Format::ipv6: {
      if (ignored_bits_ == value.field->width) return std::strong_ordering::equal;
      const __uint128_t address = value.field->is_number() ? value.number : as_number(value.bytes);
      return (address >> ignored_bits_) <=> (as_number(bytes_) >> ignored_bits_);
    }
    default: return value.number <=> number_;
  }
}

}  // namespace fabscope::packets
