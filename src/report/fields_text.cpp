#include <fmt/core.h>

#include "base/text.h"
#include "report/text.h"

namespace fabscope::report {

std::string fields_text(const evidence::DecodedPacket& packet, const Style& style) {
  std::string out;
  for (const evidence::DecodedLayer& layer : packet.layers) {
    out += "  " + style.paint(Style::Ink::bold, layer.title);
    std::string_view previous;
    for (const evidence::DecodedField& field : layer.fields) {
      // The elements of an array share a line.
      out += field.name == previous ? "," : fmt::format("\n    {}: ", field.name);
      out += printable(field.text);
      if (!field.meaning.empty()) out += fmt::format(" ({})", field.meaning);
      previous = field.name;
    }
    out += '\n';
  }
  return out;
}

}  // namespace fabscope::report
