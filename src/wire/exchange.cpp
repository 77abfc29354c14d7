#include "wire/exchange.h"

#include "wire/opa/pa_records.h"

namespace fabscope::wire {
namespace {

constexpr auto kBig = std::endian::big;
constexpr std::size_t kSaHeaderOffset = kMad.size + kRmpp.size;
constexpr std::size_t kVendorHeaderSize = 40;
constexpr Field kVendorOui = hex("oui", 37, 24);
constexpr std::uint8_t kRmppLast = 4;

constexpr std::size_t in_whole_words(std::size_t size) { return (size + 7) / 8 * 8; }

/// How much of a table's reply can be trusted, if its own RMPP header shows that it is not the whole.
std::optional<std::size_t> usable_part(Bytes mad) {
  const auto rmpp = *View<kRmpp>::of(mad.subspan(kMad.size));
  const std::uint8_t flags = rmpp.get<"rmppflags">();
  // A reply that no kernel split into segments is ibsim's, which delivers this much of it intact.
  constexpr std::size_t kSimulatedMad = 224;
  if (flags == kRmppActive && rmpp.get<"data1">() == 0 && mad.size() > kSimulatedMad &&
      mad.size() <= kMadSize)
    return kSimulatedMad;

  // Joined segments keep the first one's header, whose length counts the SA header in each of them.
  if ((flags & (kRmppActive | kRmppFirst)) != (kRmppActive | kRmppFirst) || rmpp.get<"data1">() != 1)
    return std::nullopt;
  const bool omni_path = View<kMad>::of(mad)->get<"baseversion">() == kOmniPathVersion;
  const std::size_t segment = omni_path ? kOmniPathMadSize : kMadSize;
  const std::size_t room = segment - kSaHeaderOffset;
  const std::size_t payload = rmpp.get<"data2">();
  const std::size_t headers = (payload + room - 1) / room * kSa.size;
  const bool lone_first = (flags & kRmppLast) == 0 && mad.size() <= segment;
  if (lone_first || mad.size() - kSaDataOffset + headers < payload) return mad.size();
  return std::nullopt;
}

void restore_field(const Field& field, bool masked, MutableBytes record) {
  for (unsigned index = 0; field.backwards && index < field.count; ++index)
    std::ranges::reverse(record.subspan(field.end(index) - (field.width / 8), field.width / 8));
  if (masked) write_number(field, kBig, record, read_number(field, kBig, record) ^ opa::kTraceMask);
}

}  // namespace

Request::Request(const RecordType& type) : type_(&type) {
  const bool infiniband = type.recipient == Recipient::infiniband_sa;
  const bool to_pa = type.recipient == Recipient::omni_path_pa;
  mad_.resize(infiniband ? kMadSize : kSaDataOffset + in_whole_words(type.request_layout().size));
  put<kMad, "baseversion">(mad_, infiniband ? 1 : kOmniPathVersion);
  put<kMad, "mgmtclass">(mad_, to_pa ? kPaClass : mad_class::kAdministration);
  put<kMad, "classversion">(mad_, infiniband ? 2 : kOmniPathVersion);
  put<kMad, "method">(mad_, static_cast<std::uint8_t>(type.method));
  put<kMad, "attributeid">(mad_, type.attribute);
  if (to_pa) write_number(kVendorOui, kBig, mad_, kPaOui);
  for (const Preset& preset : type.presets)
    write_number(choose(preset.field, preset.components), kBig, record(), preset.value);
}

bool Request::can_hold(By by, std::uint64_t value) const {
  const Selector* selector = type_->selector(by);
  return selector != nullptr && std::bit_width(value) <= type_->request_layout()[selector->field].width;
}

bool Request::can_hold(By by, Bytes value) const {
  const Selector* selector = type_->selector(by);
  return selector != nullptr && value.size() * 8 <= type_->request_layout()[selector->field].width;
}

Request& Request::where(By by, std::uint64_t value) {
  write_number(choose(by), kBig, record(), value);
  return *this;
}

Request& Request::where(By by, Bytes value) {
  const Field& field = choose(by);
  const MutableBytes room = record().subspan(field.offset / 8, field.width / 8);
  std::fill(std::ranges::copy(up_to(value, room.size()), room.begin()).out, room.end(), 0);
  return *this;
}

Request& Request::where(ImageId image) {
  const MutableBytes id = record().subspan(choose(By::image).offset / 8, opa::kImageId.size);
  put<opa::kImageId, "number">(id, image.number);
  put<opa::kImageId, "offset">(id, static_cast<std::uint32_t>(image.offset));
  put<opa::kImageId, "time">(id, image.time);
  return *this;
}

Request& Request::with_key(std::uint64_t key) {
  put<kSa, "smkey">(MutableBytes(mad_).subspan(kSaHeaderOffset), key);
  return *this;
}

const Field& Request::choose(std::string_view field, std::uint64_t components) {
  const MutableBytes header = MutableBytes(mad_).subspan(kSaHeaderOffset);
  put<kSa, "componentmask">(header, View<kSa>::of(header)->get<"componentmask">() | components);
  return type_->request_layout()[field];
}

const Field& Request::choose(By by) {
  const Selector* selector = type_->selector(by);
  if (selector == nullptr) throw std::bad_optional_access();
  return choose(selector->field, selector->components);
}

MutableBytes Request::record() { return MutableBytes(mad_).subspan(kSaDataOffset); }

Result<RecordTable> RecordTable::of(const RecordType& type, Bytes mad) {
  if (mad.size() < kSaDataOffset)
    return fail("the reply has {} bytes, too few for its header of {}", mad.size(), kSaDataOffset);
  const bool omni_path = View<kMad>::of(mad)->get<"classversion">() == kOmniPathVersion;
  if (omni_path == (type.recipient == Recipient::infiniband_sa))
    return fail("the reply is in {} format", omni_path ? "Omni-Path's" : "InfiniBand's");

  const std::size_t size = type.layout->size;
  Bytes data = mad.subspan(kSaDataOffset);
  RecordTable table;
  if (type.method == Method::get || type.method == Method::set) {
    if (data.size() < size) return fail("the reply has {} of the record's {} bytes", data.size(), size);
    if (mad.size() > kOmniPathMadSize)
      return fail("the reply has {} bytes for one record of {}", data.size(), size);
    table.stride_ = size;
    table.bytes_.assign(data.begin(), data.begin() + static_cast<std::ptrdiff_t>(size));
    table.restore(type);
    return table;
  }

  if (const auto usable = usable_part(mad)) {
    table.cut_short_ = true;
    data = data.first(*usable - kSaDataOffset);
  }
  if (data.empty()) return table;
  // A later manager may lengthen a record. One of twice the length would hide every other record.
  const std::size_t stride =
      View<kSa>::of(mad.subspan(kSaHeaderOffset))->get<"attributeoffset">() * std::size_t{8};
  if (stride < size || stride >= 2 * in_whole_words(size))
    return fail("the reply spaces its records {} bytes apart, but each has {}", stride, size);
  table.stride_ = stride;
  table.cut_short_ |= data.size() % stride != 0;
  table.bytes_.assign(data.begin(), data.end() - static_cast<std::ptrdiff_t>(data.size() % stride));
  table.restore(type);
  return table;
}

void RecordTable::restore(const RecordType& type) {
  for (const Field& field : type.layout->fields) {
    const bool masked = type.method == Method::get_trace_table && field.width == 64;
    for (std::size_t at = 0; (masked || field.backwards) && at < bytes_.size(); at += stride_)
      restore_field(field, masked, MutableBytes(bytes_).subspan(at));
  }
}

std::string_view status_meaning(Recipient recipient, std::uint16_t status) {
  static constexpr auto kShared = std::to_array<Code>({
      {0x0100, "out of resources"},
      {0x0200, "invalid request"},
      {0x0300, "no such record"},
      {0x0400, "too many records"},
      {0x0500, "invalid GID"},
      {0x0600, "too few selectors"},
      {0x0700, "denied"},
  });
  static constexpr auto kPaOnly = std::to_array<Code>({
      {0x0a00, "the performance manager is not running"},
      {0x0b00, "no such group"},
      {opa::pa_status::kNoPort, "no such port"},
      {0x0d00, "no such virtual fabric"},
      {0x0e00, "invalid parameter"},
      {opa::pa_status::kNoImage, "no such image"},
      {opa::pa_status::kPortSkipped, "the sweep skipped the port"},
      {opa::pa_status::kPortSilent, "the port did not answer the sweep"},
  });
  const std::string_view shared = name_of(kShared, status);
  return shared.empty() && recipient == Recipient::omni_path_pa ? name_of(kPaOnly, status) : shared;
}

std::size_t drop_repeated_pa_headers(MutableBytes mad) {
  constexpr std::size_t kRepeated = kSaDataOffset - kVendorHeaderSize;
  std::size_t length = std::min(mad.size(), kOmniPathMadSize);
  for (std::size_t at = kOmniPathMadSize; at < mad.size(); at += kOmniPathMadSize - kVendorHeaderSize) {
    const Bytes data = up_to(after(mad, at + kRepeated), kOmniPathMadSize - kSaDataOffset);
    std::ranges::copy(data, mad.subspan(length).begin());
    length += data.size();
  }
  return length;
}

}  // namespace fabscope::wire
