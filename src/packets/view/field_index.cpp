#include "packets/view/field_index.h"

#include <numeric>
#include <utility>

#include "base/text/text.h"
#include "wire/cm.h"
#include "wire/link.h"
#include "wire/sflow.h"

namespace fabscope::packets {
namespace {

std::vector<const wire::Layout*> all_layouts() {
  using namespace wire;
  std::vector<const Layout*> layouts{
      &kErf,          &kEthernet, &kEthernet8023, &kVlan,        &kServiceVlan,   &kLinuxCooked,
      &kLinuxCooked2, &kIpv4,     &kIpv6,         &kUdp,         &kTcp,           &kGre,
      &kErspan2,      &kErspan3,  &kVxlan,        &kPause,       &kPriorityPause, &kLrh,
      &kGrh,          &kBth,      &kAckSyndrome,  &kRnrSyndrome, &kNakSyndrome,   &kIcrc,
      &kVcrc,         &kMad,      &kCmPath,       &kCmIpv4Path,  &kCmIpService,   &kCmIpv4Ends,
      &kCmIpv6Ends,   &kUcx,      &kUcxAm,        &kUcxFlags,    &kUcxPut,        &kUcxControl,
      &kUcxCreq,      &kUcxCrep,  &kUcxRc,        &kSflow,       &kSflowSample,   &kSflowExpandedSample,
      &kSflowHeader,  &kGeneve,
  };
  const auto add = [&](const Layout* layout) {
    if (layout != nullptr && std::ranges::find(layouts, layout) == layouts.end()) layouts.push_back(layout);
  };
  for (const Layout* layout : kExtensionLayouts) add(layout);
  for (const UcpHandler& handler : ucp_handlers()) add(&handler.header);
  for (const MadClass& mad_class : mad_classes()) {
    for (const Placed& header : mad_class.headers) add(header.layout);
    for (const Attribute& attribute : mad_class.attributes) {
      for (const Placed& part : attribute.parts) add(part.layout);
    }
  }
  return layouts;
}

std::map<std::string, NamedField, std::less<>> build_catalogue() {
  std::map<std::string, NamedField, std::less<>> fields;
  for (const DerivedField& derived : derived_fields())
    fields[std::string(derived.field.name)].derived = &derived;
  for (const wire::Layout* layout : all_layouts()) {
    for (const wire::Field& field : layout->fields)
      fields[full_name(*layout, field)].header_fields.push_back({layout, &field});
  }
  const auto either = [&](const wire::Layout& layout, const char* name, const char* first,
                          const char* second) {
    fields[name].header_fields = {{&layout, &layout[first]}, {&layout, &layout[second]}};
  };
  either(wire::kIpv4, "ip.addr", "src", "dst");
  either(wire::kIpv6, "ipv6.addr", "src", "dst");
  either(wire::kUdp, "udp.port", "srcport", "dstport");
  either(wire::kTcp, "tcp.port", "srcport", "dstport");
  return fields;
}

/// Gives `limit` for any distance that is no less.
std::size_t edit_distance(std::string_view from, std::string_view to, std::size_t limit) {
  if (std::max(from.size(), to.size()) - std::min(from.size(), to.size()) >= limit) return limit;
  while (!from.empty() && to.starts_with(from.front())) {
    from.remove_prefix(1);
    to.remove_prefix(1);
  }
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replaced = diagonal + (letter == to[i - 1] ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({replaced, row[i] + 1, row[i - 1] + 1}));
    }
    if (std::ranges::min(row) >= limit) return limit;
  }
  return std::min(row.back(), limit);
}

/// A name that ends in `name` ("psn"), or else one within a few slips of it.
std::string_view nearest_name(const std::string& name) {
  constexpr std::size_t kMaxSlips = 3;
  std::string_view nearest;
  std::size_t best = kMaxSlips + 1;
  const std::string ending = '.' + name;
  for (const auto& [known, field] : catalogue()) {
    if (known.ends_with(ending)) return known;
    if (const std::size_t distance = edit_distance(name, known, best); distance < best) {
      best = distance;
      nearest = known;
    }
  }
  return nearest;
}

}  // namespace

const std::map<std::string, NamedField, std::less<>>& catalogue() {
  static const auto kFields = build_catalogue();
  return kFields;
}

Result<const NamedField*> find_field(std::string_view name) {
  const std::string wanted = lower_case(name);
  if (const auto found = catalogue().find(wanted); found != catalogue().end()) return &found->second;
  const std::string_view nearest = nearest_name(wanted);
  if (nearest.empty())
    return fail("no field is called '{}'; 'fabscope decode --list-fields' lists them", name);
  return fail("no field is called '{}'; did you mean '{}'?", name, nearest);
}

std::vector<const wire::Layout*> find_protocol(std::string_view name) {
  const std::string wanted = lower_case(name);
  std::vector<const wire::Layout*> layouts = all_layouts();
  std::erase_if(layouts, [&](const wire::Layout* layout) {
    return layout->prefix != wanted && !layout->prefix.starts_with(wanted + '.');
  });
  return layouts;
}

}  // namespace fabscope::packets
