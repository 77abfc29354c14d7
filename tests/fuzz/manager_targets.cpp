#include "fuzz/manager_targets.h"

#include <deque>
#include <nlohmann/json.hpp>

#include "base/text/moment.h"
#include "collect/mgmt/opa/pa_series.h"
#include "collect/mgmt/opa/subnet.h"
#include "collect/mgmt/sa/decode.h"
#include "collect/mgmt/sa/record_types.h"
#include "compat/fastfabric/outputs.h"
#include "compat/fastfabric/settings.h"
#include "fuzz/fabric.h"
#include "fuzz/promise.h"
#include "report/fabric/records.h"
#include "report/recording/series.h"
#include "topology/contents.h"
#include "topology/load.h"
#include "wire/opa/frame.h"

namespace fabscope::fuzz {
namespace {

using Mad = std::vector<std::uint8_t>;

/// The MADs, and then an empty one if the stream broke.
std::vector<Mad> mads_in(Bytes stream, std::size_t piece) {
  std::vector<Mad> mads;
  wire::opa::FrameReader reader;
  for (; !stream.empty(); stream = after(stream, piece)) {
    reader.feed(up_to(stream, piece));
    for (;;) {
      const Result<std::optional<Bytes>> next = reader.next();
      if (!next) mads.emplace_back();
      if (!next) return mads;
      const std::optional<Bytes>& mad = *next;
      if (!mad) break;
      mads.emplace_back(mad->begin(), mad->end());
    }
  }
  return mads;
}

std::vector<const wire::RecordType*> every_record_type() {
  std::vector<const wire::RecordType*> types;
  for (const mgmt::QueryType& kind : mgmt::query_types()) {
    for (const wire::RecordType* type : {kind.omni_path, kind.infiniband, kind.of_a_vf}) {
      if (type != nullptr && std::ranges::count(types, type) == 0) types.push_back(type);
    }
  }
  return types;
}

/// Answers each request with the next part of a script, and notes what is left frozen.
class ScriptedAdministrator final : public mgmt::Transport {
 public:
  explicit ScriptedAdministrator(Bytes script) : script_(script) {}

  Result<> send(const mgmt::Destination& /*to*/, Bytes request, Duration /*timeout*/) override {
    const std::uint16_t attribute = wire::View<wire::kMad>::of(request)->get<"attributeid">();
    if (attribute == wire::opa::kRelease.attribute) --leases;
    // Past its end the script refuses everything, which must end the walk.
    const std::uint8_t status = script_.size() < 3 ? 0x0a : script_[0];
    const Bytes data = script_.size() < 3 ? Bytes() : up_to(after(script_, 3), std::size_t{script_[1]} * 8);

    Mad& reply = replies_.emplace_back(request.begin(), request.begin() + wire::kSaDataOffset);
    wire::put<wire::kMad, "method">(reply, 0x81);
    wire::put<wire::kMad, "status">(reply, std::uint64_t{status} << 8);
    wire::put<wire::kSa, "attributeoffset">(MutableBytes(reply).subspan(wire::kMad.size + wire::kRmpp.size),
                                            script_.size() < 3 ? 0 : script_[2]);
    std::ranges::copy(data, std::back_inserter(reply));
    script_ = after(script_, 3 + data.size());
    if (attribute == wire::opa::kFreeze.attribute && status == 0 && data.size() >= wire::opa::kFrozen.size &&
        reply.size() <= wire::kOmniPathMadSize)
      ++leases;
    return {};
  }

  Result<mgmt::Arrival> receive(Duration /*wait*/) override {
    promise(!replies_.empty(), "nothing is awaited that was not asked for");
    last_ = std::move(replies_.front());
    replies_.pop_front();
    return mgmt::Arrival{mgmt::Arrival::Kind::mad, last_};
  }

  Duration uptime() override { return {}; }

  int leases = 0;

 private:
  Bytes script_;
  std::deque<Mad> replies_;
  Mad last_;
};

}  // namespace

void executive_stream(Bytes input) {
  if (input.empty()) return;
  promise(mads_in(after(input, 1), input[0] + 1U) == mads_in(after(input, 1), input.size()),
          "how a stream is split changes nothing");
}

void administrator_reply(Bytes input) {
  static const std::vector<const wire::RecordType*> kTypes = every_record_type();
  if (input.empty()) return;
  const wire::RecordType& type = *kTypes[input[0] % kTypes.size()];
  const Result<wire::RecordTable> table = wire::RecordTable::of(type, after(input, 1));
  Mad joined(input.begin(), input.end());
  promise(wire::drop_repeated_pa_headers(joined) <= joined.size(), "a reply never grows");
  if (!table) return;
  promise(table->size() * type.layout->size < input.size(), "no record is made up");

  std::string json;
  report::RecordsJson as_json({}, [&](std::string_view text) { json += text; });
  report::RecordsText as_text(false, {}, stays_text);
  mgmt::decode_records(type, *table, {}, [&](const model::Record& record) {
    as_json.add(record);
    as_text.add(record);
  });
  as_json.finish();
  promise(nlohmann::json::accept(json), "JSON is well formed");
  for (const bool legacy : {false, true}) {
    for (const fastfabric::Output& output : fastfabric::outputs(legacy)) {
      if (output.type == &type) print_table(output, *table, true, stays_text);
    }
  }
}

void image_walk(Bytes input) {
  ScriptedAdministrator pa(input);
  mgmt::Engine engine(pa, {});
  const model::SeriesShape shape{mgmt::pa_counters(), model::Measure::rates, true};
  model::SeriesRows rows(shape);
  report::SeriesCsv csv(shape, stays_text);
  mgmt::ReadingLosses losses;
  std::ignore =
      mgmt::read_series({engine, {}}, {}, {.with_peers = true}, shape.counters, losses,
                        [&](const model::CounterSample& sample, bool /*is_baseline*/) {
                          promise(pa.leases == 0, "nothing is frozen while a sample is written out");
                          rows.add(sample, [&](const model::SeriesRow& row) { csv.add(row); });
                        });
  promise(pa.leases == 0, "every frozen image is released");
}

void omni_path_subnet(Bytes input) {
  ScriptedAdministrator sa(input);
  mgmt::Engine engine(sa, {});
  model::Fabric fabric;
  fabric.subnets.push_back({.source = "script", .link_layer = model::LinkLayer::omni_path});
  mgmt::OmniPathSubnet subnet({engine, {}}, fabric);
  if (!subnet.discover(Lid{1})) return;
  std::ignore = subnet.read_routes(std::nullopt);
  promise(subnet.identify_cables(fabric.cables()).has_value(), "a cable without a page stops nothing");
  model::Evidence evidence;
  evidence.fabric = topology::join({{std::move(fabric)}}, evidence.problems);
  judge_and_show(evidence);
}

void manager_settings(Bytes input) {
  const std::string_view text = as_text(input);
  if (const auto endpoint = mgmt::Endpoint::parse(text, 1)) {
    const auto again = mgmt::Endpoint::parse(endpoint->text(), 2);
    promise(again && again->host == endpoint->host && again->port == endpoint->port, "an address reads back");
  }
  if (const Result<Time> time = parse_moment(text, time_from(1'800'000'000, 0)))
    promise(parse_moment(moment_text(*time), {}) == *time, "a time reads back");
  if (const auto number = fastfabric::parse_number(text, 1000, ""))
    promise(*number <= 1000, "a number keeps its limit");
  std::ignore = fastfabric::parse_gid(text);
  const auto settings = fastfabric::parse_tls_parameters(text);
  if (const std::optional<mgmt::TlsSettings> tls = settings.value_or(std::nullopt))
    promise(!tls->authority.empty(), "TLS has an authority to trust");
}

}  // namespace fabscope::fuzz
