// The records that a subnet or performance administrator serves, and how each is asked for.
#pragma once

#include "wire/field.h"

namespace fabscope::wire {

/// `fields`, for an attribute that starts `bytes` into a record, and in `group` if that is not empty.
template <std::size_t Count>
constexpr auto placed(std::array<Field, Count> fields, unsigned bytes, std::string_view group = {}) {
  for (Field& field : fields) {
    field.offset += bytes * 8;
    if (!group.empty()) field.group = group;
  }
  return fields;
}

/// `rows` structures of `fields`, `stride` bytes apart.
template <std::size_t Count>
constexpr auto listed(std::string_view group, unsigned bytes, unsigned rows, unsigned stride,
                      std::array<Field, Count> fields) {
  for (Field& field : fields) field = field.repeated(rows, stride * 8);
  return placed(fields, bytes, group);
}

template <std::size_t... Counts>
constexpr auto joined(const std::array<Field, Counts>&... parts) {
  std::array<Field, (Counts + ...)> all{};
  auto* next = all.begin();
  ((next = std::copy(parts.begin(), parts.end(), next)), ...);
  return all;
}

/// Who is asked, and in which format. Omni-Path's SA also serves some records in InfiniBand's.
enum class Recipient : std::uint8_t { infiniband_sa, omni_path_sa, omni_path_pa };

enum class Method : std::uint8_t { get = 0x01, set = 0x02, get_table = 0x12, get_trace_table = 0x13 };

/// What a request can choose records by, whatever each record calls it.
enum class By : std::uint8_t {
  lid,
  port,
  input_port,
  block,
  node_type,
  system_guid,
  node_guid,
  port_guid,
  name,
  gid,
  mgid,
  source_lid,
  source_gid,
  pkey,
  sl,
  service_id,
  index,
  group,
  vf,
  image,
  flags,
  focus,
  limit,
};

struct Selector {
  By by;
  std::string_view field;
  std::uint64_t components = 0;  ///< its bits in the SA's component mask
};

/// A value that every request for a type of record carries.
struct Preset {
  std::string_view field;
  std::uint64_t value;
  std::uint64_t components = 0;
};

struct RecordType {
  Recipient recipient;
  std::uint16_t attribute;
  const Layout* layout;
  std::span<const Selector> selectors;
  Method method = Method::get_table;
  const Layout* request = nullptr;  ///< where a request is not laid out as the record is
  std::span<const Preset> presets;
  /// For a union: a second layout of the same size, and whether a record has that one.
  const Layout* other_layout = nullptr;
  bool (*is_other)(Bytes record) = nullptr;

  [[nodiscard]] constexpr const Layout& request_layout() const {
    return request != nullptr ? *request : *layout;
  }
  [[nodiscard]] const Layout& layout_of(Bytes record) const {
    return other_layout != nullptr && is_other(record) ? *other_layout : *layout;
  }
  /// Null if the records cannot be chosen so.
  [[nodiscard]] constexpr const Selector* selector(By by) const {
    const auto found = std::ranges::find(selectors, by, &Selector::by);
    return found == selectors.end() ? nullptr : &*found;
  }
};

inline constexpr auto kByLid = std::to_array<Selector>({{By::lid, "lid", 0x1}});
inline constexpr auto kByLidAndPort =
    std::to_array<Selector>({{By::lid, "lid", 0x1}, {By::port, "port", 0x2}});

}  // namespace fabscope::wire
