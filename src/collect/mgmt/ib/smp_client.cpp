#include "collect/mgmt/ib/smp_client.h"

#include "wire/smp.h"

namespace fabscope::mgmt {
namespace {

constexpr std::uint16_t kPermissive = 0xffff;
constexpr std::size_t kSmpDataSize = 64;
constexpr std::size_t kMaxHops = 63;
constexpr unsigned kMaxRounds = 50;

}  // namespace

DirectedPath SmpClient::path_to(model::PortRef target) const {
  if (target.node >= fabric_.nodes.size() || fabric_.subnets.front().origin == target) return {};
  const auto& peer = fabric_[target].peer;
  if (fabric_.nodes[target.node].is_switch() || !peer) return access[target.node].path;
  DirectedPath path = access[peer->node].path;
  path.push_back(static_cast<std::uint8_t>(peer->number));
  return path;
}

void SmpClient::get(Request request) {
  DirectedPath path = path_to(request.target);
  if (request.beyond) path.push_back(static_cast<std::uint8_t>(request.target.number));
  if (path.size() > kMaxHops) {
    if (request.otherwise) request.otherwise("it is beyond the 63 hops that a directed route can take");
    return;
  }
  std::vector<std::uint8_t> mad = make_mad(1, wire::mad_class::kDirectedSubnet, 1, wire::kGet,
                                           request.attribute, request.modifier, wire::kMadSize);
  wire::put<wire::kDirectedSmp, "hopcount">(mad, path.size());
  wire::put<wire::kDirectedSmp, "mkey">(mad, m_key_);
  wire::put<wire::kDirectedSmp, "drslid">(mad, kPermissive);
  wire::put<wire::kDirectedSmp, "drdlid">(mad, kPermissive);
  std::ranges::copy(path, mad.begin() + (wire::kDirectedSmp["initialpath"].offset / 8) + 1);
  std::ranges::copy(up_to(request.data, kSmpDataSize), mad.begin() + wire::kSmpDataOffset);
  ++outstanding_;
  const std::optional<Duration> timeout = request.timeout;
  engine_.submit({{{kPermissive}},
                  std::move(mad),
                  [this, request = std::move(request)](const Answer& answer) mutable {
                    take(std::move(request), answer);
                  },
                  timeout});
}

void SmpClient::take(Request request, const Answer& answer) {
  --outstanding_;
  const Bytes data = up_to(after(answer.mad, wire::kSmpDataOffset), kSmpDataSize);
  if (answer && data.size() == kSmpDataSize) {
    ++answers_;
    request.then(data);
  } else if (request.otherwise && !request.has_one_round && answer.outcome == Answer::Outcome::timed_out) {
    unanswered_.emplace_back(std::move(request), answer.failure());
  } else if (request.otherwise) {
    request.otherwise(answer ? "the reply was too short" : answer.failure());
  }
  start_tasks();
}

void SmpClient::start_tasks() {
  while (!tasks_.empty() && outstanding_ <= engine_.limits().smp_window) {
    const std::function<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    task();
  }
}

Result<> SmpClient::run() {
  for (unsigned round = 1;; ++round) {
    const std::uint64_t answers_before = answers_;
    start_tasks();
    Result<> ran = engine_.run();
    if (unanswered_.empty()) return ran;
    const bool again = round == 1 || (answers_ > answers_before && round < kMaxRounds);
    for (auto& [request, reason] : std::exchange(unanswered_, {})) {
      if (!again) {
        request.otherwise(reason);
        continue;
      }
      if (request.target.node < access.size() && !access[request.target.node].spare_path.empty())
        std::swap(access[request.target.node].path, access[request.target.node].spare_path);
      request.timeout = engine_.limits().timeout;
      later([this, retry = std::move(request)]() mutable { get(std::move(retry)); });
    }
  }
}

}  // namespace fabscope::mgmt
