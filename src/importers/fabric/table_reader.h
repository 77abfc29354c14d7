// What the readers of forwarding tables share.
#pragma once

#include "importers/fabric/formats.h"

namespace fabscope::importers {

/// Collects the entries of one switch after another.
class TableReader {
 public:
  TableReader(Reading& reading, Contents& contents) : reading_(reading), contents_(contents) {}

  /// The table before it must have been finished.
  void start(topology::ForwardingTable table);
  [[nodiscard]] bool is_open() const { return is_open_; }
  /// The table that was last started.
  topology::ForwardingTable& table() { return table_; }
  /// Nothing stands for a number that could not be read. The line is then rejected with `example`.
  void add(std::optional<std::uint64_t> lid, std::optional<std::uint64_t> port, std::string_view example);
  void finish();

 private:
  Reading& reading_;
  Contents& contents_;
  topology::ForwardingTable table_;
  std::optional<std::uint64_t> last_lid_;
  bool is_open_ = false;
};

}  // namespace fabscope::importers
