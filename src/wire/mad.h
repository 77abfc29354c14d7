// Management datagrams: the common header, and which attribute a MAD carries (IBA chapter 13).
#pragma once

#include "wire/field.h"

namespace fabscope::wire {

inline constexpr std::size_t kMadSize = 256;

namespace mad_class {
inline constexpr std::uint8_t kSubnet = 0x01;
inline constexpr std::uint8_t kAdministration = 0x03;
inline constexpr std::uint8_t kPerformance = 0x04;
inline constexpr std::uint8_t kConnection = 0x07;
inline constexpr std::uint8_t kDirectedSubnet = 0x81;
}  // namespace mad_class

inline constexpr auto kMadClasses = std::to_array<Code>({
    {mad_class::kSubnet, "SMP"},
    {mad_class::kAdministration, "SA"},
    {mad_class::kPerformance, "PMA"},
    {0x05, "baseboard"},
    {0x06, "device management"},
    {mad_class::kConnection, "CM"},
    {0x08, "SNMP"},
    {0x21, "congestion control"},
    {mad_class::kDirectedSubnet, "directed SMP"},
});

inline constexpr std::uint8_t kGet = 0x01;

inline constexpr auto kMadMethods = std::to_array<Code>({
    {kGet, "Get"},
    {0x02, "Set"},
    {0x03, "Send"},
    {0x05, "Trap"},
    {0x06, "Report"},
    {0x07, "TrapRepress"},
    {0x12, "GetTable"},
    {0x13, "GetTraceTable"},
    {0x14, "GetMulti"},
    {0x15, "Delete"},
    {0x81, "GetResp"},
    {0x86, "ReportResp"},
    {0x92, "GetTableResp"},
    {0x94, "GetMultiResp"},
    {0x95, "DeleteResp"},
});

inline constexpr std::array kMadFields{
    hex("baseversion", 0, 8),
    hex("mgmtclass", 1, 8).meaning(kMadClasses),
    hex("classversion", 2, 8),
    hex("method", 3, 8).meaning(kMadMethods),
    hex("status", 4, 16),
    hex("classspecific", 6, 16),
    hex("transactionid", 8, 64),
    hex("attributeid", 16, 16),
    hex("attributemodifier", 20, 32),
};
inline constexpr Layout kMad{"Management Datagram", "infiniband.mad", 24, kMadFields};

inline constexpr std::array kClassPortInfoFields{
    hex("baseversion", 0, 8),
    hex("classversion", 1, 8),
    hex("capabilitymask", 2, 16),
    hex("capabilitymask2", 4, 27),
    hex("resptimevalue", {7, 3}, 5),
    ipv6("redirectgid", 8),
    hex("redirectlid", 28, 16),
    hex("redirectpkey", 30, 16),
    hex("redirectqp", 33, 24),
    hex("redirectqkey", 36, 32),
    ipv6("trapgid", 40),
    hex("traplid", 60, 16),
};
inline constexpr Layout kClassPortInfo{"ClassPortInfo", "infiniband.classportinfo", 72, kClassPortInfoFields};

inline constexpr std::array kNoticeFields{
    hex("isgeneric", 0, 1),           hex("type", {0, 1}, 7),  hex("producertypevendorid", 1, 24),
    hex("trapnumberdeviceid", 4, 16), hex("issuerlid", 6, 16), hex("noticetoggle", 8, 1),
    hex("noticecount", {8, 1}, 15),
};
inline constexpr Layout kNotice{"Notice", "infiniband.notice", 64, kNoticeFields};

/// Sets one field of a MAD's header or attribute, which `bytes` must hold whole.
template <const Layout& Header, Literal Name>
void put(MutableBytes bytes, std::uint64_t value) {
  constexpr Field kField = Header[Name.view()];
  write_number(kField, Header.order, bytes, value);
}

/// A header at its offset from the start of the MAD, or of the attribute.
struct Placed {
  const Layout* layout = nullptr;
  std::size_t offset = 0;
};

struct Attribute {
  std::uint16_t id;
  std::string_view name;
  /// An SA record is an identifier followed by the attribute that it reports. Unused parts are null.
  std::array<Placed, 3> parts{};
};

/// What one management class puts after the common header.
struct MadClass {
  std::uint8_t id;
  std::array<Placed, 2> headers;
  std::size_t attribute_offset;
  std::span<const Attribute> attributes;

  /// Null for an attribute that we do not know.
  [[nodiscard]] const Attribute* attribute(std::uint16_t attribute_id) const;
};

std::span<const MadClass> mad_classes();

/// Null for a class that we do not know.
const MadClass* find_mad_class(std::uint8_t id);

}  // namespace fabscope::wire
