#include <fmt/core.h>

#include "base/text/text.h"
#include "report/text.h"

namespace fabscope::report {

std::string fields_text(const model::DecodedPacket& packet, const Style& style) {
  std::string out;
  for (const model::DecodedLayer& layer : packet.layers) {
    out += "  " + style.paint(Style::Colour::bold, layer.title);
    std::string_view previous;
    for (const model::DecodedField& field : layer.fields) {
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
