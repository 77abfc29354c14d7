#include "collect/mgmt/sa/nodes.h"

#include <fmt/format.h>

#include <set>

#include "base/text/host_list.h"
#include "base/text/text.h"
#include "model/naming.h"
#include "wire/opa/sa_records.h"

namespace fabscope::mgmt {
namespace {

template <const wire::Layout& Node>
std::vector<KnownNode> nodes_in(const wire::RecordTable& table) {
  std::vector<KnownNode> nodes;
  for (const auto node : table.views<Node>())
    nodes.push_back({{node.template get<"node_guid">()},
                     {node.template get<"lid">()},
                     padded_text(node.template get<"description">())});
  return nodes;
}

}  // namespace

Result<std::vector<std::size_t>> nodes_named(std::span<const KnownNode> nodes, std::string_view name) {
  const std::string wanted = lower_case(name);
  const std::optional<Lid> lid = Lid::parse(name);
  const std::optional<Guid> guid = Guid::parse(name);
  const auto is_called = [&](std::string_view text) { return lower_case(text) == wanted; };
  const std::array<std::function<bool(const KnownNode&)>, 3> tests{
      [&](const KnownNode& node) {
        return node.lid == lid || node.guid == guid || is_called(node.description);
      },
      [&](const KnownNode& node) {
        const std::optional<std::string> host = model::host_in(node.description);
        return (host && is_called(*host)) || is_called(model::switch_name_in(node.description));
      },
      [&](const KnownNode& node) {
        const std::optional<std::string> host = model::host_in(node.description);
        return host && is_called(without_domain(*host));
      }};

  std::vector<std::size_t> found;
  std::set<std::string> choices;
  for (const auto& matches : tests) {
    for (std::size_t index = 0; index < nodes.size(); ++index) {
      if (!matches(nodes[index])) continue;
      found.push_back(index);
      choices.insert(fmt::format("{} ({})", nodes[index].guid.text(), nodes[index].description));
    }
    if (!found.empty()) break;
  }
  if (choices.size() <= 1) return found;
  constexpr std::size_t kMaxListed = 8;
  const auto last =
      std::next(choices.begin(), static_cast<std::ptrdiff_t>(std::min(choices.size(), kMaxListed)));
  return fail("'{}' could be any of {} nodes: {}", name, choices.size(),
              fmt::join(choices.begin(), last, ", "));
}

Result<Lid> find_lid(const Session& session, std::string_view name) {
  using wire::By;
  if (const std::optional<Lid> lid = Lid::parse(name)) return *lid;

  // The whole table is the last resort, since it is slow on a large fabric.
  const wire::Request all(session.is_omni_path() ? wire::opa::kNodes : wire::ib::kNodes);
  const std::optional<Guid> guid = Guid::parse(name);
  std::vector<wire::Request> requests{all, all};
  if (guid) requests[0].where(By::node_guid, guid->value);
  if (guid) requests[1].where(By::port_guid, guid->value);
  if (!guid) requests[0].where(By::name, as_bytes(name));

  for (const wire::Request& request : requests) {
    const Result<wire::RecordTable> table = session.subnet().table(request);
    if (!table) return fail("cannot look '{}' up: {}", name, table.error().message);
    const std::vector<KnownNode> nodes =
        session.is_omni_path() ? nodes_in<wire::opa::kNode>(*table) : nodes_in<wire::ib::kNode>(*table);
    if (guid && nodes.size() == 1) return nodes.front().lid;
    const auto found = nodes_named(nodes, name);
    if (!found) return fail(found.error());
    if (found->size() == 1) return nodes[found->front()].lid;
    if (found->size() > 1)
      return fail("'{}' has several ports; give a LID, such as {} or {}", name,
                  nodes[found->front()].lid.value, nodes[found->back()].lid.value);
  }
  return fail("the SA knows no node called '{}'", name);
}

}  // namespace fabscope::mgmt
