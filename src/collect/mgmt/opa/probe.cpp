#include "collect/mgmt/opa/probe.h"

#include "base/hash.h"
#include "base/text/moment.h"
#include "collect/mgmt/opa/pa_history.h"
#include "collect/mgmt/opa/subnet.h"
#include "collect/mgmt/sa/decode.h"

namespace fabscope::mgmt {
namespace {

using model::PortRef;

/// The two clocks may differ by a little, and a sweep of a large fabric takes a while.
Result<> check_current(const Image& newest) {
  constexpr Duration kLeeway = 1min;
  constexpr int kMissedSweeps = 3;
  const Duration interval = std::min<Duration>(newest.interval, 24h);
  if (std::chrono::system_clock::now() - newest.start <= (kMissedSweeps * interval) + kLeeway) return {};
  return fail(
      "the performance manager sweeps every {}, and its latest sweep is of {}: it has stalled, or its clock "
      "is "
      "behind this host's",
      readable(interval), moment_text(newest.start));
}

Result<Image> newest_image(const Images& images) {
  const auto found = images.find({});
  if (!found) return fail(found.error());
  const std::optional<Image>& newest = *found;
  if (!newest) return fail("the performance manager has made no sweep yet");
  return *newest;
}

/// Changes when a port comes, goes or gets another LID, and when a link goes down, loses quality or gives up
/// lanes.
std::uint64_t roster_of(const ImageReading& reading) {
  std::uint64_t roster = 0;
  for (const ImagePort& port : reading.ports) {
    std::uint64_t hash = mix(mix(port.guid.value, port.number), port.lid.value);
    if (const auto counters = port.counters())
      hash = mix(mix(mix(hash, counters->get<"link_downed">()), counters->get<"link_quality">()),
                 counters->get<"lanes_down">());
    roster += hash;
  }
  return roster;
}

class OmniPathProbe final : public Probe {
 public:
  OmniPathProbe(Session session, std::string source)
      : session_(std::move(session)), subnet_(session_.subnet(), fabric_) {
    fabric_.subnets.push_back({.source = std::move(source),
                               .seen_at = std::chrono::system_clock::now(),
                               .link_layer = model::LinkLayer::omni_path});
  }

  Result<> discover() override { return subnet_.discover(session_.port().value_or(LocalPort{}).lid); }
  Result<> read_routes(std::optional<Lid> only) override { return subnet_.read_routes(only); }
  Result<> identify_cables(const std::vector<PortRef>& ports) override {
    return subnet_.identify_cables(ports);
  }
  /// The SA keeps only the page with a cable's label, which has no readings.
  Result<> read_modules(const ModuleBudget& /*budget*/) override { return {}; }

  Result<> sweep() override {
    const Result<Administrator> pa = session_.performance();
    if (!pa) return fail(pa.error());
    Images images(*pa);
    const Result<Image> newest = newest_image(images);
    if (!newest) return fail(newest.error());
    if (newest->start == latest_start_) return check_current(*newest);
    const bool is_first = !std::exchange(latest_start_, newest->start);

    Result<> done = read_sweeps(images, *newest);
    if (done) done = read_scores(*pa, *newest);
    if (done) done = date_errors(images, *newest, is_first, fabric_);
    if (done && is_first) done = recall_lost_cables(images, *newest, fabric_, before_change_);
    return done ? check_current(*newest) : done;
  }

  Result<bool> follow(bool rediscover) override {
    const Result<Administrator> pa = session_.performance();
    if (!pa) return fail(pa.error());
    Images images(*pa);
    const Result<Image> newest = newest_image(images);
    const Result<> current = newest ? check_current(*newest) : fail(newest.error());
    if (!current) return fail(current.error());
    if (newest->start == latest_start_) return false;
    const Result<ImageReading> reading = images.read(*newest, {});
    if (!reading) return fail(reading.error());
    latest_start_ = newest->start;

    const std::uint64_t roster = roster_of(*reading);
    const auto managers = manager_states();
    if (const Result<> asked = subnet_.read_managers(); !asked) return fail(asked.error());
    const bool has_changed =
        std::exchange(roster_, roster).value_or(roster) != roster || manager_states() != managers;
    if (const Result<> found = has_changed || rediscover ? start_again() : Result<>(); !found)
      return fail(found.error());
    take_levels(*reading);
    fabric_.latest = sweep_in(*reading);
    return has_changed || rediscover;
  }

 private:
  [[nodiscard]] std::map<PortRef, std::string> manager_states() const {
    std::map<PortRef, std::string> states;
    for (const auto& manager : fabric_.subnets.front().managers.value_or(std::vector<model::Manager>()))
      states[manager.port] = manager.state;
    return states;
  }

  Result<> start_again() {
    model::Fabric before = std::exchange(fabric_, {});
    fabric_.subnets.push_back({.source = before.subnets.front().source,
                               .seen_at = std::chrono::system_clock::now(),
                               .link_layer = model::LinkLayer::omni_path});
    Result<> done = discover();
    if (done) done = read_routes(std::nullopt);
    if (!done) fabric_ = std::move(before);
    return done;
  }

  [[nodiscard]] model::Sweep sweep_in(const ImageReading& reading) const {
    model::Sweep sweep;
    for (const ImagePort& port : reading.ports) {
      if (const auto at = port_in(fabric_, port.guid, port.number); at && port.counters())
        sweep.add(*at) = counters_in(port, reading.image.start);
    }
    return sweep;
  }

  Result<> read_sweeps(Images& images, const Image& newest) {
    if (fabric_.earlier.empty()) fabric_.earlier = fabric_.latest;
    return images.walk_back(newest, [&](const Image& image) -> Result<bool> {
      const Result<ImageReading> reading = images.read(image, {});
      if (!reading) return fail(reading.error());
      const bool is_newest = image.start == newest.start;
      if (is_newest) take_levels(*reading);
      (is_newest ? fabric_.latest : fabric_.earlier) = sweep_in(*reading);
      return is_newest && fabric_.earlier.empty();
    });
  }

  void take_levels(const ImageReading& reading) {
    fabric_.unanswered.clear();
    for (auto& [port, health] : fabric_.health) {
      health = {.link_downs = std::move(health.link_downs),
                .errors_since = health.burst ? health.errors_since : std::nullopt,
                .burst = health.burst,
                .errors_may_be_older = health.burst && health.errors_may_be_older};
    }
    for (const ImagePort& port : reading.ports) {
      const auto at = port_in(fabric_, port.guid, port.number);
      const auto counters = port.counters();
      if (!at || port.status == wire::opa::pa_status::kPortSkipped) continue;
      if (!counters) {
        fabric_.unanswered.push_back(
            {*at, model::UnansweredQuery::Subject::counters,
             port.status != 0 ? "the performance manager got no answer" : reading.first_bad_reply.message});
      } else if (counters->get<"link_quality">() != model::LinkHealth::kBestQuality ||
                 counters->get<"lanes_down">() != 0) {
        fabric_.health[*at].quality = counters->get<"link_quality">();
        fabric_.health[*at].lanes_down = counters->get<"lanes_down">();
      }
    }
  }

  /// The manager's own scores, by the site's own weights, for the ports at or over its thresholds.
  Result<> read_scores(const Administrator& pa, const Image& image) {
    constexpr unsigned kMaxLinks = 1000;
    const Result<wire::RecordTable> settings = pa.all(wire::opa::kPmSettings);
    if (!settings) return fail(settings.error());
    for (const wire::Field& category : wire::opa::kCategoryFields) {
      std::string name(category.name);
      const std::uint64_t threshold =
          scaled_number(wire::opa::kSettings["thresholds." + name], (*settings)[0]);
      std::ranges::replace(name, '_', '-');
      wire::Request request(wire::opa::kGroupFocus);
      request.where(wire::By::group, as_bytes(PortChoice{}.group))
          .where(wire::By::limit, kMaxLinks)
          .where({image.number});
      const Reply reply = pa.ask(request.where(
          wire::By::focus, std::ranges::find(wire::opa::kFocuses, name, &wire::Code::name)->value));
      if (reply.failure && reply.status != wire::opa::pa_status::kNoRecords) return fail(*reply.failure);
      const auto note = [&](std::uint64_t guid, unsigned number, std::uint64_t score) {
        if (const auto at = port_in(fabric_, {guid}, number); at && threshold != 0 && score >= threshold)
          fabric_.health[*at].scores.push_back({name, score, threshold});
      };
      for (const auto link : reply.records.views<wire::opa::kFocusLink>()) {
        note(link.get<"node_guid">(), link.get<"port">(), link.get<"value">());
        note(link.get<"neighbor_guid">(), link.get<"neighbor_port">(), link.get<"neighbor_value">());
      }
    }
    return {};
  }

  Session session_;
  OmniPathSubnet subnet_;
  std::optional<Time> latest_start_;
  std::optional<std::uint64_t> roster_;
};

}  // namespace

std::unique_ptr<Probe> omni_path_probe(Session session, std::string source) {
  return std::make_unique<OmniPathProbe>(std::move(session), std::move(source));
}

}  // namespace fabscope::mgmt
