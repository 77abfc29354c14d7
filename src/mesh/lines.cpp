#include "mesh/lines.h"

#include <fmt/format.h>

#include <cmath>

#include "bench/protocol/memory_choice.h"

namespace fabscope::mesh {
namespace {

using model::PairResult;

constexpr std::array<std::string_view, 5> kOutcomes{"measured", "silent", "unreachable", "corrupt", "error"};
constexpr std::array<std::string_view, 3> kConcurrencies{"others", "alone", "incast"};
constexpr auto kLongestSpan = static_cast<std::uint64_t>(Duration(std::chrono::years(1)).count());

/// The first name if the key is absent.
template <typename Enum>
Enum named_at(const Json& json, const char* key, std::span<const std::string_view> names) {
  const std::string name = text_at(json, key);
  const auto found = name.empty() ? names.begin() : std::ranges::find(names, name);
  if (found == names.end()) throw std::invalid_argument(fmt::format("'{}' cannot be '{:.40}'", key, name));
  return static_cast<Enum>(found - names.begin());
}

Address address_from(const std::string& text) {
  if (const auto address = Address::parse(text)) return *address;
  throw std::invalid_argument(fmt::format("'{:.60}' is not an address", text));
}

bool is_given(const Json& json, const char* key) {
  const auto found = json.find(key);
  return found != json.end() && !found->is_null();
}

constexpr double kMaxRate = 1e18;

std::optional<double> rate_at(const Json& json, const char* key) {
  if (!is_given(json, key)) return std::nullopt;
  const auto rate = json[key].get<double>();
  if (rate < 0 || rate > kMaxRate) throw std::invalid_argument(fmt::format("'{}' is not a rate", key));
  return rate;
}

/// With the shortest digits that read back as the same number, so that `check` judges as `mesh` did.
void write_floor_member(JsonWriter& json, const model::BandwidthFloor& floor) {
  json.key(floor.of_line_rate ? "min_line_rate_share" : "min_bytes_per_second").raw()
      << fmt::format("{}", std::min(floor.least, kMaxRate));
}

std::optional<model::BandwidthFloor> floor_from(const Json& rank) {
  if (const auto rate = rate_at(rank, "min_bytes_per_second")) return model::BandwidthFloor{*rate, false};
  if (const auto part = rate_at(rank, "min_line_rate_share")) return model::BandwidthFloor{*part, true};
  return std::nullopt;
}

}  // namespace

JsonWriter& write_gpu_member(JsonWriter& json, const model::TestGpu& gpu) {
  json.key("gpu").begin_object().member("index", gpu.index).member("name", gpu.name);
  json.member("pci_address", gpu.pci_address);
  if (gpu.distance) json.member("distance", distance_name(*gpu.distance));
  if (gpu.registration) json.member("registration", name_of(*gpu.registration));
  return json.end_object();
}

JsonWriter& write_rank_members(JsonWriter& json, const model::MeshRank& rank, std::uint32_t index) {
  json.key("addresses").array(rank.addresses, [](JsonWriter& out, Address address) {
    out.value(address.text());
  });
  if (!rank.device.empty()) json.member("device", rank.device);
  if (!rank.fault.empty()) json.member("fault", rank.fault);
  if (rank.gpu) write_gpu_member(json, *rank.gpu);
  if (rank.guid) json.member("guid", rank.guid.text());
  json.member("host", rank.host);
  if (!rank.interface.empty()) json.member("interface", rank.interface);
  if (rank.lid) json.member("lid", rank.lid.value);
  if (rank.line_bits_per_second != 0) json.member("line_bits_per_second", rank.line_bits_per_second);
  if (rank.floor) write_floor_member(json, *rank.floor);
  if (!rank.device.empty()) json.member("port", rank.port);
  return json.member("rank", index);
}

std::string line_of(const PairResult& result, Time started) {
  JsonWriter json;
  json.begin_object().member("from", result.from).member("to", result.to);
  json.member("probe", result.probe).member("round", result.round);
  json.member("start_ns", elapsed(started, result.at).count()).member("duration_ns", result.elapsed.count());
  if (result.outcome != PairResult::Outcome::measured)
    json.member("outcome", kOutcomes.at(static_cast<std::size_t>(result.outcome)));
  if (result.concurrency != PairResult::TestConcurrency::others)
    json.member("company", kConcurrencies.at(static_cast<std::size_t>(result.concurrency)));
  if (result.bytes_per_second) json.member("bytes_per_second", std::llrint(*result.bytes_per_second));
  if (result.latency) json.member("latency_ns", result.latency->count());
  if (result.least_latency) json.member("least_latency_ns", result.least_latency->count());
  json.member("sent", result.sent);
  if (result.lost) json.member("lost", *result.lost);
  if (!result.cause.empty()) json.member("cause", result.cause);
  return json.end_object().end_document().text();
}

std::uint64_t count_at(const Json& json, const char* key, std::uint64_t most) {
  const auto found = json.find(key);
  if (found == json.end() || found->is_null()) return 0;
  if (!found->is_number_unsigned() || found->get<std::uint64_t>() > most)
    throw std::invalid_argument(fmt::format("'{}' is not a whole number from 0 to {}", key, most));
  return found->get<std::uint64_t>();
}

std::string text_at(const Json& json, const char* key) {
  if (!is_given(json, key)) return {};
  if (!json[key].is_string()) throw std::invalid_argument(fmt::format("'{}' is not text", key));
  return json[key].get<std::string>();
}

std::optional<model::TestGpu> gpu_from(const Json& rank) {
  if (!is_given(rank, "gpu")) return std::nullopt;
  const Json& json = rank["gpu"];
  model::TestGpu gpu{static_cast<std::uint32_t>(count_at(json, "index")), text_at(json, "name"),
                     text_at(json, "pci_address")};
  // A name from a later version is left as unknown.
  using enum model::PciDistance;
  for (const auto distance : {same_switch, same_numa_node, other_numa_node}) {
    if (text_at(json, "distance") == distance_name(distance)) gpu.distance = distance;
  }
  if (const auto way = bench::parse_registration(text_at(json, "registration"))) gpu.registration = *way;
  return gpu;
}

model::MeshRank rank_from(const Json& json) {
  model::MeshRank rank{.host = text_at(json, "host"),
                       .device = text_at(json, "device"),
                       .port = static_cast<std::uint32_t>(count_at(json, "port")),
                       .interface = text_at(json, "interface"),
                       .guid = Guid::parse(text_at(json, "guid")).value_or(Guid{}),
                       .lid = {static_cast<std::uint32_t>(count_at(json, "lid"))},
                       .line_bits_per_second = count_at(json, "line_bits_per_second", UINT64_MAX),
                       .fault = text_at(json, "fault"),
                       .gpu = gpu_from(json),
                       .floor = floor_from(json)};
  if (rank.host.empty()) throw std::invalid_argument("a rank needs a host");
  if (!is_given(json, "addresses")) return rank;
  for (const Json& address : json["addresses"])
    rank.addresses.push_back(address_from(address.get<std::string>()));
  return rank;
}

PairResult result_from(const Json& json, Time started) {
  constexpr std::uint64_t kMaxMessages = std::uint64_t{1} << 40;
  const auto index = [&](const char* key) { return static_cast<std::uint32_t>(count_at(json, key)); };
  const auto span = [&](const char* key) { return Duration(count_at(json, key, kLongestSpan)); };
  PairResult result{.from = index("from"),
                    .to = index("to"),
                    .probe = index("probe"),
                    .round = index("round"),
                    .at = started + span("start_ns"),
                    .elapsed = span("duration_ns"),
                    .outcome = named_at<PairResult::Outcome>(json, "outcome", kOutcomes),
                    .concurrency = named_at<PairResult::TestConcurrency>(json, "company", kConcurrencies),
                    .bytes_per_second = rate_at(json, "bytes_per_second"),
                    .sent = count_at(json, "sent", kMaxMessages),
                    .cause = text_at(json, "cause")};
  if (is_given(json, "latency_ns")) result.latency = span("latency_ns");
  if (is_given(json, "least_latency_ns")) result.least_latency = span("least_latency_ns");
  if (is_given(json, "lost")) result.lost = count_at(json, "lost", result.sent);
  return result;
}

}  // namespace fabscope::mesh
