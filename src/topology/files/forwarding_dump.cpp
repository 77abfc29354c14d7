// Unicast forwarding tables as ibroute and dump_fts print them, and as OpenSM saves them.
#include "base/parse.h"
#include "base/units.h"
#include "topology/files/formats.h"

namespace fabscope::topology {
namespace {

bool claims_forwarding_dump(std::string_view text) { return Scanner(text).take("Unicast lids ["); }

class DumpReader {
 public:
  DumpReader(Reading& reading, Contents& contents) : reading_(reading), contents_(contents) {}

  void read() {
    while (const auto text = reading_.next()) {
      if (text->starts_with("0x")) {
        if (table_) read_entry(*text);
      } else if (claims_forwarding_dump(*text) || text->starts_with("Multicast mlids")) {
        drop_unfinished();
        if (claims_forwarding_dump(*text)) read_heading(*text);
      } else if (table_ && text->find("lids dumped") != std::string_view::npos) {
        finish();
      }
    }
    drop_unfinished();
  }

 private:
  void read_heading(std::string_view text) {
    Scanner range(text.substr(text.find('[') + 1));
    Scanner rest(text.substr(std::min(text.find(" guid "), text.size())));
    const auto guid = rest.take("guid") ? rest.hex() : std::nullopt;
    if (!guid) return reading_.reject("this table does not give its switch's GUID");
    // A table of a few LIDs would make every other route look missing.
    if (range.hex() > 1)
      return reading_.reject("this table has only some of the LIDs; dump it without a range");
    table_ = {reading_.source(), {*guid}, {evidence::Node::kNoRoute}};
    damaged_ = false;
  }

  /// By far the commonest line, so it is read without a Scanner.
  void read_entry(std::string_view text) {
    const auto blank = [](char letter) { return letter == ' ' || letter == '\t'; };
    const auto* lid_end = std::ranges::find_if(text, blank);
    const auto* port_start = std::find_if_not(lid_end, text.end(), blank);
    const auto lid = whole_number({text.begin() + 2, lid_end}, 16);
    const auto port = whole_number({port_start, std::find_if(port_start, text.end(), blank)});
    if (!lid || *lid > Lid::kLastUnicast || !port || *port > evidence::Node::kNoRoute) {
      damaged_ = true;
      return reading_.reject(
          "expected a unicast LID and a port, such as: 0x0001 003; this switch's table is left out");
    }
    if (!table_) return;
    if (*lid >= table_->ports.size()) table_->ports.resize(*lid + 1, evidence::Node::kNoRoute);
    table_->ports[*lid] = static_cast<std::uint8_t>(*port);
  }

  /// A table with a gap is no evidence of a missing route.
  void finish() {
    std::optional<ForwardingTable> table = std::exchange(table_, std::nullopt);
    if (!table || damaged_ || !has_room_for_table(reading_, contents_, table->ports.size() + sizeof *table))
      return;
    table->ports.shrink_to_fit();
    contents_.tables.push_back(std::move(*table));
  }

  void drop_unfinished() {
    if (const auto table = std::exchange(table_, std::nullopt))
      reading_.reject(fmt::format("the table of {} ends before its 'lids dumped' line, and is left out",
                                  table->guid.text()));
  }

  Reading& reading_;
  Contents& contents_;
  std::optional<ForwardingTable> table_;
  bool damaged_ = false;
};

void read_forwarding_dump(Reading& reading, Contents& contents) { DumpReader(reading, contents).read(); }

}  // namespace

const Format kForwardingDump{claims_forwarding_dump, read_forwarding_dump};

}  // namespace fabscope::topology
