// Names for addresses, as /etc/hosts has them.
#pragma once

#include "base/text_file.h"
#include "model/evidence.h"

namespace fabscope::importers {

struct HostsFile {
  static constexpr std::size_t kMaxLines = 1'000'000;
  static constexpr std::size_t kMaxAliases = 35;

  model::HostNames names;
  /// Those that were passed over because they cannot be read.
  std::uint64_t bad_lines = 0;
  std::uint64_t first_bad_line = 0;
  std::string first_cause;
};

/// Lines of an address, its host's name and any aliases, or of a name and then its address. `#` comments are
/// passed over, as are titles above the first address. A comma, semicolon, bar or tab may part the words.
/// Under a header, only the columns that it gives for hosts and addresses count. A row may have several
/// addresses. The first line for an address stands. With no header, a sheet's row whose names have nothing in
/// common is a bad line, since one may be the rack's.
Result<HostsFile> read_hosts_file(Lines& lines);

}  // namespace fabscope::importers
