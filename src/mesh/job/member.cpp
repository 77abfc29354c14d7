#include "mesh/job/member.h"

#include "bench/rdma/test_buffer.h"
#include "bench/server/server.h"
#include "mesh/lines.h"
#include "verbs/device.h"
#include "verbs/queues.h"

namespace fabscope::mesh {
namespace {

using model::PairResult;
using Outcome = PairResult::Outcome;

constexpr std::string_view kRunStep = "step\n";
/// In an Ethernet frame of the usual size, over IPv6.
constexpr std::uint32_t kUsualDatagram = 1452;

void each_json_line(std::string_view text, const auto& visit) {
  for (std::size_t end = 0; (end = text.find('\n')) != std::string_view::npos; text.remove_prefix(end + 1))
    visit(Json::parse(text.substr(0, end)));
}

Outcome outcome_of(const model::TestFailure& failure, bool ran_out_of_time) {
  using Kind = model::TestFailure::Kind;
  if (failure.step == bench::kPreparingGpu) return Outcome::error;
  if (failure.kind == Kind::unreachable) return Outcome::unreachable;
  if (failure.kind == Kind::corrupt) return Outcome::corrupt;
  const bool lost_traffic = ran_out_of_time || failure.step == "sending" || failure.step == "receiving" ||
                            failure.step == "making the data connection";
  return failure.kind == Kind::silent || (failure.kind == Kind::error && lost_traffic) ? Outcome::silent
                                                                                       : Outcome::error;
}

}  // namespace

std::optional<PairResult> pair_result(const model::TestResult& test, Duration taken, Duration timeout) {
  if (test.failure && test.failure->kind == model::TestFailure::Kind::interrupted) return std::nullopt;
  PairResult result{.elapsed = taken, .sent = test.sent_messages()};
  const bench::Test* kind = bench::find_test(test.test);
  // A stream of datagrams outruns its receiver, so its losses are not the path's.
  if (kind != nullptr && kind->shape == bench::Shape::latency) result.lost = test.lost_messages;
  if (test.failure) {
    result.outcome = outcome_of(*test.failure, taken >= timeout);
    result.cause = test.failure->cause;
    if (test.failure->step == bench::kPreparingGpu)
      result.cause =
          fmt::format("on {}, {}", (test.failure->on_server ? test.server : test.client).host, result.cause);
    return result;
  }
  result.bytes_per_second = test.bytes_per_second;
  if (test.latency) {
    result.latency = test.latency->p50;
    result.least_latency = test.latency->min;
  }
  return result;
}

std::string order_for(const Step& step) {
  JsonWriter json;
  json.begin_object().key("pairs").array(step.pairs, [](JsonWriter& out, model::RankPair pair) {
    out.begin_array().value(pair.first).value(pair.second).end_array();
  });
  return std::string(kRunStep) + json.member("probe", step.probe).end_object().end_document().text();
}

Member::Member(const Settings& settings, std::uint32_t rank, const std::vector<std::string>& hosts)
    : settings_(settings), rank_(rank), hosts_(hosts), peers_(hosts.size()) {}

Result<std::string> Member::obey(std::string_view order) try {
  const std::string_view content = order.substr(order.find('\n') + 1);
  if (order.starts_with(kRunStep)) return run(content);
  if (order.starts_with(kOpenPort)) return open_port();
  if (!order.starts_with(kMeetOthers)) throw std::invalid_argument("it is of an unknown kind");
  meet(content);
  std::string gpu = open_gpu();
  start_servers();
  return gpu;
} catch (const std::exception& error) {
  return fail(
      "rank {} cannot follow an order: {}. Do all ranks run the same fabscope, with the same arguments?",
      rank_, error.what());
}

std::string Member::open_port() {
  const std::string& host = hosts_[rank_];
  const auto place = static_cast<std::uint32_t>(std::count(hosts_.begin(), hosts_.begin() + rank_, host));
  const auto own = [&](const auto& choices) {
    return choices.empty() ? std::remove_cvref_t<decltype(choices[0])>() : choices[place % choices.size()];
  };
  const bool needs_device =
      std::ranges::any_of(settings_.probes, [](const auto& probe) { return probe.plan.test().is_rdma(); });
  OwnPort port = examine_port(host, own(settings_.interfaces),
                              needs_device ? std::optional(own(settings_.devices)) : std::nullopt,
                              settings_.probes.front().plan.client.gid_index);
  std::vector<std::uint16_t> listening;
  for (std::uint32_t server = 0; server < settings_.servers && port.rank.fault.empty(); ++server) {
    const std::uint32_t number =
        settings_.first_port == 0 ? 0 : settings_.first_port + (place * settings_.servers) + server;
    Result<Descriptor> listener =
        number > UINT16_MAX ? fail("there is no port {}", number)
                            : bench::Acceptor::listen_on(port.address, static_cast<std::uint16_t>(number));
    if (!listener) {
      port.rank.fault = listener.error().message;
      break;
    }
    listening.push_back(bench::SocketAddress::local_of(*listener).port());
    listeners_.push_back(std::move(*listener));
  }
  std::vector<std::string> sources;
  for (const bench::OwnAddress& each : bench::own_addresses())
    sources.push_back(Address::gid(each.address.host()).text());
  JsonWriter json;
  write_rank_members(json.begin_object(), port.rank, rank_).member("address", port.address);
  json.member("listening", listening).member("sources", sources);
  json.member("udp_bytes", port.udp_bytes).member("verbs_bytes", port.verbs_bytes);
  return json.end_object().end_document().text();
}

void Member::meet(std::string_view ports) {
  each_json_line(ports, [&](const Json& line) {
    peers_.at(count_at(line, "rank")) = {
        {rank_from(line), text_at(line, "address"), static_cast<std::uint32_t>(count_at(line, "udp_bytes")),
         static_cast<std::uint32_t>(count_at(line, "verbs_bytes"))},
        line.at("listening").get<std::vector<std::uint16_t>>(),
        line.at("sources").get<std::vector<std::string>>()};
  });
  for (const auto& [plan, fills_a_packet] : settings_.probes) {
    plans_.push_back(plan);
    if (!fills_a_packet) continue;
    std::optional<std::uint32_t> smallest = plan.test().is_rdma() ? plan.mtu : std::nullopt;
    for (const Peer& peer : peers_) {
      const std::uint32_t bytes = plan.test().is_rdma() ? peer.port.verbs_bytes : peer.port.udp_bytes;
      if (bytes != 0) smallest = std::min(smallest.value_or(bytes), bytes);
    }
    plans_.back().size = smallest.value_or(kUsualDatagram);
  }
}

/// The ports of all the ranks of its host are the rails that share out the GPUs.
void Member::set_port(bench::Side& side, std::uint32_t rank) const {
  const model::MeshRank& own = peers_[rank].port.rank;
  side.device = own.device;
  side.port = own.port;
  if (!side.memory.is_gpu()) return;
  std::vector<std::pair<std::string, std::uint32_t>> ports;
  for (std::uint32_t other = 0; other < peers_.size() && ports.size() < bench::kMaxRails; ++other) {
    if (hosts_[other] != hosts_[rank]) continue;
    const std::pair port(peers_[other].port.rank.device, peers_[other].port.rank.port);
    if (std::ranges::count(ports, port) > 0) continue;
    if (port == std::pair(own.device, own.port)) side.rail = static_cast<std::uint32_t>(ports.size());
    ports.push_back(port);
    side.rails.push_back(port.first);
  }
}

/// A rank without GPU memory is no fault of the fabric, so it stays in the mesh, and its tests cannot run.
std::string Member::open_gpu() {
  bench::Side side = plans_.front().client;
  if (!side.memory.is_gpu() || !peers_[rank_].port.rank.fault.empty()) return "";
  set_port(side, rank_);
  try {
    bench::ChosenGpu& gpu = gpu_.emplace(bench::choose_gpu(side, side.device));
    const auto device = bench::need(verbs::Device::open(side.device), bench::kPreparingGpu);
    const auto domain = bench::need(verbs::allocate_domain(device.context()), bench::kPreparingGpu);
    const bench::TestBuffer trial(domain.get(), 1, IBV_ACCESS_LOCAL_WRITE, &gpu);
    JsonWriter json;
    return write_gpu_member(json.begin_object().member("rank", rank_), gpu.description)
        .end_object()
        .end_document()
        .text();
  } catch (const bench::Abort& abort) {
    const bench::Failure& failure = abort.failure;
    settings_.warn(failure.advice.empty() ? failure.cause : failure.cause + ". " + failure.advice);
    return "";
  }
}

bench::AllowList Member::other_ranks() const {
  bench::AllowList list;
  for (std::uint32_t rank = 0; rank < peers_.size(); ++rank) {
    if (rank == rank_) continue;
    const bool is_here = hosts_[rank] == hosts_[rank_] || peers_[rank].sources == peers_[rank_].sources;
    for (const std::string& source : peers_[rank].sources) {
      // Every host has loopback, and many have the same address on a bridge for containers.
      const bool is_ours = std::ranges::count(peers_[rank_].sources, source) > 0;
      if (is_ours && !is_here) continue;
      if (const Result<> added = list.add(source); !added) throw std::invalid_argument(added.error().message);
    }
  }
  return list;
}

void Member::start_servers() {
  // The servers take no more than this job would ask of them.
  bench::ServerRules rules{.allowed = other_ranks(), .largest_size = 0, .longest_test = 0s};
  for (const bench::Plan& plan : plans_) {
    rules.largest_size = std::max(rules.largest_size, std::uint64_t{plan.wanted_size()} * plan.streams);
    rules.longest_test = std::max(rules.longest_test, plan.duration);
    rules.wait_for_request = rules.longest_timeout = plan.server.timeout;
  }
  for (Descriptor& listener : listeners_) {
    servers_.emplace_back([rules, socket = std::move(listener)](const std::stop_token& token) mutable {
      leave_interrupts_to_other_threads();
      bench::serve(
          std::move(socket), rules, [](const std::string& /*line*/) {},
          [&] { return token.stop_requested(); });
    });
  }
}

std::string Member::address_of(const Peer& peer) const {
  if (!peer.port.address.empty()) return peer.port.address;
  const std::string& name = peer.port.rank.host;
  return name == hosts_[rank_] ? address_of_this_host(name) : name;
}

std::string Member::run(std::string_view step) const {
  const Json order = Json::parse(step);
  const auto pairs = order.at("pairs").get<Round>();
  const auto own = std::ranges::find(pairs, rank_, &model::RankPair::first);
  if (own == pairs.end()) return {};
  const model::MeshRank& me = peers_[rank_].port.rank;
  const Peer& peer = peers_.at(own->second);
  const auto server = std::ranges::count(pairs.begin(), own, own->second, &model::RankPair::second);

  bench::Plan plan = plans_.at(count_at(order, "probe"));
  set_port(plan.client, rank_);
  set_port(plan.server, own->second);
  const bench::Instant start = bench::Clock::now();
  model::TestResult test = bench::run_test({.host = address_of(peer),
                                            .port = peer.listening.at(static_cast<std::size_t>(server)),
                                            .wait_for_turn = 2 * plan.client.timeout},
                                           plan);
  if (settings_.min_bandwidth) settings_.min_bandwidth->apply(test);
  std::optional<PairResult> result = pair_result(test, bench::Clock::now() - start, plan.client.timeout);
  if (!result) return {};
  const std::string& used = test.client.interface;
  if (!me.interface.empty() && !used.empty() && used != me.interface && used != "lo") {
    result = {.outcome = Outcome::error,
              .cause = fmt::format("{} routes to {} by {}, not {}", me.host, peer.port.address, used,
                                   me.interface)};
  }
  std::tie(result->from, result->to) = *own;
  if (plan.test().operation == bench::Operation::read && plan.test().is_bandwidth())
    std::swap(result->from, result->to);
  return line_of(*result, {}) + (settings_.describe ? settings_.describe(test) + '\n' : "");
}

std::vector<model::MeshRank> Member::ranks() const {
  std::vector<model::MeshRank> all;
  all.reserve(peers_.size());
  for (const Peer& peer : peers_) {
    model::MeshRank& rank = all.emplace_back(peer.port.rank);
    if (const auto& limit = settings_.min_bandwidth) rank.floor = {limit->least, limit->of_line_rate};
  }
  return all;
}

std::vector<model::MeshProbe> Member::probes() const {
  std::vector<model::MeshProbe> all;
  all.reserve(plans_.size());
  for (const bench::Plan& plan : plans_) all.push_back({std::string(plan.test().name), plan.wanted_size()});
  return all;
}

}  // namespace fabscope::mesh
