#include "topology/reading.h"

#include <strings.h>

#include <algorithm>

#include "base/text/parse.h"
#include "base/text/text.h"
#include "base/text/units.h"

namespace fabscope::topology {
namespace {

constexpr std::uint64_t kMaxLinesNamed = 5;
constexpr std::uint64_t kMaxBadLines = 100'000;
constexpr std::string_view kGapMark = "# fabscope: incomplete: ";

}  // namespace

std::optional<std::string_view> Reading::next() {
  while (!stopped_) {
    const auto line = lines_.next();
    if (!line) break;
    // A spreadsheet that saves the file again may put the comment in quotes.
    const std::string_view unquoted = line->substr(line->starts_with('"') ? 1 : 0);
    if (unquoted.starts_with(kGapMark)) {
      note_gap(unquoted.substr(kGapMark.size()));
    } else if (!line->empty()) {
      was_closed_ = unquoted.starts_with("# File closed");
      return line;
    }
  }
  return std::nullopt;
}

void Reading::reject(std::string_view why) { reject(line_number(), why); }

void Reading::reject(std::uint64_t line, std::string_view why) {
  if (++rejected_ <= kMaxLinesNamed) note(fmt::format("line {}: {}", line, why));
  if (rejected_ == kMaxBadLines) give_up("too many lines cannot be read, so the rest is left");
}

void Reading::give_up(std::string why) {
  if (!std::exchange(stopped_, true)) note(fmt::format("line {}: {}", line_number(), std::move(why)));
}

void Reading::note(std::string text, bool loses_evidence) {
  problems_.push_back({source_, std::move(text), loses_evidence});
}

void Reading::note_part(std::string text) {
  ++gaps_;
  note(std::move(text));
}

void Reading::note_gap(std::string_view why) {
  if (++gaps_ <= kMaxLinesNamed) note(fmt::format("was incomplete when it was written: {}", why));
}

void Reading::note_cut(std::size_t seen, std::size_t nodes, bool is_exact) {
  ++gaps_;
  note(fmt::format("is cut short: it has the records of {} of {}{} ({}{})", grouped(seen),
                   is_exact ? "" : "at least ", counted(nodes, "node"), is_exact ? "" : "at most ",
                   percent(share(seen, nodes))));
}

void Reading::note_cut_at_line(std::string_view where) {
  ++gaps_;
  note(fmt::format("line {}: the file is cut short {}", lines_.number(), where));
}

void Reading::report_to(std::vector<model::Problem>& problems) {
  if (rejected_ > kMaxLinesNamed)
    note(fmt::format("{} in all could not be read", counted(rejected_, "line")));
  if (const auto& error = lines_.error()) note(error->message);
  problems.insert(problems.end(), problems_.begin(), problems_.end());
}

bool has_room_for_table(Reading& reading, Contents& contents, std::size_t bytes) {
  constexpr std::size_t kMaxBytes = 2'000'000'000;
  contents.table_bytes += bytes;
  if (contents.table_bytes > kMaxBytes) reading.give_up("more than 2 GB of forwarding tables");
  return contents.table_bytes <= kMaxBytes;
}

std::string gap_comment(std::string_view why) {
  std::string text = printable_but_quotes(why);
  // In CSV these would start another cell, which a spreadsheet might take for a formula.
  std::ranges::replace_if(
      text, [](char letter) { return letter == ',' || letter == ';' || letter == '"'; }, ' ');
  return fmt::format("{}{}\n", kGapMark, text);
}

bool is_prompt_or_fence(std::string_view line) {
  const std::string_view first = line.substr(0, line.find_first_of(" \t,;|="));
  return line.starts_with("```") || first == "$" || first.find('@') != std::string_view::npos;
}

std::string_view Scanner::rest() {
  while (rest_.starts_with(' ') || rest_.starts_with('\t')) rest_.remove_prefix(1);
  return rest_;
}

bool Scanner::take(std::string_view word) {
  if (rest().size() < word.size() || ::strncasecmp(rest_.data(), word.data(), word.size()) != 0) return false;
  rest_.remove_prefix(word.size());
  return true;
}

std::string_view Scanner::take_while_in(std::string_view letters) {
  const std::string_view taken = rest_.substr(0, rest_.find_first_not_of(letters));
  rest_.remove_prefix(taken.size());
  return taken;
}

std::optional<std::uint64_t> Scanner::decimal(std::uint64_t max) {
  rest();
  const auto number = whole_number(take_while_in("0123456789"));
  return number <= max ? number : std::nullopt;
}

std::optional<std::uint64_t> Scanner::hex() {
  take("0x");
  return whole_number(take_while_in("0123456789abcdefABCDEF"), 16);
}

std::string_view Scanner::word() {
  const std::string_view taken = rest().substr(0, rest_.find_first_of(" \t"));
  rest_.remove_prefix(taken.size());
  return taken;
}

std::optional<std::string_view> Scanner::between(char open, char close) {
  const std::size_t end = rest().find(close, 1);
  if (!rest_.starts_with(open) || end == std::string_view::npos) return std::nullopt;
  return std::exchange(rest_, rest_.substr(end + 1)).substr(1, end - 1);
}

std::optional<std::string_view> Scanner::widely_quoted(char quote) {
  const std::size_t end = rest().rfind(quote);
  if (!rest_.starts_with(quote) || end == 0) return std::nullopt;
  return std::exchange(rest_, rest_.substr(end + 1)).substr(1, end - 1);
}

Builder::Builder(Reading& reading) : reading_(reading) { fabric.subnets.push_back({reading.source()}); }

std::optional<model::NodeIndex> Builder::add(model::Node node) {
  if (fabric.nodes.size() == model::Fabric::kMaxNodes) {
    reading_.give_up(model::Fabric::too_many_nodes());
    return std::nullopt;
  }
  const Guid guid = std::exchange(node.guid, {});
  const model::NodeIndex index = fabric.add(std::move(node));
  identify(index, guid);
  return index;
}

void Builder::identify(model::NodeIndex node, Guid guid) {
  if (!guid || fabric.nodes[node].guid) return;
  if (fabric.find(guid)) return reading_.reject("another node has the GUID " + guid.text());
  fabric.identify(node, guid);
}

bool Builder::reach(model::PortRef port) {
  std::vector<model::Port>& ports = fabric.nodes[port.node].ports;
  if (port.number < ports.size()) return true;
  ports_ += port.number + 1 - ports.size();
  if (ports_ > model::Fabric::kMaxPorts) {
    reading_.give_up(fmt::format("more than {} ports", grouped(model::Fabric::kMaxPorts)));
    return false;
  }
  ports.resize(port.number + 1, {.subnet = ports.front().subnet});
  return true;
}

void Builder::connect(model::PortRef from, model::PortRef to) {
  if (fabric.connect(from, to)) return;
  if (fabric[to].peer.value_or(from) == from) std::swap(from, to);
  fabric.duplicate_guids.push_back({to, from});
}

}  // namespace fabscope::topology
