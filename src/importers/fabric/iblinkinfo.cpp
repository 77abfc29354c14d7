// The output of iblinkinfo: a line for each port, under a heading for each node unless --line was given.
#include <algorithm>
#include <unordered_set>
#include <utility>

#include "base/text/text.h"
#include "base/text/units.h"
#include "importers/fabric/link_listing.h"

namespace fabscope::importers {
namespace {

/// `Switch: 0x0002c90200000010 leaf01:` or `CA: node01 mlx5_0:`. Before 2011, "Switch" had no colon.
std::optional<LinkRecord> heading_of_links(std::string_view text) {
  if (!text.ends_with(':')) return std::nullopt;
  Scanner line(text.substr(0, text.size() - 1));
  LinkRecord record;
  if (line.take("Switch")) {
    line.take(":");
    record.type = model::NodeType::switch_node;
    record.guid = Guid::parse(line.word()).value_or(Guid{});
    if (!record.guid) return std::nullopt;
  } else if (line.take("CA:")) {
    record.type = model::NodeType::adapter;
  } else if (line.take("Router:")) {
    record.type = model::NodeType::router;
  } else {
    return std::nullopt;
  }
  record.description = trimmed(line.rest().substr(0, line.rest().find(" (LT:")));
  return record;
}

/// Whether `line` is the next of that node, which in an excerpt it may not be.
bool goes_on_with(const LinkRecord& record, const LinkLine& line) {
  const LinkLine::End& near = line.near;
  if (record.lines.empty())
    return !near.description && (record.type == model::NodeType::switch_node) == !near.guid;
  const LinkLine::End& last = record.lines.back().near;
  if (near.number <= last.number || near.description != last.description || !near.guid != !last.guid)
    return false;
  if (!near.guid) return near.lid == last.lid;
  // An adapter's ports have GUIDs in a row.
  return record.type || near.guid == last.guid ||
         near.guid.value - last.guid.value == near.number - last.number;
}

/// `grep leaf01` gives that switch's heading, and then another switch's lines that lead to it.
bool is_under_wrong_heading(const LinkRecord& record) {
  return record.type == model::NodeType::switch_node && !record.lines.empty() &&
         std::ranges::all_of(record.lines, [&](const LinkLine& line) {
           const auto& first = record.lines.front().far;
           return line.far && first && line.far->description == record.description &&
                  line.far->lid == first->lid && first->lid != line.near.lid;
         });
}

class IblinkinfoReader {
 public:
  IblinkinfoReader(Reading& reading, Contents& contents) : reading_(reading), contents_(contents) {}

  void read() {
    StrayLines strays(reading_, kIblinkinfo);
    while (const auto text = reading_.next()) {
      if (auto line = LinkLine::parse(*text); line && line->near.number != 0) {
        add_line(std::move(*line));
      } else if (auto heading = heading_of_links(*text)) {
        start_record(std::move(*heading));
      } else if (is_part_of_a_line(*text)) {
        reading_.reject(
            "expected a port such as: 2 17[  ] ==( 4X 53.125 Gbps Active/ LinkUp)==> 4 1[  ] \"a\" ( )");
      } else {
        strays.add(*text);
      }
    }
    finish_run();
  }

 private:
  static bool is_part_of_a_line(std::string_view text) {
    return !text.starts_with('#') && !text.starts_with("Link info") && !is_prompt_or_fence(text) &&
           (text.find("==(") != std::string_view::npos || text.starts_with("Switch: 0x") ||
            text.starts_with("CA: "));
  }

  void add_line(LinkLine line) {
    if (++lines_ > model::Fabric::kMaxPorts)
      return reading_.give_up(fmt::format("more than {} ports", grouped(model::Fabric::kMaxPorts)));
    if (records_.empty() || !goes_on_with(records_.back(), line))
      start_record({.description = line.near.description});
    if (line.far) note_link(line.near, *line.far);
    // `grep` for hosts leaves groups of links that look like whole runs, but no switch's heading or spare
    // port.
    has_whole_switch_ =
        has_whole_switch_ || !line.far || records_.back().type == model::NodeType::switch_node;
    records_.back().lines.push_back(std::move(line));
  }

  void note_link(const LinkLine::End& near, const LinkLine::End& far) {
    const auto place = [](const LinkLine::End& end) {
      return (std::uint64_t{end.lid.value} << 8U) | end.number;
    };
    const std::uint64_t link = (std::min(place(near), place(far)) << 32U) | std::max(place(near), place(far));
    if (!seen_once_.insert(link).second) seen_once_.erase(link);
    has_links_ = true;
    lacks_lids_ = lacks_lids_ || !near.lid || near.lid.value > Lid::kLastUnicast;
  }

  void start_record(LinkRecord record) {
    // Once each link has been shown from both ends, what follows is another run, as for the next rail.
    if (has_links_ && seen_once_.empty() && has_whole_switch_ && !lacks_lids_) finish_run();
    if (records_.size() == model::Fabric::kMaxNodes) reading_.give_up(model::Fabric::too_many_nodes());
    records_.push_back(std::move(record));
  }

  void finish_run() {
    constexpr std::size_t kMaxRuns = 255;
    for (LinkRecord& record : records_) {
      if (is_under_wrong_heading(record)) record = {.lines = std::move(record.lines)};
    }
    has_links_ = has_whole_switch_ = false;
    model::Fabric fabric = fabric_of(std::exchange(records_, {}), reading_);
    for (const model::Node& node : fabric.nodes) ports_ += node.port_count();
    if (++runs_ > kMaxRuns || ports_ > model::Fabric::kMaxPorts)
      reading_.give_up(
          fmt::format("more than {} subnets or {} ports", kMaxRuns, grouped(model::Fabric::kMaxPorts)));
    // Views are known to be of one subnet by the GUIDs of their switches.
    const bool has_known_switch = std::ranges::any_of(
        fabric.nodes, [](const model::Node& node) { return node.is_switch() && node.guid; });
    if (fabric.nodes.empty() && runs_ > 1) return;
    (has_known_switch || !reading_.is_partial() ? contents_.fabrics : contents_.supplements)
        .push_back(std::move(fabric));
  }

  Reading& reading_;
  Contents& contents_;
  std::vector<LinkRecord> records_;
  /// The links that only one end has shown so far, by the LIDs and numbers of their ports.
  std::unordered_set<std::uint64_t> seen_once_;
  bool has_links_ = false;
  bool has_whole_switch_ = false;
  bool lacks_lids_ = false;
  std::size_t lines_ = 0;
  std::size_t ports_ = 0;
  std::size_t runs_ = 0;
};

void read_iblinkinfo(Reading& reading, Contents& contents) { IblinkinfoReader(reading, contents).read(); }

bool claims_iblinkinfo(std::string_view text) { return LinkLine::parse(text).has_value(); }

Match sniff_iblinkinfo(const Prefix& prefix) {
  return sniff_lines(prefix, claims_iblinkinfo, [](std::string_view line) {
    return claims_iblinkinfo(line) || heading_of_links(line) || is_discovery_message(line) || line == "--";
  });
}

}  // namespace

const Importer kIblinkinfo{"the output of iblinkinfo", Kind::topology, sniff_iblinkinfo,
                           fabric_text<read_iblinkinfo>};

}  // namespace fabscope::importers
