#include "page/html.h"

#include <vector>

#include "base/text/text.h"

namespace fabscope::page {

std::string escaped(std::string_view text) {
  const std::string plain = printable_but_quotes(text);
  std::string out;
  out.reserve(plain.size());
  for (const char letter : plain) {
    switch (letter) {
      case '&': out += "&amp;"; break;
      case '<': out += "&lt;"; break;
      case '>': out += "&gt;"; break;
      case '\'': out += "&#39;"; break;
      case '"': out += "&quot;"; break;
      default: out += letter;
    }
  }
  return out;
}

std::string shortened(std::string_view text, std::size_t max_length) {
  std::vector<std::size_t> starts;
  for (std::size_t index = 0; index < text.size(); ++index) {
    if ((static_cast<unsigned char>(text[index]) & 0xc0U) != 0x80) starts.push_back(index);
  }
  if (starts.size() <= max_length || max_length < 2) return std::string(text);
  const std::size_t head = (max_length - 1) / 2;
  return fmt::format("{}…{}", text.substr(0, starts[head]),
                     text.substr(starts[starts.size() - (max_length - 1 - head)]));
}

}  // namespace fabscope::page
