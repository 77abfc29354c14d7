#include "importers/fabric/table_reader.h"

#include <utility>

namespace fabscope::importers {

void TableReader::start(topology::ForwardingTable table) {
  table_ = std::move(table);
  table_.source = reading_.source();
  table_.ports = {model::Node::kNoRoute};
  last_lid_.reset();
  is_open_ = true;
}

void TableReader::add(std::optional<std::uint64_t> lid, std::optional<std::uint64_t> port,
                      std::string_view example) {
  if (!lid || *lid > Lid::kLastUnicast || !port || *port > model::Node::kNoRoute) {
    table_.is_partial = true;
    return reading_.reject(fmt::format("expected a unicast LID and a port, such as: {}", example));
  }
  if (*lid >= table_.ports.size()) table_.ports.resize(*lid + 1, model::Node::kNoRoute);
  table_.ports[*lid] = static_cast<std::uint8_t>(*port);
  if (std::exchange(last_lid_, lid) != lid) return;
  table_.ports[*lid] = model::Node::kNoRoute;
  table_.is_partial = true;
  reading_.reject(fmt::format("LID {:#06x} is listed twice", *lid));
}

void TableReader::finish() {
  if (!std::exchange(is_open_, false) ||
      !has_room_for_table(reading_, contents_, table_.ports.size() + sizeof table_))
    return;
  table_.ports.shrink_to_fit();
  contents_.tables.push_back(std::exchange(table_, {}));
}

}  // namespace fabscope::importers
