// Unicast forwarding tables in the `.fdbs` files of OpenSM and ibdiagnet.
#include <algorithm>
#include <utility>

#include "base/text/parse.h"
#include "importers/fabric/table_reader.h"

namespace fabscope::importers {
namespace {

/// What follows "dump_ucast_routes: Switch". Versions put different words before that.
std::optional<std::string_view> after_fdbs_heading(std::string_view text) {
  Scanner line(text);
  if (!line.word().ends_with("dump_ucast_routes:") || !line.take("Switch")) return std::nullopt;
  return line.rest();
}

bool claims_fdbs(std::string_view text) { return after_fdbs_heading(text).has_value(); }

class FdbsReader {
 public:
  FdbsReader(Reading& reading, Contents& contents) : reading_(reading), tables_(reading, contents) {}

  void read() {
    StrayLines strays(reading_, kFdbs);
    while (const auto text = reading_.next()) {
      if (text->starts_with("0x")) {
        read_entry(*text);
      } else if (const auto guid = after_fdbs_heading(*text)) {
        read_heading(*guid);
      } else if (Scanner line(*text); line.take("PLFT_NUM:")) {
        if (line.decimal(UINT8_MAX) != 0U) skip_private_table();
      } else if (!text->starts_with("LID")) {
        strays.add(*text);
      }
    }
    // No line ends a table, but a manager gives all its switches the same LIDs.
    if (tables_.is_open() && (next_lid_ == 1 || next_lid_ < shortest_.value_or(0))) {
      tables_.table().is_partial = true;
      reading_.reject(fmt::format("the table of {} is cut short", tables_.table().guid.text()));
    }
    tables_.finish();
  }

 private:
  void read_heading(std::string_view rest) {
    const auto guid = Guid::parse(Scanner(rest).word());
    // Each private table of a switch may have the heading again.
    if (guid && *guid == last_guid_) return;
    finish_table();
    skipping_ = !guid;
    if (!guid) return reading_.reject("this table does not give its switch's GUID");
    last_guid_ = *guid;
    next_lid_ = 1;
    tables_.start({.guid = *guid, .is_of_whole_subnet = true});
  }

  /// `0x0007 : 003  : 02   : yes` or `0x0008 : UNREACHABLE`. It is by far the commonest line.
  void read_entry(std::string_view text) {
    if (!tables_.is_open()) {
      if (!std::exchange(skipping_, true))
        reading_.reject("these entries have no 'dump_ucast_routes' heading above them");
      return;
    }
    const auto is_separator = [](char letter) { return letter == ' ' || letter == ':' || letter == '\t'; };
    const auto* lid_end = std::ranges::find_if(text, is_separator);
    const auto* port_start = std::find_if_not(lid_end, text.end(), is_separator);
    const std::string_view port(port_start, std::find_if(port_start, text.end(), is_separator));
    const auto lid = whole_number({text.begin() + 2, lid_end}, 16);
    // The hops follow a port, so a line that ends in one may have been cut inside it.
    const auto number = port.end() == text.end() ? std::nullopt : whole_number(port);
    tables_.add(lid, port == "UNREACHABLE" ? model::Node::kNoRoute : number, "0x0001 : 003  : 02   : yes");
    if (lid > next_lid_) tables_.table().is_partial = true;
    next_lid_ = lid.value_or(next_lid_) + 1;
  }

  /// A switch with several tables picks one by a packet's way in and its service level.
  void skip_private_table() {
    if (tables_.is_open()) tables_.table().is_partial = true;
    finish_table();
    skipping_ = true;
    if (!std::exchange(has_private_tables_, true))
      reading_.note("has switches with several forwarding tables (PLFT); routes are followed by the first",
                    false);
  }

  void finish_table() {
    if (tables_.is_open()) shortest_ = std::min(shortest_.value_or(next_lid_), next_lid_);
    tables_.finish();
  }

  Reading& reading_;
  TableReader tables_;
  Guid last_guid_;
  std::uint64_t next_lid_ = 1;
  /// The least `next_lid_` with which a table has ended.
  std::optional<std::uint64_t> shortest_;
  /// Entries with no table are a private table's, or have been reported.
  bool skipping_ = false;
  bool has_private_tables_ = false;
};

void read_fdbs(Reading& reading, Contents& contents) { FdbsReader(reading, contents).read(); }

Match sniff_fdbs(const Prefix& prefix) {
  return sniff_lines(prefix, claims_fdbs, [](std::string_view line) {
    return line.starts_with("0x") || line.starts_with("LID") || line.starts_with("PLFT_NUM") ||
           claims_fdbs(line);
  });
}

}  // namespace

const Importer kFdbs{"an .fdbs file of forwarding tables", Kind::topology, sniff_fdbs,
                     fabric_text<read_fdbs>};

}  // namespace fabscope::importers
