#include "fuzz/fabric.h"

#include <cmath>
#include <set>

#include "base/text/date.h"
#include "base/text/moment.h"
#include "base/text/parse.h"
#include "collect/host/attributes.h"
#include "collect/host/state_file.h"
#include "collect/mgmt/probe.h"
#include "fuzz/promise.h"
#include "page/page.h"
#include "report/fabric/fabric.h"
#include "report/json.h"
#include "report/text.h"
#include "support/fake_subnet.h"
#include "support/importing.h"
#include "topology/directory.h"
#include "topology/load.h"
#include "topology/routes.h"
#include "topology/shape.h"
#include "topology/switch_tree.h"
#include "verdict/diagnose.h"
#include "verdict/policy/files.h"
#include "wire/cable.h"

namespace fabscope::fuzz {
namespace {

topology::Contents contents_in(std::string_view text, std::vector<model::Problem>& problems) {
  topology::Contents contents;
  while (!text.empty()) {
    const std::string_view file = text.substr(0, text.find('\f'));
    text.remove_prefix(std::min(file.size() + 1, text.size()));
    test::read_fabric_text("file", file, contents, problems);
  }
  return contents;
}

void is_a_tree(const model::SwitchTree& tree) {
  std::set<std::string> hosts;
  std::set<std::string> names;
  std::set<std::string> without_parent;
  for (const model::SwitchTree::Switch& each : tree.switches) {
    promise(!each.children.empty() && names.insert(each.name).second,
            "a switch has children and its own name");
    for (const std::string& child : each.children)
      promise(each.is_leaf ? hosts.insert(child).second : without_parent.erase(child) == 1,
              "a child has one parent");
    without_parent.insert(each.name);
  }
  promise(without_parent.size() <= 1, "a tree has one root");
}

}  // namespace

void judge_and_show(const model::Evidence& evidence) {
  const model::Verdict verdict = verdict::diagnose(evidence);
  for (const model::Finding& finding : verdict.findings)
    promise(!finding.summary.empty() && !finding.action.empty(),
            "a finding says what is wrong and what to do");
  promise(verdict.coverage.silent.empty() || verdict.status != model::Status::ok, "silence is never ok");
  stays_text(report::verdict_text(verdict, {}));
  report::write_verdict_json(verdict, stays_text);
  stays_text(page::render({evidence, verdict, {}, {}, "1"}));
  if (!evidence.fabric) return;

  const model::Fabric& fabric = *evidence.fabric;
  for (const model::PortRef port : fabric.ports()) {
    const auto& peer = fabric[port].peer;
    promise(!peer || (fabric.has(*peer) && fabric[*peer].peer == port), "a cable has two ends");
  }
  report::write_topology_text(fabric, {}, stays_text);
  report::write_topology_json(fabric, stays_text);
  report::write_ibnetdiscover(fabric, stays_text);
  const model::SwitchTree tree = topology::switch_tree(fabric);
  is_a_tree(tree);
  report::write_slurm_topology(tree, stays_text);
  promise(topology::plan_of(fabric).size() <= fabric.cables().size(),
          "a plan has no cable that the fabric lacks");
  report::write_graphviz(fabric, topology::tiers(fabric), stays_text);
  if (const auto cables = fabric.cables(); !cables.empty()) {
    stays_text(report::route_text(
        fabric, topology::trace(fabric, cables.front(), fabric[cables.back()].peer.value_or(cables.back())),
        {}));
    if (const auto port = topology::Directory(fabric).port(fabric.nodes.back().description))
      promise(fabric.has(*port), "a port that is found exists");
  }
}

void fabric_files(Bytes input) {
  const std::string_view text = as_text(input);
  const std::size_t split = std::min(text.find('\v'), text.size());
  model::Evidence evidence;
  evidence.fabric = join(contents_in(text.substr(0, split), evidence.problems), evidence.problems);
  if (evidence.fabric)
    evidence.baseline = join_baseline(contents_in(text.substr(split), evidence.problems), *evidence.fabric,
                                      evidence.problems);
  judge_and_show(evidence);
}

void ibdiagnet_files(Bytes input) {
  std::vector<std::pair<std::string, std::string>> files;
  for (std::string_view text = as_text(input); !text.empty();) {
    files.emplace_back(fmt::format("run/ibdiagnet2.{}", files.size()), text.substr(0, text.find('\f')));
    text.remove_prefix(std::min(files.back().second.size() + 1, text.size()));
  }
  model::Evidence evidence;
  topology::Contents contents;
  test::read_fabric_text("run.tar", test::tar_of(files), contents, evidence.problems);
  evidence.fabric = join(std::move(contents), evidence.problems);
  judge_and_show(evidence);
}

void name_map(Bytes input) {
  topology::Contents contents;
  std::vector<model::Problem> problems;
  topology::Reading reading("map", Lines(as_text(input)));
  importers::read_name_map(reading, contents);
  reading.report_to(problems);
  promise(!contents.names.empty() || !problems.empty(), "a map that names nothing is a problem");
  for (const auto& [guid, name] : contents.names) promise(!name.empty(), "an entry has a name");
}

void small_texts(Bytes input) {
  const std::string_view text = as_text(input);
  const auto explains = [](const auto& result) {
    promise(result || !result.error().message.empty(), "an error has a message");
  };
  const auto from_lines = [&](auto read) {
    Lines lines(text);  // NOLINT(misc-const-correctness): `read` changes it
    explains(read(lines));
  };
  from_lines(verdict::read_thresholds);
  from_lines(verdict::read_acknowledgements);
  from_lines(host::read_state);
  explains(parse_size(text));
  explains(parse_duration(text));
  explains(parse_device(text));
  explains(parse_moment(text, time_from(1'800'000'000, 0)));
  if (const auto date = parse_date(text); date && date->time > Time() + 24h) {
    const auto again = parse_date(rfc3339(date->time));
    promise(!again || again->time == date->time, "a date reads back as itself");
  }
  promise(text.find(host::state_name(text)) != text.npos, "a state is a part of its attribute");
  promise(std::isfinite(host::leading_number(text).value_or(0)), "a number is finite");
  promise(host::port_rate(text).first.lanes <= 16, "a width is plausible");
  promise(host::gid_in_use(std::string(text)) != Address(), "an empty GID is not in use");
  promise(wire::read_cable_page(input).value_or(wire::CableLabel{}).serial_number.size() <= 16,
          "a serial number fits its field");
}

void subnet_replies(Bytes input) {
  using test::FakeSubnet;
  FakeSubnet subnet;
  const int host = subnet.add(FakeSubnet::adapter, "a mlx5_0", 1);
  const int near = subnet.add(FakeSubnet::switch_node, "near", 3);
  const int far = subnet.add(FakeSubnet::switch_node, "far", 3);
  subnet.link(host, 1, near, 1);
  subnet.link(near, 2, far, 2);
  subnet.link(near, 3, far, 3);
  subnet.link(far, 1, subnet.add(FakeSubnet::adapter, "b mlx5_0", 2), 2);
  subnet[near].ports[1].module = test::FakeModule::cmis(8);
  subnet[near].ports[2].module = test::FakeModule::sff8636();
  subnet.network = [&](test::Octets reply) {
    if (input.size() >= 3) {
      reply[input[0]] = input[1];
      if (input[2] > 200) reply.resize(input[0]);
    }
    input = after(input, 3);
    return std::multimap<Duration, test::Octets>{{10us, reply}};
  };
  mgmt::Engine engine(subnet, {});
  const auto probe = mgmt::infiniband_probe(engine, "fake", 0);
  if (!probe->discover()) return;
  promise(probe->sweep() && probe->read_routes({}), "a bad reply stops nothing");
  const std::size_t nodes = probe->fabric().nodes.size();
  // The second sweep discovers again if a link fell, which takes our own adapter's answer.
  if (const Result<> swept = probe->sweep(); !swept) {
    promise(swept.error().message.starts_with("fake itself") && probe->fabric().nodes.size() == nodes,
            "only our own adapter stops a sweep, and nothing is lost");
  }
  promise(probe->read_modules(mgmt::kEveryModule).has_value(), "a bad module stops nothing");
  promise(probe->identify_cables(probe->fabric().cables()).has_value(), "a bad reply stops nothing");
  model::Evidence evidence;
  evidence.fabric = topology::join({{probe->fabric()}}, evidence.problems);
  judge_and_show(evidence);
}

}  // namespace fabscope::fuzz
