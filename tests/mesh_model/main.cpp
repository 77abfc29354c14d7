// Writes the results that `fabscope mesh` would get on a modelled fabric. The schedule and the retests are
// its own.
#include <iostream>

#include "base/os/output.h"
#include "base/text/moment.h"
#include "base/text/parse.h"
#include "importers/topologies.h"
#include "mesh/results_file.h"
#include "model.h"
#include "model/naming.h"
#include "rules/mesh/retests.h"
#include "topology/directory.h"
#include "topology/load.h"
#include "voting.h"

namespace fabscope::model {
namespace {

constexpr std::string_view kUsage = R"(Usage: model_mesh FILE... --save FILE [OPTION VALUE]...

FILE describes the fabric, as for check. A cable runs at the rate that it gives.

  --slow NODE:PORT=SHARE      the cable runs at that share of its rate
  --loss NODE:PORT=SHARE      it loses that share of packets in each direction; 1 is a dead cable
  --loss-out NODE:PORT=SHARE  only of those that leave by that port
  --large NODE:PORT           it drops packets of over 1 KiB
  --down HOST                 its port is down, and it knows
  --start TIME                such as 2026-12-25T11:50:05Z (default: now)
  --seed N, --pattern PATTERN, --retests ROUNDS
  --repeat N                  go through the pattern N times
  --probes light|bandwidth
  --told fabric|nothing       what the mesh knows as it runs
  --votes N                   print the N cables that each kind of voting names
)";

template <typename T>
T or_throw(Result<T> result) {
  if (!result) throw std::runtime_error(result.error().message);
  if constexpr (!std::is_void_v<T>) return std::move(*result);
}

struct Arguments {
  [[nodiscard]] std::string last(const std::string& name, const std::string& otherwise) const {
    const auto [first, end] = options.equal_range(name);
    return first == end ? otherwise : std::prev(end)->second;
  }

  std::vector<std::string> files;
  std::multimap<std::string, std::string> options;
};

Arguments parse_arguments(std::span<char*> words) {
  Arguments arguments;
  for (std::size_t at = 1; at < words.size(); ++at) {
    const std::string word = words[at];
    if (!word.starts_with("--")) {
      arguments.files.push_back(word);
    } else if (kUsage.find(word + ' ') != std::string_view::npos && ++at < words.size()) {
      arguments.options.emplace(word, words[at]);
    } else {
      throw std::runtime_error(std::string(kUsage));
    }
  }
  if (arguments.files.empty() || !arguments.options.contains("--save"))
    throw std::runtime_error(std::string(kUsage));
  return arguments;
}

model::Fabric load_fabric(const std::vector<std::string>& files) {
  topology::Contents contents;
  std::vector<model::Problem> problems;
  importers::read_topologies(files, contents, problems);
  std::optional<model::Fabric> fabric = topology::join(std::move(contents), problems);
  if (!problems.empty()) throw std::runtime_error(problems.front().source + ": " + problems.front().text);
  if (!fabric) throw std::runtime_error("the files hold no topology");
  return std::move(*fabric);
}

void plant(const Arguments& arguments, const model::Fabric& fabric, FlowModel& model, model::Mesh& mesh) {
  const topology::Directory directory(fabric);
  for (const auto& [kind, value] : arguments.options) {
    if (std::ranges::count(std::array{"--slow", "--loss", "--loss-out", "--large", "--down"}, kind) == 0)
      continue;
    const std::size_t mark = value.find('=');
    const model::PortRef port = or_throw(directory.port(value.substr(0, mark)));
    const double amount = mark == std::string::npos ? 0 : real_number(value.substr(mark + 1)).value_or(0);
    if (kind == "--down") {
      const auto rank =
          static_cast<std::size_t>(std::ranges::find(model.ports(), port) - model.ports().begin());
      mesh.ranks.at(rank).fault = fmt::format("{}:{} is not active", mesh.ranks.at(rank).device, port.number);
      continue;
    }
    if (kind != "--large" && (amount <= 0 || amount > 1))
      throw std::runtime_error(value + " needs a share up to 1");
    for (const model::PortRef end : {port, fabric[port].peer.value_or(port)}) {
      Damage& damage = model.damage[end];
      if (kind == "--slow") damage.speed = amount;
      if (kind == "--loss" || (kind == "--loss-out" && end == port)) damage.loss = amount;
      if (kind == "--large") damage.drops_large = true;
    }
  }
}

void run_model(const Arguments& arguments) {
  const model::Fabric fabric = load_fabric(arguments.files);
  FlowModel model(fabric, or_throw(parse_count(arguments.last("--seed", "1"))));
  const mesh::MeshPlan course{.pattern = arguments.last("--pattern", "pairs"),
                              .max_retest_rounds = static_cast<std::uint32_t>(
                                  or_throw(parse_count(arguments.last("--retests", "24"), 0, UINT32_MAX)))};
  model::Mesh mesh{
      .started = or_throw(parse_moment(arguments.last("--start", "0"), std::chrono::system_clock::now())),
      .pattern = course.pattern,
      .is_modelled = true,
      .ranks = model.ranks(),
      .probes = {{"ud_lat", 8}, {"ud_lat", 4096}, {"rc_lat", 65536}}};
  if (arguments.last("--probes", "") == "bandwidth") mesh.probes = {{"rc_bw", 65536}};
  plant(arguments, fabric, model, mesh);

  const model::Fabric* told = arguments.last("--told", "") == "nothing" ? nullptr : &fabric;
  const topology::Paths paths(told, mesh.ranks);
  mesh::Progress progress;
  const mesh::Schedule once = or_throw(plan_rounds(mesh, paths, course));
  mesh::Schedule schedule;
  for (std::uint64_t left = or_throw(parse_count(arguments.last("--repeat", "1"))); left > 0; --left)
    schedule.insert(schedule.end(), once.begin(), once.end());
  or_throw(conduct(mesh, paths, course, schedule,
                   {[&](const mesh::Step& step) {
                      model.run(step, mesh);
                      return Result<>{};
                    },
                    [&] { return rules::pairs_to_retest(mesh, told, {}); },
                    [&](const mesh::Progress& now) { progress = now; }}));
  or_throw(write_output(
      arguments.last("--save", ""), {"anything", [](File /*file*/) { return true; }},
      mesh::file_head(mesh) + mesh::file_results(mesh.results, mesh.started) + std::string(mesh::kFileEnd)));
  fmt::print("rounds\t{}\nretest_rounds\t{}\nresults\t{}\n", progress.rounds, progress.retest_rounds,
             progress.results);

  const std::uint64_t count = or_throw(parse_count(arguments.last("--votes", "0")));
  if (count == 0) return;
  const rules::Survey survey({&mesh, 1}, &fabric, {});
  for (const bool in_turn : {false, true}) {
    for (const model::PortRef cable : vote(survey, count, in_turn)) {
      const model::Node& node = fabric.nodes[cable.node];
      fmt::print("{}\t{}:{}\n", in_turn ? "vote_in_turn" : "vote", node.host.value_or(node.name),
                 cable.number);
    }
  }
}

}  // namespace
}  // namespace fabscope::model

int main(int argc, char** argv) try {
  fabscope::model::run_model(fabscope::model::parse_arguments({argv, static_cast<std::size_t>(argc)}));
  return 0;
} catch (const std::exception& error) {
  std::cerr << "model_mesh: " << error.what() << '\n';
  return 1;
}
