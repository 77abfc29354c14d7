#include "cli/console.h"
#include "cli/fabric_input.h"
#include "importers/topologies.h"
#include "report/fabric/crossing.h"
#include "report/fabric/fabric.h"
#include "topology/cut.h"
#include "topology/directory.h"
#include "topology/routes.h"

namespace fabscope::cli {
namespace {

using model::Fabric;
using model::PortRef;

void name_hosts_cut_off(const Fabric& fabric, PortRef cable, report::Crossing& crossing) {
  const auto host_at = [&](PortRef port) {
    return fabric.nodes[port.node].host.value_or(fabric.nodes[port.node].guid.text());
  };
  std::map<std::string, int> links_left;
  for (const PortRef port : topology::cut_off_by(fabric, cable)) --links_left[host_at(port)];
  for (const PortRef port : fabric.ports()) {
    if (fabric.nodes[port.node].type != model::NodeType::adapter || !fabric[port].peer) continue;
    if (const auto host = links_left.find(host_at(port)); host != links_left.end()) ++host->second;
  }
  for (const auto& [host, links] : links_left)
    (links > 0 ? crossing.losing_a_link : crossing.cut_off).push_back(host);
}

class Route final : public Command {
 public:
  [[nodiscard]] Manual manual() const override {
    return {
        "route", "Show the hops between two nodes, or who uses a cable and whom pulling it cuts off",
        "Examples:\n"
        "  fabscope route --from node01 --to node42\n"
        "  fabscope route --through leaf07:23\n"
        "  fabscope route fabric.txt tables.txt --from 'gpu1 mlx5_2' --to 0x0002c90300000010\n\n"
        "A node is a name, a GUID or a LID, and then perhaps :PORT. Exits 1 if the route does not arrive,\n"
        "or the node or cable is not there."};
  }

  std::vector<Option> options() override {
    std::vector<Option> options{
        {"PATH", "",
         "A snapshot, a store, or a topology and its forwarding tables, or a directory or archive of them "
         "(default: the live fabric)",
         &paths_},
        {"--from", "NODE", "Where the route starts (default: where the fabric was discovered from)", &from_},
        {"--to", "NODE", "Where it ends", &to_},
        {"--through", "NODE:PORT", "Either end of a cable", &through_}};
    format_.add_to(options);
    fabric_options_.add_to(options);
    return options;
  }

  int run(Console& console) override {
    if (through_ ? from_ || to_ : !to_) return refuse("give --from and --to, or else --through");
    if (const Result<> named = input_.read_name_maps(); !named) {
      Console::say(named.error().message);
      return kFailure;
    }
    importers::read_topologies(paths_, input_.contents, input_.problems);
    if (paths_.empty()) input_.go_live();
    std::optional<Fabric> fabric = input_.take();
    if (!fabric) return input_.report(fabric) ? kFailure : kSuccess;

    const Result<Question> question = question_for(*fabric);
    if (!question) {
      const bool incomplete = input_.report(fabric);
      Console::say(question.error().message);
      return incomplete || is_absent_ ? kFailure : kBadUsage;
    }
    if (LiveFabric* live = input_.live()) {
      live->read_routes(through_ ? std::nullopt : std::optional(question->lid));
      fabric = input_.take();
    }
    const bool incomplete = input_.report(fabric);
    if (!fabric) return kFailure;
    if (fabric->routes_adaptively())
      Console::say("routing is adaptive: this is what the tables say, and packets may go other ways");
    const report::Sink sink = console.sink();
    const bool answered = through_ ? show_crossing(*fabric, question->from, sink) && !incomplete
                                   : show_route(*fabric, *question, console.style(), sink);
    return console.flush() && answered ? kSuccess : kFailure;
  }

 private:
  struct Question {
    PortRef from;  ///< or the port of `--through`
    PortRef to;
    Lid lid;
  };

  /// A name that fits several nodes is bad usage. One that fits none is a question with no answer.
  Result<PortRef> find_port(const topology::Directory& directory, const std::string& name) {
    Result<PortRef> port = directory.port(name);
    is_absent_ = !port && !directory.candidates(name);
    return port;
  }

  [[nodiscard]] Result<Question> question_for(const Fabric& fabric) {
    const topology::Directory directory(fabric);
    if (through_) {
      const Result<PortRef> port = find_port(directory, *through_);
      if (!port) return fail(port.error());
      if (port->number == 0)
        return fail("'{0}' is a switch; give one of its ports, as in '{0}:1'", *through_);
      is_absent_ = !fabric[*port].peer;
      if (is_absent_) return fail("{} has no cable", named_port(fabric, *port).text());
      return Question{*port};
    }
    const std::string destination = to_.value_or("");
    const Result<PortRef> to = find_port(directory, destination);
    if (!to) return fail(to.error());
    const unsigned subnet = fabric[*to].subnet;
    const auto& origin = fabric.subnets[subnet].origin;
    Result<PortRef> from = fail("give --from");
    if (origin) from = *origin;
    if (from_) from = find_port(directory, *from_);
    if (!from) return fail(from.error());
    if (fabric[*from].subnet != subnet)
      return fail("'{}' and '{}' are in different subnets", from_.value_or(""), destination);

    // With LMC, each of a port's LIDs has routes of its own.
    const Lid first = fabric.lid_of(*to);
    const Lid asked = Lid::parse(destination).value_or(first);
    const bool is_own = asked.value - first.value < 1U << fabric[fabric.addressed(*to)].lmc;
    return Question{*from, *to, is_own ? asked : first};
  }

  [[nodiscard]] bool show_route(const Fabric& fabric, const Question& question, const report::Style& style,
                                const report::Sink& sink) const {
    model::Route route = topology::trace(fabric, question.from, question.to, question.lid);
    if (route.end == model::Route::End::no_table || !fabric.has_routes() || fabric.routes_adaptively())
      route.possible_hops = topology::possible_hops(fabric, question.from, question.to);
    if (format_.json()) report::write_route_json(fabric, route, sink);
    if (!format_.json()) sink(report::route_text(fabric, route, style));
    return route.end == model::Route::End::arrived;
  }

  [[nodiscard]] bool show_crossing(const Fabric& fabric, PortRef port, const report::Sink& sink) const {
    const bool complete = std::ranges::none_of(fabric.nodes, [&](const model::Node& node) {
      return node.is_switch() && !node.has_whole_table() && node.ports[0].subnet == fabric[port].subnet;
    });
    if (!complete)
      Console::say(fabric.has_routes() ? "some switches' tables are not known, so pairs may be missing"
                                       : "there are no forwarding tables; give dump_fts's output too");
    report::Crossing crossing{cable_at(fabric, port), fabric.routes_adaptively()};
    name_hosts_cut_off(fabric, port, crossing);
    const topology::HostPairs pairs(fabric);
    if (complete || fabric.has_routes()) {
      crossing.pairs = [&](const auto& visit) { pairs.crossing({&port, 1}, visit); };
      crossing.pair_count = pairs.count_crossing({&port, 1});
    }
    if (format_.json() && crossing.pairs) report::write_crossing_json(crossing, sink);
    if (!format_.json()) report::write_crossing_text(crossing, sink);
    return complete;
  }

  std::vector<std::string> paths_;
  std::optional<std::string> from_;
  std::optional<std::string> to_;
  std::optional<std::string> through_;
  bool is_absent_ = false;  ///< the question is about a node, port or cable that the fabric lacks
  FormatOptions format_;
  FabricOptions fabric_options_;
  FabricInput input_{fabric_options_};
};

const Registered<Route> kRoute;

}  // namespace
}  // namespace fabscope::cli
