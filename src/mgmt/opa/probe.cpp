#include "mgmt/opa/probe.h"

#include "mgmt/opa/images.h"
#include "mgmt/opa/subnet.h"
#include "mgmt/sa/decode.h"

namespace fabscope::mgmt {
namespace {

using evidence::Counter;
using evidence::PortRef;

/// The errors that the manager's own integrity score counts.
constexpr std::array kIntegrityErrors{Counter::rcv_errors, Counter::uncorrectable_errors,
                                      Counter::config_errors, Counter::buffer_overruns};

evidence::PortCounters counters_in(const ImagePort& port, Time at) {
  static const auto kFields = [] {
    std::vector<std::pair<Counter, const wire::Field*>> fields;
    for (const evidence::CounterInfo& info : evidence::kCounters) {
      const auto* field = std::ranges::find(wire::opa::kCounterFields, info.key, &wire::Field::name);
      if (field != wire::opa::kCounterFields.end()) fields.emplace_back(info.counter, field);
    }
    return fields;
  }();
  evidence::PortCounters counters;
  counters.at = at;
  for (const auto& [counter, field] : kFields) counters.set(counter, scaled_number(*field, port.record));
  return counters;
}

bool errors_rose(const evidence::PortCounters& before, const evidence::PortCounters& after) {
  return std::ranges::any_of(kIntegrityErrors,
                             [&](Counter counter) { return rise(before, after, counter) > 0; });
}

class OmniPathProbe final : public Probe {
 public:
  OmniPathProbe(Session session, std::string source)
      : session_(std::move(session)), subnet_(session_.subnet(), fabric_) {
    fabric_.subnets.push_back(
        {.source = std::move(source), .seen_at = std::chrono::system_clock::now(), .is_omni_path = true});
  }

  Result<> discover() override { return subnet_.discover(session_.port().value_or(LocalPort{}).lid); }
  Result<> read_routes(std::optional<Lid> only) override { return subnet_.read_routes(only); }
  Result<> identify_cables(const std::vector<PortRef>& ports) override {
    return subnet_.identify_cables(ports);
  }

  Result<> sweep() override {
    const Result<Administrator> pa = session_.performance();
    if (!pa) return fail(pa.error());
    Images images(*pa);
    const auto found = images.find({});
    if (!found) return fail(found.error());
    const std::optional<Image>& newest = *found;
    if (!newest) return fail("the performance manager has made no sweep yet");
    if (newest->start == latest_start_) return {};
    latest_start_ = newest->start;

    Result<> done = read_sweeps(images, *newest);
    if (done) done = read_scores(*pa, *newest);
    if (done) done = date_errors(images, *newest);
    return done;
  }

 private:
  [[nodiscard]] std::optional<PortRef> port_of(Guid guid, unsigned number) const {
    const auto node = fabric_.find(guid);
    return node && number != 0 && fabric_.has({*node, number}) ? std::optional(PortRef{*node, number})
                                                               : std::nullopt;
  }

  Result<> read_sweeps(Images& images, const Image& newest) {
    if (fabric_.earlier.empty()) fabric_.earlier = fabric_.latest;
    return images.walk_back(newest, [&](const Image& image) -> Result<bool> {
      const Result<ImageReading> reading = images.read(image, {});
      if (!reading) return fail(reading.error());
      const bool is_newest = image.start == newest.start;
      if (is_newest) take_levels(*reading);
      evidence::Sweep& sweep = (is_newest ? fabric_.latest : fabric_.earlier) = {};
      for (const ImagePort& port : reading->ports) {
        if (const auto at = port_of(port.guid, port.number); at && port.counters())
          sweep.add(*at) = counters_in(port, reading->image.start);
      }
      return is_newest && fabric_.earlier.empty();
    });
  }

  void take_levels(const ImageReading& reading) {
    fabric_.silences.clear();
    for (auto& [port, health] : fabric_.health) health = {.falls = std::move(health.falls)};
    for (const ImagePort& port : reading.ports) {
      const auto at = port_of(port.guid, port.number);
      const auto counters = port.counters();
      if (!at || port.status == wire::opa::pa_status::kPortSkipped) continue;
      if (!counters) {
        fabric_.silences.push_back(
            {*at, evidence::Silence::Subject::counters,
             port.status != 0 ? "the performance manager got no answer" : reading.first_bad_reply.message});
      } else if (counters->get<"link_quality">() != evidence::LinkHealth::kBestQuality ||
                 counters->get<"lanes_down">() != 0) {
        fabric_.health[*at].quality = counters->get<"link_quality">();
        fabric_.health[*at].lanes_down = counters->get<"lanes_down">();
      }
    }
  }

  /// The manager's own scores, by the site's own weights, for the ports at or over its thresholds.
  Result<> read_scores(const Administrator& pa, const Image& image) {
    constexpr unsigned kMostLinks = 1000;
    const Result<wire::RecordTable> settings = pa.all(wire::opa::kPmSettings);
    if (!settings) return fail(settings.error());
    for (const wire::Field& category : wire::opa::kCategoryFields) {
      std::string name(category.name);
      const std::uint64_t threshold =
          scaled_number(wire::opa::kSettings["thresholds." + name], (*settings)[0]);
      std::ranges::replace(name, '_', '-');
      wire::Request request(wire::opa::kGroupFocus);
      request.where(wire::By::group, as_bytes(PortChoice{}.group))
          .where(wire::By::limit, kMostLinks)
          .where({image.number});
      const Reply reply = pa.ask(request.where(
          wire::By::focus, std::ranges::find(wire::opa::kFocuses, name, &wire::Code::name)->value));
      if (reply.failure && reply.status != wire::opa::pa_status::kNoRecords) return fail(*reply.failure);
      const auto note = [&](std::uint64_t guid, unsigned number, std::uint64_t score) {
        if (const auto at = port_of({guid}, number); at && threshold != 0 && score >= threshold)
          fabric_.health[*at].scores.push_back({name, score, threshold});
      };
      for (const auto link : reply.records.views<wire::opa::kFocusLink>()) {
        note(link.get<"node_guid">(), link.get<"port">(), link.get<"value">());
        note(link.get<"neighbor_guid">(), link.get<"neighbor_port">(), link.get<"neighbor_value">());
      }
    }
    return {};
  }

  /// Walks back through history for each port whose errors are rising, until it has been quiet for a while.
  Result<> date_errors(Images& images, const Image& newest) {
    constexpr Duration kQuietSpell = 10min;
    constexpr Duration kPatience = 5s;
    std::map<PortRef, evidence::PortCounters> later;
    for (const PortRef port : fabric_.ports()) {
      if (errors_rose(fabric_.earlier.at(port), fabric_.latest.at(port)))
        later[port] = fabric_.latest.at(port);
    }
    if (later.empty()) return {};
    const PortChoice choice{
        .choose = [&](const std::vector<ImagePort>& ports) -> Result<std::vector<std::size_t>> {
          std::vector<std::size_t> chosen;
          for (std::size_t index = 0; index < ports.size(); ++index) {
            if (const auto at = port_of(ports[index].guid, ports[index].number); at && later.contains(*at))
              chosen.push_back(index);
          }
          return chosen;
        }};
    const auto deadline = std::chrono::steady_clock::now() + kPatience;
    return images.walk_back(newest, [&](const Image& image) -> Result<bool> {
      const Result<ImageReading> reading = images.read(image, choice);
      if (!reading) return fail(reading.error());
      for (const ImagePort& port : reading->ports) {
        const auto at = port_of(port.guid, port.number);
        if (!at || !port.counters()) continue;
        std::optional<Time>& since = fabric_.health[*at].errors_since;
        const evidence::PortCounters then = counters_in(port, reading->image.start);
        if (errors_rose(then, later[*at])) since = later[*at].at;
        later[*at] = then;
        if (since && *since - then.at > kQuietSpell) later.erase(*at);
      }
      return !later.empty() && std::chrono::steady_clock::now() < deadline;
    });
  }

  Session session_;
  OmniPathSubnet subnet_;
  std::optional<Time> latest_start_;
};

}  // namespace

std::unique_ptr<Probe> omni_path_probe(Session session, std::string source) {
  return std::make_unique<OmniPathProbe>(std::move(session), std::move(source));
}

}  // namespace fabscope::mgmt
