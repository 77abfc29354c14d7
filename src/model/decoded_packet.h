// One packet with every field spelled out.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/time.h"

namespace fabscope::model {

struct DecodedField {
  std::string name;
  std::string text;
  /// Set for a number of at most 32 bits, which every JSON reader holds exactly.
  std::optional<std::uint32_t> number;
  std::string_view meaning;
};

struct DecodedLayer {
  std::string_view title;
  std::vector<DecodedField> fields;
};

struct DecodedPacket {
  std::uint64_t frame = 0;
  Time time;
  std::uint32_t length = 0;
  std::uint32_t captured_length = 0;
  std::optional<std::string> src;
  std::optional<std::string> dst;
  std::string_view status;
  std::string summary;  ///< already printable
  std::vector<DecodedLayer> layers;
};

}  // namespace fabscope::model
