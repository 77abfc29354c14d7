#include "model.h"

#include <algorithm>
#include <queue>

namespace fabscope::model {
namespace {

using model::PairResult;
using model::PortRef;

constexpr std::uint32_t kSmallPacket = 1024;
constexpr std::uint64_t kUsualBitsPerSecond = 200'000'000'000;
// As `fabscope mesh` runs its tests.
constexpr Duration kTimeLimit = 250ms;
constexpr Duration kWaitForALostDatagram = 100ms;
constexpr Duration kTimeout = 5s;

Duration from_seconds(double seconds) {
  return std::chrono::round<Duration>(std::chrono::duration<double>(seconds));
}

}  // namespace

FlowModel::FlowModel(const model::Fabric& fabric, std::uint64_t seed)
    : fabric_(fabric), has_tables_(fabric.has_routes()), random_(seed) {
  ports_ = fabric.ports();
  std::erase_if(ports_, [&](PortRef port) { return !fabric.nodes[port.node].host || !fabric[port].peer; });
  std::ranges::stable_sort(ports_, {},
                           [&](PortRef port) -> const std::string& { return fabric.nodes[port.node].name; });
  neighbours_.resize(fabric.nodes.size());
  for (model::NodeIndex node = 0; node < fabric.nodes.size(); ++node) {
    for (const model::Port& port : fabric.nodes[node].ports)
      neighbours_[node].push_back(port.peer ? port.peer->node : node);
  }
  std::lognormal_distribution<double> factor(0, kHostNoise);
  std::generate_n(std::back_inserter(host_factors_), ports_.size(), [&] { return factor(random_); });
}

std::vector<model::MeshRank> FlowModel::ranks() const {
  std::vector<model::MeshRank> all;
  for (const PortRef port : ports_) {
    const model::Node& node = fabric_.nodes[port.node];
    const std::size_t blank = node.name.find(' ');
    all.push_back({.host = node.host.value_or(""),
                   .device = blank == std::string::npos ? "mlx5_0" : node.name.substr(blank + 1),
                   .port = port.number,
                   .guid = node.guid,
                   .lid = fabric_.lid_of(port),
                   .line_bits_per_second = fabric_.rate_of(port).bits_per_second().value_or(0)});
  }
  return all;
}

FlowModel::Path FlowModel::follow_tables(PortRef from, PortRef to) const {
  constexpr std::size_t kMaxHops = 64;
  for (Path exits{from}; exits.size() < kMaxHops && fabric_.has(exits.back());) {
    const auto& arrival = fabric_[exits.back()].peer;
    if (arrival == to) return exits;
    if (!arrival) break;
    exits.push_back({arrival->node, fabric_.nodes[arrival->node].route_to(fabric_.lid_of(to))});
  }
  return {};
}

const std::vector<unsigned>& FlowModel::distances_to(model::NodeIndex leaf) {
  std::vector<unsigned>& distance = distances_[leaf];
  if (!distance.empty()) return distance;
  distance.assign(neighbours_.size(), UINT32_MAX);
  distance[leaf] = 0;
  for (std::queue<model::NodeIndex> queue({leaf}); !queue.empty(); queue.pop()) {
    for (const model::NodeIndex next : neighbours_[queue.front()]) {
      if (distance[next] != UINT32_MAX || !fabric_.nodes[next].is_switch()) continue;
      distance[next] = distance[queue.front()] + 1;
      queue.push(next);
    }
  }
  return distance;
}

FlowModel::Path FlowModel::path(std::uint32_t from, std::uint32_t to) {
  if (has_tables_) return follow_tables(ports_[from], ports_[to]);
  const auto beyond = [&](PortRef port) { return fabric_[port].peer.value_or(port); };
  const PortRef last = beyond(ports_[to]);
  const std::vector<unsigned>& distance = distances_to(last.node);
  Path exits{ports_[from]};
  for (PortRef at = beyond(exits.back()); at.node != last.node; at = beyond(exits.back())) {
    Path choices;
    for (at.number = 1; at.number < neighbours_[at.node].size(); ++at.number) {
      if (distance[neighbours_[at.node][at.number]] < distance[at.node]) choices.push_back(at);
    }
    if (choices.empty()) return {};
    exits.push_back(choices[random_() % choices.size()]);
  }
  exits.push_back(last);
  return exits;
}

FlowModel::Passage FlowModel::passage(const Path& path, std::uint64_t message_bytes,
                                      const Flows& flows) const {
  Passage whole{INFINITY, path.empty() ? 1 : kBackgroundLoss, path.size()};
  for (const PortRef exit : path) {
    const Damage harm = damage.contains(exit) ? damage.at(exit) : Damage{};
    const auto bits =
        static_cast<double>(fabric_.rate_of(exit).bits_per_second().value_or(kUsualBitsPerSecond));
    const unsigned sharers = flows.contains(exit) ? flows.at(exit) : 1;
    whole.bytes_per_second = std::min(whole.bytes_per_second, bits / 8 * harm.speed / sharers);
    whole.loss =
        harm.drops_large && message_bytes > kSmallPacket ? 1 : 1 - ((1 - whole.loss) * (1 - harm.loss));
  }
  return whole;
}

void FlowModel::count_datagrams(PairResult& result, std::uint64_t round_trips, double loss_there,
                                double loss_back) {
  const double loss = 1 - ((1 - loss_there) * (1 - loss_back));
  std::uint64_t lost = 0;
  std::uint64_t done = 0;
  for (Duration waited{}; done + lost < round_trips && waited < kTimeLimit; waited += kWaitForALostDatagram) {
    const std::uint64_t run = loss < 1 ? std::geometric_distribution<std::uint64_t>(loss)(random_) : 0;
    done += std::min(run, round_trips - done - lost);
    if (done + lost < round_trips) ++lost;
  }
  result.sent = (2 * done) + lost;
  result.lost = lost;
  result.elapsed = kWaitForALostDatagram * static_cast<int>(lost);
  if (done > 0) return;
  result.outcome = PairResult::Outcome::silent;
  result.cause = "no message arrived for 300 ms";
}

double FlowModel::noise(const PairResult& result) {
  const double hiccup =
      std::bernoulli_distribution(kHiccups)(random_) ? std::uniform_real_distribution(1.3, 3.0)(random_) : 1;
  return hiccup * std::lognormal_distribution<double>(0, kResultNoise)(random_) *
         std::max(host_factors_[result.from], host_factors_[result.to]);
}

void FlowModel::measure(PairResult& result, const model::MeshProbe& probe, const Passage& there,
                        const Passage& back) {
  const bool is_datagram = probe.test.starts_with("ud");
  const std::uint64_t round_trips = is_datagram && probe.message_bytes > kSmallPacket ? 2000 : 200;
  if (is_datagram) {
    count_datagrams(result, round_trips, there.loss, back.loss);
  } else if (std::max(there.loss, back.loss) == 1) {
    result.outcome = PairResult::Outcome::silent;
    result.elapsed = kTimeout;
    result.cause = "the peer did not answer, and the retries ran out";
  }
  if (result.outcome != PairResult::Outcome::measured) return;
  if (probe.test.ends_with("_bw")) {
    // Going back after each loss sends a window of packets again.
    constexpr double kWindow = 64;
    result.bytes_per_second = 0.97 * there.bytes_per_second / (1 + (kWindow * there.loss)) / noise(result);
    result.elapsed = 1s;
    result.sent =
        static_cast<std::uint64_t>(*result.bytes_per_second / static_cast<double>(probe.message_bytes));
    return;
  }
  const auto crossing = [&](const Passage& path) {
    return 700e-9 + (130e-9 * static_cast<double>(path.cables)) +
           (static_cast<double>(probe.message_bytes) / path.bytes_per_second);
  };
  const double least = (crossing(there) + crossing(back)) / 2 * noise(result);
  result.least_latency = from_seconds(least);
  result.latency = from_seconds(least * 1.04);
  if (!is_datagram) result.sent = 2 * round_trips;
  result.elapsed += from_seconds(least * static_cast<double>(result.sent));
}

void FlowModel::run(const mesh::Step& step, model::Mesh& mesh) {
  const model::MeshProbe& probe = mesh.probes[step.probe];
  std::vector<Path> paths;
  Flows flows;
  for (const auto& [from, to] : step.pairs) {
    paths.push_back(path(from, to));
    if (!probe.test.ends_with("_bw")) continue;
    for (const PortRef exit : paths.back()) ++flows[exit];
  }
  Duration longest{};
  for (std::size_t index = 0; index < paths.size(); ++index) {
    const auto [from, to] = step.pairs[index];
    PairResult& result = mesh.results.emplace_back(
        PairResult{from, to, step.probe, step.round, mesh.started + clock_, {}, {}, step.concurrency});
    const std::uint64_t answer = probe.test.ends_with("_bw") ? 0 : probe.message_bytes;
    measure(result, probe, passage(paths[index], probe.message_bytes, flows),
            passage(path(to, from), answer, {}));
    longest = std::max(longest, result.elapsed);
  }
  clock_ += longest + 20ms;
}

}  // namespace fabscope::model
