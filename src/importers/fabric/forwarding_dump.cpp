// Unicast forwarding tables as ibroute and dump_fts print them, and as OpenSM saves them.
#include "base/text/parse.h"
#include "importers/fabric/table_reader.h"

namespace fabscope::importers {
namespace {

bool claims_forwarding_dump(std::string_view text) { return Scanner(text).take("Unicast lids ["); }

class DumpReader {
 public:
  DumpReader(Reading& reading, Contents& contents) : reading_(reading), tables_(reading, contents) {}

  void read() {
    StrayLines strays(reading_, kForwardingDump);
    while (const auto text = reading_.next()) {
      if (text->starts_with("0x")) {
        if (tables_.is_open()) read_entry(*text);
        if (!tables_.is_open() && !std::exchange(skipping_, true))
          reading_.reject("these entries have no 'Unicast lids' heading above them");
      } else if (claims_forwarding_dump(*text) || text->starts_with("Multicast mlids")) {
        finish(false);
        skipping_ = true;
        if (claims_forwarding_dump(*text)) read_heading(*text);
      } else if (tables_.is_open() && text->find("lids dumped") != std::string_view::npos) {
        finish(true);
        skipping_ = false;
      } else {
        strays.add(*text);
      }
    }
    finish(false);
  }

 private:
  void read_heading(std::string_view text) {
    Scanner range(text.substr(text.find('[') + 1));
    Scanner rest(text.substr(std::min(text.find(" guid "), text.size())));
    const auto guid = rest.take("guid") ? rest.hex() : std::nullopt;
    if (!guid) return reading_.reject("this table does not give its switch's GUID");
    tables_.start({.guid = {*guid}, .is_partial = range.hex() > 1});
  }

  /// By far the commonest line, so it is read without a Scanner.
  void read_entry(std::string_view text) {
    const auto blank = [](char letter) { return letter == ' ' || letter == '\t'; };
    const auto* lid_end = std::ranges::find_if(text, blank);
    const auto* port_start = std::find_if_not(lid_end, text.end(), blank);
    tables_.add(whole_number({text.begin() + 2, lid_end}, 16),
                whole_number({port_start, std::find_if(port_start, text.end(), blank)}), "0x0001 003");
  }

  void finish(bool whole) {
    if (tables_.is_open() && !whole) {
      tables_.table().is_partial = true;
      reading_.reject(fmt::format("the table of {} is cut short: it lacks its 'lids dumped' line",
                                  tables_.table().guid.text()));
    }
    tables_.finish();
  }

  Reading& reading_;
  TableReader tables_;
  /// Entries with no table are a multicast table's, or have been reported.
  bool skipping_ = false;
};

void read_forwarding_dump(Reading& reading, Contents& contents) { DumpReader(reading, contents).read(); }

bool is_usual_in_forwarding_dump(std::string_view line) {
  return line.starts_with("0x") || line.starts_with("Lid ") || line.starts_with("Port ") ||
         line.ends_with("lids dumped") || claims_forwarding_dump(line);
}

Match sniff_forwarding_dump(const Prefix& prefix) {
  return sniff_lines(prefix, claims_forwarding_dump, is_usual_in_forwarding_dump);
}

}  // namespace

const Importer kForwardingDump{"a forwarding table", Kind::topology, sniff_forwarding_dump,
                               fabric_text<read_forwarding_dump>};

}  // namespace fabscope::importers
