#include "verdict/slurm/nodes.h"

#include "base/text/host_list.h"
#include "base/text/text.h"
#include "base/text/units.h"

namespace fabscope::verdict {
namespace {

constexpr std::string_view kReasonMark = "fabscope";
constexpr std::string_view kNeedsMark = "needs:";
constexpr std::string_view kSinfoCommand = "sinfo -h -N -o '%N %T %E'";

bool is_letter_or(char letter, std::string_view others) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
         others.find(letter) != std::string_view::npos;
}

/// Takes it from the front of `rest`.
std::string_view take_field(std::string_view& rest) {
  constexpr std::string_view kSeparators = " \t|";
  const std::string_view field = rest.substr(0, rest.find_first_of(kSeparators));
  rest.remove_prefix(std::min(rest.find_first_not_of(kSeparators, field.size()), rest.size()));
  return field;
}

/// With its flags: "idle~", "drained*", "mixed+drain". The short forms of %t begin alike.
bool is_node_state(std::string_view state) {
  constexpr std::array kStarts{"alloc", "block", "boot", "comp",   "down",  "drain", "drng",
                               "fail",  "fut",   "idle", "inval",  "maint", "mix",   "npc",
                               "perf",  "pl",    "pow",  "reboot", "res",   "unk"};
  return std::ranges::any_of(kStarts, [&](const char* start) { return state.starts_with(start); });
}

}  // namespace

std::optional<OwnReason> SlurmNode::own_reason() const {
  std::string_view rest = reason;
  if (take_field(rest) != kReasonMark) return std::nullopt;
  const std::optional<model::Origin> origin = model::origin_named(take_field(rest));
  if (!origin) return std::nullopt;
  OwnReason own{*origin, std::string(take_field(rest)), ""};
  if (rest.starts_with(kNeedsMark)) own.needs = take_field(rest).substr(kNeedsMark.size());
  return own;
}

Result<SlurmNodes> read_sinfo(Lines& lines) {
  SlurmNodes nodes;
  std::size_t listed = 0;
  while (const auto line = lines.next()) {
    std::string_view rest = *line;
    const std::string_view list = take_field(rest);
    const std::string state = lower_case(take_field(rest));
    if (list.empty() || list.starts_with('#') || (state == "state" && nodes.empty())) continue;
    // With no third field, every node would seem to have no reason.
    if (!is_node_state(state) || rest.empty())
      return fail("line {}: is not a node, its state and its reason, as from: {}", lines.number(),
                  kSinfoCommand);
    const Result<std::vector<std::string>> names = expand_host_list(list);
    if (!names) return fail("line {}: {}", lines.number(), names.error().message);
    // A node is listed once for each of its partitions.
    constexpr std::size_t kMaxListed = 10 * kMaxListedHosts;
    if ((listed += names->size()) > kMaxListed)
      return fail("line {}: more than {} nodes are listed", lines.number(), grouped(kMaxListed));
    const bool has_none = lower_case(rest) == "none" || rest == "(null)";
    for (const std::string& name : *names) {
      if (!is_safe_node_name(name))
        return fail("line {}: '{}' is not the name of a node", lines.number(), name);
      nodes[plain_host_name(name)] = {name, state, has_none ? "" : std::string(rest)};
    }
  }
  if (const auto& error = lines.error()) return fail(*error);
  if (nodes.empty()) return fail("names no node; it should hold the output of: {}", kSinfoCommand);
  return nodes;
}

std::string reason_for(const model::Finding& finding, const std::string& needs) {
  constexpr std::size_t kMaxSummary = 160;
  const auto tamed = [](std::string text, std::string_view allowed) {
    std::ranges::replace_if(text, [&](char letter) { return !is_letter_or(letter, allowed); }, '_');
    return text;
  };
  return fmt::format("{} {} {} {}{}", kReasonMark, name_of(finding.origin), tamed(finding.id, "-_.:/"),
                     needs.empty() ? "" : fmt::format("{}{} ", kNeedsMark, tamed(needs, "-_.:/,@")),
                     tamed(finding.summary.substr(0, kMaxSummary), " -_.,:/%+<>[]()"));
}

bool is_safe_node_name(const std::string& name) {
  return !name.empty() && is_letter_or(name.front(), "") &&
         std::ranges::all_of(name, [](char letter) { return is_letter_or(letter, "-_."); }) &&
         lower_case(name) != "all" && !Address::parse(name);
}

}  // namespace fabscope::verdict
