// The fields that `--fields` asks for.
#pragma once

#include "packets/view/field_index.h"

namespace fabscope::packets {

class Columns {
 public:
  /// Each list holds names that commas or spaces separate.
  static Result<Columns> parse(const std::vector<std::string>& lists);

  /// Tabs separate the fields, and commas the occurrences of one. No line end is added.
  void append(TextBuffer& out, const Decoded& decoded) const;

 private:
  std::vector<const NamedField*> fields_;
};

}  // namespace fabscope::packets
