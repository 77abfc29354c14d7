#include "rules/logs/seen.h"

#include "base/text/host_list.h"
#include "base/text/parse.h"

namespace fabscope::rules::logs {
namespace {

model::Observation quote_of(const Seen& seen) {
  if (seen.log->is_of_scheduler) return {seen.log->source, seen->quote};
  const model::LogMoment moment = seen.shown.value_or(seen->first);
  const std::string writer = seen.host.empty() || contains(seen->quote, seen.host) ? "" : seen.host + ": ";
  model::Observation quote{seen.log->source,
                           fmt::format("line {}: {}{}", moment.line, writer, seen->quote),
                           {{"line", moment.line}}};
  if (seen->count > 1 && seen->sign > Sign::closed && moment.line == seen->first.line) {
    quote.text += fmt::format(" ({})", times(seen->count));
    quote.values.emplace_back("count", seen->count);
  }
  if (!seen.host.empty()) quote.values.emplace_back("host", seen.host);
  if (const auto rank = seen->rank) quote.values.emplace_back("rank", std::uint64_t{*rank});
  if (moment.at) quote.values.emplace_back("at", rfc3339(*moment.at));
  return quote;
}

model::Origin origin_of(model::LogWriter writer) {
  using enum model::Origin;
  return std::array{job_log, kernel_log, manager_log}.at(static_cast<std::size_t>(writer));
}

}  // namespace

SeenList with_sign(std::span<const Seen> all, std::initializer_list<Sign> signs) {
  SeenList found;
  for (const Seen& seen : all) {
    if (std::ranges::find(signs, seen->sign) != signs.end()) found.push_back(&seen);
  }
  return found;
}

std::vector<std::string> hosts_of(const SeenList& seen) {
  std::set<std::string> hosts;
  for (const Seen* each : seen) hosts.insert(each->host);
  hosts.erase("");
  return {hosts.begin(), hosts.end()};
}

bool is_earlier(const Seen& one, const Seen& other) {
  const model::LogMoment& first = one->first;
  const model::LogMoment& second = other->first;
  if (first.at && second.at && first.at != second.at &&
      (first.is_local == second.is_local || one.log != other.log))
    return first.at < second.at;
  return one.log == other.log && first.line < second.line;
}

bool is_within(const Seen& seen, const model::TimeRange& range) {
  const auto holds = [&](const model::LogMoment& moment) {
    return !moment.at ||
           (moment.at >= range.since.value_or(Time::min()) && moment.at <= range.until.value_or(Time::max()));
  };
  const bool has_lost_repeats = seen->count > seen->repeats.size() + 1;
  return holds(seen->first) || std::ranges::any_of(seen->repeats, holds) ||
         (has_lost_repeats && seen->first.at < range.since && seen->repeats.front().at > range.until);
}

const Seen* earliest(const SeenList& seen) {
  const Seen* first = nullptr;
  for (const Seen* each : seen) {
    if (first == nullptr || is_earlier(*each, *first)) first = each;
  }
  return first;
}

void add_quotes(Symptom& symptom, const SeenList& proof, std::size_t most) {
  const std::size_t limit = std::min(symptom.evidence.size() + most, kMaxObservations);
  std::set<std::pair<std::string_view, Sign>> quoted;
  for (const Seen* seen : proof) {
    if (symptom.evidence.size() >= limit) return;
    if (!quoted.emplace(seen->host, seen->entry->sign).second) continue;
    model::Observation quote = quote_of(*seen);
    if (std::ranges::count(symptom.evidence, quote.text, &model::Observation::text) == 0)
      symptom.evidence.push_back(std::move(quote));
  }
}

Symptom log_symptom(Kind kind, Fault fault, Severity severity, Certainty certainty,
                    const std::string& subject, const SeenList& proof) {
  constexpr std::size_t kMaxQuotes = 10;
  Symptom symptom = symptom_of(kind, fault, severity, certainty, {{.id = subject}});
  std::ranges::replace(symptom.id, ' ', '_');
  symptom.origin = origin_of(proof.at(0)->entry->writer);
  symptom.first_seen = proof.front()->entry->first.at;
  add_quotes(symptom, proof, kMaxQuotes);
  return symptom;
}

std::string subject_of(const std::vector<std::string>& hosts) {
  if (hosts.empty()) return "unknown-host";
  return hosts.size() == 1 ? hosts.front() : fingerprint(hosts);
}

std::string hosts_text(const std::vector<std::string>& hosts, std::string_view otherwise) {
  constexpr std::size_t kLongestList = 80;
  if (hosts.empty()) return std::string(otherwise);
  if (hosts.size() <= 2) return listed(hosts);
  const std::string list = host_list(hosts);
  return list.size() <= kLongestList ? list
                                     : fmt::format("{} ({})", counted(hosts.size(), "host"), listed(hosts));
}

model::NamedPort port_of(const std::string& host, std::string_view device) {
  const std::size_t colon = device.rfind(':');
  const auto number = colon == std::string_view::npos ? std::nullopt : whole_number(device.substr(colon + 1));
  return {.name = std::string(number ? device.substr(0, colon) : device),
          .number = static_cast<unsigned>(std::min<std::uint64_t>(number.value_or(1), UINT8_MAX)),
          .host = host.empty() ? std::nullopt : std::optional(host),
          .is_adapter = true};
}

}  // namespace fabscope::rules::logs
