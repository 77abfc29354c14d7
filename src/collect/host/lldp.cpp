#include "collect/host/lldp.h"

#include <unistd.h>

#include <algorithm>
#include <functional>
#include <nlohmann/json.hpp>

#include "base/os/program.h"
#include "base/text/text.h"

namespace fabscope::host {
namespace {

using Json = nlohmann::json;

struct HeardSystem {
  model::Neighbour neighbour;
  bool forwards = false;
  bool has_named_port = false;
};

/// In "json0" every element is in a list. Empty if `parent` has none of that name.
const Json& elements_of(const Json& parent, const char* name) {
  static const Json kNone = Json::array();
  const auto found = parent.find(name);
  return found != parent.end() && found->is_array() ? *found : kNone;
}

const Json& element_of(const Json& parent, const char* name) {
  const Json& list = elements_of(parent, name);
  return list.empty() ? list : list.front();
}

std::string text_of_key(const Json& element, const char* key = "value") {
  constexpr std::size_t kLongestTlv = 255;
  const auto found = element.find(key);
  return found != element.end() && found->is_string() ? found->get<std::string>().substr(0, kLongestTlv) : "";
}

bool has_capability(const Json& chassis, std::string_view type) {
  return std::ranges::any_of(elements_of(chassis, "capability"), [&](const Json& capability) {
    const auto enabled = capability.find("enabled");
    return text_of_key(capability, "type") == type && enabled != capability.end() && *enabled == true;
  });
}

/// Nothing if it is the host itself, or says too little.
std::optional<HeardSystem> system_in(const Json& entry, const OwnNames& own) {
  const Json& chassis = element_of(entry, "chassis");
  const Json& port = element_of(entry, "port");
  const std::string name = text_of_key(element_of(chassis, "name"));
  const std::string chassis_id = text_of_key(element_of(chassis, "id"));
  const std::string port_id = text_of_key(element_of(port, "id"));
  if (chassis_id.empty() || port_id.empty() || own.hosts.contains(name.substr(0, name.find('.'))) ||
      own.mac_addresses.contains(chassis_id) || own.mac_addresses.contains(port_id))
    return std::nullopt;
  const bool is_mac = text_of_key(element_of(port, "id"), "type") == "mac";
  const bool is_index = port_id.find_first_not_of("0123456789") == std::string::npos;
  // The description is the port's name, unless someone has written a sentence there.
  const std::string description = text_of_key(element_of(port, "descr"));
  const bool is_described = (is_mac || is_index) && !description.empty() && !contains(description, " ");
  return HeardSystem{{name.empty() ? chassis_id : name, is_described ? description : port_id},
                     has_capability(chassis, "Bridge") || has_capability(chassis, "Router"),
                     !is_mac};
}

/// Guests on the card's virtual functions are heard beside the switch. They may route too, but they name
/// their ports by MAC address.
std::optional<model::Neighbour> switch_among(std::vector<HeardSystem> heard) {
  for (const auto is_like_switch : {&HeardSystem::forwards, &HeardSystem::has_named_port}) {
    if (std::ranges::any_of(heard, is_like_switch)) std::erase_if(heard, std::not_fn(is_like_switch));
  }
  return heard.size() == 1 ? std::optional(heard.front().neighbour) : std::nullopt;
}

Result<ProgramOutput> run_lldpcli(const std::string& program) {
  return run_program({.arguments = {program, "-f", "json0", "show", "neighbors"},
                      .variables = {{"LC_ALL", "C"}},
                      .time_limit = 3s,
                      .max_bytes = std::size_t{4} << 20});
}

}  // namespace

Result<Neighbours> neighbours_in(std::string_view json, const OwnNames& own) {
  const Json document = Json::parse(json, nullptr, false);
  if (!document.contains("lldp")) return fail("lldpcli did not print the expected JSON");
  std::map<std::string, std::vector<HeardSystem>> heard;
  for (const Json& entry : elements_of(element_of(document, "lldp"), "interface")) {
    if (text_of_key(entry, "via") != "LLDP") continue;
    if (auto system = system_in(entry, own)) heard[text_of_key(entry, "name")].push_back(std::move(*system));
  }
  Neighbours neighbours;
  for (auto& [interface, systems] : heard) {
    if (auto neighbour = switch_among(std::move(systems))) neighbours[interface] = std::move(*neighbour);
  }
  return neighbours;
}

Result<Neighbours> ask_lldpd(const OwnNames& own) {
  // The PATH of a user or of a health check often lacks this folder.
  constexpr const char* kUsualPlace = "/usr/sbin/lldpcli";
  Result<ProgramOutput> output = run_lldpcli("lldpcli");
  if (!output && output.error().message.ends_with("is not in PATH")) {
    if (::access(kUsualPlace, F_OK) != 0) return fail("lldpd is not installed");
    output = run_lldpcli(kUsualPlace);
  }
  if (!output) return fail(output.error());
  if (contains(output->err, "Permission denied")) return fail("this user may not ask lldpd");
  if (contains(output->err, "unable to connect")) return fail("lldpd is not running");
  if (!output->succeeded)
    return fail("lldpcli failed: {:.200}", output->err.substr(0, output->err.find('\n')));
  return neighbours_in(output->out, own);
}

}  // namespace fabscope::host
