#include "cli/query_selectors.h"

#include <arpa/inet.h>
#include <fmt/format.h>

#include "cli/access_options.h"
#include "collect/mgmt/opa/images.h"
#include "collect/mgmt/sa/nodes.h"

namespace fabscope::cli {
namespace {

using wire::By;
using ParsedSelector = QuerySelectors::ParsedSelector;

constexpr std::uint64_t kDefaultFocusLimit = 10;

Result<ParsedSelector> given_number(By by, const std::string& text) {
  const Result<std::uint64_t> number = parse_count(text);
  if (!number) return fail(number.error());
  return ParsedSelector{by, *number};
}

Result<ParsedSelector> given_guid(By by, const std::string& text) {
  const std::optional<Guid> guid = Guid::parse(text);
  if (!guid) return fail("'{}' is not a GUID", text);
  return ParsedSelector{by, guid->value};
}

Result<ParsedSelector> given_text(By by, const std::string& text) {
  return ParsedSelector{by, std::vector<std::uint8_t>(text.begin(), text.end())};
}

Result<ParsedSelector> given_gid(By by, const std::string& text) {
  std::vector<std::uint8_t> gid(sizeof(mgmt::Gid));
  if (inet_pton(AF_INET6, text.c_str(), gid.data()) != 1)
    return fail("'{}' is not a GID such as fe80::11:7501:100:1", text);
  return ParsedSelector{by, gid};
}

Result<ParsedSelector> given_node(By by, const std::string& text) {
  return ParsedSelector{by, QuerySelectors::NodeName{text}};
}

Result<ParsedSelector> given_end(By by, const std::string& text) {
  const Result<ParsedSelector> gid = given_gid(by == By::lid ? By::gid : By::source_gid, text);
  return gid ? gid : given_node(by, text);
}

Result<ParsedSelector> given_word(By by, const std::string& text) {
  const std::span<const wire::Code> codes =
      by == By::focus ? std::span<const wire::Code>(wire::opa::kFocuses) : wire::kNodeTypes;
  std::vector<std::string_view> names;
  for (const wire::Code& code : codes) {
    if (code.name == text) return ParsedSelector{by, code.value};
    names.push_back(code.name);
  }
  return fail("'{}' is not one of {}", text, fmt::join(names, ", "));
}

struct SelectorOption {
  std::string_view name;
  std::string_view value_name;
  By by;
  Result<ParsedSelector> (*parse)(By, const std::string&);
  std::string_view help;
};

constexpr auto kSelectorOptions = std::to_array<SelectorOption>({
    {"--node", "NODE", By::lid, given_node, "Of this node: a name, GUID or LID"},
    {"--lid", "LID", By::lid, given_number, "Of this LID, or multicast LID"},
    {"--port", "N", By::port, given_number, "Of this port"},
    {"--input-port", "N", By::input_port, given_number, "Of maps from this port"},
    {"--block", "N", By::block, given_number, "This block of a table"},
    {"--node-type", "TYPE", By::node_type, given_word, "adapter, switch or router"},
    {"--system-guid", "GUID", By::system_guid, given_guid, "With this system image GUID"},
    {"--node-guid", "GUID", By::node_guid, given_guid, "With this node GUID"},
    {"--port-guid", "GUID", By::port_guid, given_guid, "With this port GUID"},
    {"--name", "TEXT", By::name, given_text, "With exactly this description or name"},
    {"--gid", "GID", By::gid, given_gid, "Of the port with this GID"},
    {"--mgid", "GID", By::mgid, given_gid, "Of this multicast group"},
    {"--from", "NODE", By::source_lid, given_end, "Paths from this node or GID (default: the local port)"},
    {"--to", "NODE", By::lid, given_end, "Paths to this node or GID"},
    {"--pkey", "KEY", By::pkey, given_number, "In this partition"},
    {"--sl", "N", By::sl, given_number, "On this service level"},
    {"--service-id", "ID", By::service_id, given_number, "For this service"},
    {"--index", "N", By::index, given_number, "The virtual fabric with this index"},
    {"--group", "NAME", By::group, given_text,
     "Of this device group, or port group of the PA (default: All)"},
    {"--vf", "NAME", By::vf, given_text, "Of this virtual fabric of the PA"},
    {"--focus", "WHAT", By::focus, given_word,
     "utilization, packet-rate, integrity (the default), congestion, ..."},
    {"--limit", "N", By::limit, given_number, "How many links to rank (default: 10)"},
});

bool is_path(const wire::RecordType& type) { return type.selector(By::source_gid) != nullptr; }

std::string options_for(const wire::RecordType& type) {
  std::vector<std::string_view> names;
  for (const SelectorOption& option : kSelectorOptions) {
    if (type.selector(option.by) != nullptr && (option.parse != given_end || is_path(type)))
      names.push_back(option.name);
  }
  return names.empty() ? "no selector" : fmt::format("{}", fmt::join(names, ", "));
}

}  // namespace

void QuerySelectors::add_to(std::vector<Option>& options) {
  for (const SelectorOption& option : kSelectorOptions) {
    const ValueParser store = [this, &option](const std::string& text) -> Result<> {
      Result<ParsedSelector> given = option.parse(option.by, text);
      if (!given) return fail(given.error());
      given_.insert_or_assign(std::string(option.name), std::move(*given));
      return {};
    };
    options.push_back(
        {std::string(option.name), std::string(option.value_name), std::string(option.help), store});
  }
  const auto any_number = count_from<std::uint64_t>(0, UINT64_MAX);
  options.insert(
      options.end(),
      {{"--image", "NUMBER", "Of this image of the PA (default: the newest)", into(image_, any_number)},
       {"--back", "N", "Of the image N sweeps before that",
        into(back_, count_from<std::uint32_t>(0, INT32_MAX))},
       {"--at", "TIME", "Of the image that covers this time, or age such as 15m", into(at_, parse_past)},
       {"--deltas", "", "The counters' deltas in the image, in place of totals", &deltas_}});
  key_.add_to(options);
}

bool QuerySelectors::has(By by) const {
  return std::ranges::any_of(given_, [&](const auto& entry) { return entry.second.by == by; });
}

Result<wire::Request> QuerySelectors::request(const wire::RecordType& type, std::string_view type_name,
                                              const mgmt::Session& session) const {
  wire::Request request(type);
  if (type.recipient == wire::Recipient::omni_path_pa && type.selector(By::group) != nullptr)
    request.where(By::group, as_bytes("All"));
  if (type.selector(By::focus) != nullptr)
    request.where(By::limit, kDefaultFocusLimit)
        .where(By::focus, std::ranges::find(wire::opa::kFocuses, "integrity", &wire::Code::name)->value);
  const Result<std::optional<std::uint64_t>> key = key_.key();
  if (!key) return fail(key.error());
  // The environment may hold a key that is meant for another fabric.
  if (const std::optional<std::uint64_t> value = *key; value && !session.is_omni_path())
    request.with_key(*value);

  std::map<By, std::string_view> taken;
  for (const auto& [option, given] : given_) {
    if (type.selector(given.by) == nullptr || (option == "--to" && !is_path(type)))
      return fail("{} does not apply to {}, which takes {}", option, type_name, options_for(type));
    if (!taken.emplace(given.by, option).second)
      return fail("give {} or {}, not both", taken[given.by], option);
    const auto* number = std::get_if<std::uint64_t>(&given.value);
    const auto* bytes = std::get_if<std::vector<std::uint8_t>>(&given.value);
    if ((number != nullptr && !request.can_hold(given.by, *number)) ||
        (bytes != nullptr && !request.can_hold(given.by, *bytes)))
      return fail("the value of {} is too large for {}", option, type_name);
    if (number != nullptr) request.where(given.by, *number);
    if (bytes != nullptr) request.where(given.by, *bytes);
  }
  Result<> usable = check_required(type, type_name, session.port().has_value());
  if (usable) usable = add_image(request, type_name);
  if (!usable) return fail(usable.error());
  return request;
}

Result<> QuerySelectors::check_required(const wire::RecordType& type, std::string_view type_name,
                                        bool in_band) const {
  if (is_path(type) && !in_band && !has(By::source_lid) && !has(By::source_gid))
    return fail("with --fe, {} needs --from", type_name);
  if (type.method == wire::Method::get_trace_table && !has(By::lid) && !has(By::gid))
    return fail("{} needs --to", type_name);
  if (type.selector(By::flags) != nullptr && (!has(By::lid) || !has(By::port)))
    return fail("{} needs --node and --port", type_name);
  return {};
}

Result<> QuerySelectors::add_image(wire::Request& request, std::string_view type_name) const {
  if (deltas_ && request.type().selector(By::flags) == nullptr)
    return fail("--deltas does not apply to {}", type_name);
  if (deltas_) request.where(By::flags, wire::opa::kDeltaFlag);
  if (!image_ && !at_ && back_ == 0) return {};
  if (request.type().selector(By::image) == nullptr) return fail("{} is not of one image", type_name);
  if (at_ && (image_ || back_ != 0)) return fail("--at goes with neither --image nor --back");
  request.where(at_ ? mgmt::image_at(*at_)
                    : wire::ImageId{image_.value_or(0), -static_cast<std::int32_t>(back_)});
  return {};
}

Result<> QuerySelectors::add_nodes(wire::Request& request, const mgmt::Session& session) const {
  for (const auto& [option, given] : given_) {
    const auto* name = std::get_if<NodeName>(&given.value);
    if (name == nullptr) continue;
    const Result<Lid> lid = mgmt::find_lid(session, name->text);
    if (!lid) return fail(lid.error());
    if (!request.can_hold(given.by, lid->value))
      return fail("LID {} is too large for these records", lid->value);
    request.where(given.by, lid->value);
  }
  const std::optional<mgmt::LocalPort>& port = session.port();
  if (is_path(request.type()) && port && !has(By::source_lid) && !has(By::source_gid))
    request.where(By::source_gid, mgmt::make_gid(port->subnet_prefix, port->guid.value));
  return {};
}

}  // namespace fabscope::cli
