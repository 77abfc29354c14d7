// A node name map, as the infiniband-diags read it: GUID "name".
#include "base/text.h"
#include "topology/files/formats.h"

namespace fabscope::topology {
namespace {

std::optional<std::pair<Guid, std::string>> mapped_name(std::string_view text) {
  constexpr std::string_view kSeparators = " \t,;";
  const std::size_t end = std::min(text.find_first_of(kSeparators), text.size());
  const auto guid = Guid::parse(text.substr(0, end));
  Scanner line(text.substr(std::min(text.find_first_not_of(kSeparators, end), text.size())));
  const std::string_view name =
      trimmed(line.between('"', '"').value_or(line.rest().substr(0, line.rest().find('#'))));
  if (!guid || name.empty()) return std::nullopt;
  return std::pair(*guid, std::string(name));
}

/// Not the "0x0001 003" of a forwarding table that has lost its heading.
bool claims_name_map(std::string_view text) {
  const auto entry = mapped_name(text);
  return entry && entry->first.value > UINT16_MAX;
}

void read_name_map(Reading& reading, Contents& contents) {
  bool begun = false;
  while (const auto text = reading.next()) {
    if (text->starts_with('#')) continue;
    if (auto entry = mapped_name(*text)) {
      if (contents.names.size() == evidence::Fabric::kMostNodes)
        return reading.give_up("more than 500,000 names");
      contents.names.push_back(std::move(*entry));
      begun = true;
    } else if (begun) {
      reading.reject("expected a GUID and a name, such as: 0x0002c90200000010 \"leaf1\"");
    }
  }
}

}  // namespace

const Format kNameMap{claims_name_map, read_name_map};

}  // namespace fabscope::topology
