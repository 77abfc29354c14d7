#include "mesh/lines.h"

#include <fmt/format.h>

#include <cmath>

namespace fabscope::mesh {
namespace {

using model::PairResult;

constexpr std::array<std::string_view, 5> kOutcomes{"measured", "silent", "unreachable", "corrupt", "error"};
constexpr std::array<std::string_view, 3> kCompanies{"others", "alone", "incast"};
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

}  // namespace

std::string line_of(const Json& json) {
  return json.dump(-1, ' ', true, Json::error_handler_t::replace) + '\n';
}

Json to_json(const model::MeshRank& rank, std::uint32_t index) {
  Json json{{"rank", index}, {"host", rank.host}, {"addresses", Json::array()}};
  if (!rank.device.empty()) json.update({{"device", rank.device}, {"port", rank.port}});
  if (!rank.interface.empty()) json["interface"] = rank.interface;
  if (rank.guid) json["guid"] = rank.guid.text();
  if (rank.lid) json["lid"] = rank.lid.value;
  for (const Address& address : rank.addresses) json["addresses"].push_back(address.text());
  if (rank.line_bits_per_second != 0) json["line_bits_per_second"] = rank.line_bits_per_second;
  if (!rank.fault.empty()) json["fault"] = rank.fault;
  return json;
}

std::string line_of(const PairResult& result, Time started) {
  std::string line = fmt::format(
      R"({{"from":{},"to":{},"probe":{},"round":{},"start_ns":{},"duration_ns":{})", result.from, result.to,
      result.probe, result.round, elapsed(started, result.at).count(), result.elapsed.count());
  const auto out = std::back_inserter(line);
  if (result.outcome != PairResult::Outcome::measured)
    fmt::format_to(out, R"(,"outcome":"{}")", kOutcomes.at(static_cast<std::size_t>(result.outcome)));
  if (result.concurrency != PairResult::TestConcurrency::others)
    fmt::format_to(out, R"(,"company":"{}")", kCompanies.at(static_cast<std::size_t>(result.concurrency)));
  if (result.bytes_per_second) fmt::format_to(out, R"(,"bytes_per_second":{:.0f})", *result.bytes_per_second);
  if (result.latency) fmt::format_to(out, R"(,"latency_ns":{})", result.latency->count());
  if (result.least_latency) fmt::format_to(out, R"(,"least_latency_ns":{})", result.least_latency->count());
  fmt::format_to(out, R"(,"sent":{})", result.sent);
  if (result.lost) fmt::format_to(out, R"(,"lost":{})", *result.lost);
  if (!result.cause.empty()) {
    line += R"(,"cause":)" + line_of(Json(result.cause));
    line.pop_back();
  }
  return line + "}\n";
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

model::MeshRank rank_from(const Json& json) {
  model::MeshRank rank{.host = text_at(json, "host"),
                       .device = text_at(json, "device"),
                       .port = static_cast<std::uint32_t>(count_at(json, "port")),
                       .interface = text_at(json, "interface"),
                       .guid = Guid::parse(text_at(json, "guid")).value_or(Guid{}),
                       .lid = {static_cast<std::uint32_t>(count_at(json, "lid"))},
                       .line_bits_per_second = count_at(json, "line_bits_per_second", UINT64_MAX),
                       .fault = text_at(json, "fault")};
  if (rank.host.empty()) throw std::invalid_argument("a rank needs a host");
  if (!is_given(json, "addresses")) return rank;
  for (const Json& address : json["addresses"])
    rank.addresses.push_back(address_from(address.get<std::string>()));
  return rank;
}

PairResult result_from(const Json& json, Time started) {
  constexpr std::uint64_t kMaxMessages = std::uint64_t{1} << 40;
  constexpr double kMaxRate = 1e18;
  const auto index = [&](const char* key) { return static_cast<std::uint32_t>(count_at(json, key)); };
  const auto span = [&](const char* key) { return Duration(count_at(json, key, kLongestSpan)); };
  PairResult result{.from = index("from"),
                    .to = index("to"),
                    .probe = index("probe"),
                    .round = index("round"),
                    .at = started + span("start_ns"),
                    .elapsed = span("duration_ns"),
                    .outcome = named_at<PairResult::Outcome>(json, "outcome", kOutcomes),
                    .concurrency = named_at<PairResult::TestConcurrency>(json, "company", kCompanies),
                    .sent = count_at(json, "sent", kMaxMessages),
                    .cause = text_at(json, "cause")};
  if (is_given(json, "bytes_per_second")) {
    const auto rate = json["bytes_per_second"].get<double>();
    if (rate < 0 || rate > kMaxRate) throw std::invalid_argument("'bytes_per_second' is not a rate");
    result.bytes_per_second = rate;
  }
  if (is_given(json, "latency_ns")) result.latency = span("latency_ns");
  if (is_given(json, "least_latency_ns")) result.least_latency = span("least_latency_ns");
  if (is_given(json, "lost")) result.lost = count_at(json, "lost", result.sent);
  return result;
}

}  // namespace fabscope::mesh
