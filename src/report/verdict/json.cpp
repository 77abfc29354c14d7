#include "report/json.h"

#include "report/capture/capture_json.h"
#include "report/fabric/fabric_json.h"
#include "report/json_document.h"

namespace fabscope::report {
namespace {

void write_observation(JsonWriter& json, const model::Observation& observation) {
  json.begin_object().member("source", observation.source).member("text", observation.text);
  json.key("values").begin_object();
  for (const auto& [key, value] : observation.values) {
    json.key(key);
    std::visit([&](const auto& held) { json.value(held); }, value);
  }
  json.end_object().end_object();
}

void write_time(JsonWriter& json, Time time) { json.value(rfc3339(time)); }

void begin_finding(JsonWriter& json, const model::Finding& finding) {
  json.begin_object().member("id", finding.id);
  json.member("kind", name_of(finding.kind)).member("severity", name_of(finding.severity));
}

void write_finding(JsonWriter& json, const model::Finding& finding) {
  begin_finding(json, finding);
  json.member("certainty", name_of(finding.certainty));
  json.member("summary", finding.summary);
  json.member("action", finding.action);
  json.key("since").nullable(finding.since, write_time);
  json.key("first_seen").nullable(finding.first_seen, write_time);
  json.key("until").nullable(finding.until, write_time);
  json.key("cables").array(finding.cables, write_cable);
  json.key("ports").array(finding.ports, write_port);
  json.member("host_pairs", finding.host_pairs);
  json.member("hosts", finding.hosts);
  json.key("addresses").array(finding.addresses, [](JsonWriter& out, Address address) {
    out.value(address.text());
  });
  json.key("evidence").array(finding.evidence, write_observation);
  json.key("flows").array_of_lines(finding.flows, [](JsonWriter& out, const model::Flow* flow) {
    write_flow_members(out.begin_object(), *flow).end_object();
  });
  json.end_object();
}

void write_ignored(JsonWriter& json, const std::pair<model::Finding, model::Acknowledgement>& ignored) {
  const auto& [finding, known] = ignored;
  begin_finding(json, finding);
  json.member("summary", finding.summary).member("reason", known.reason);
  json.member("expires", rfc3339(known.expires)).end_object();
}

void write_job(JsonWriter& json, const model::JobVerdict& job) {
  json.begin_object().member("id", job.id.empty() ? std::nullopt : std::optional(job.id));
  json.member("sources", job.sources).member("run", job.run).member("hosts", job.hosts);
  json.member("outcome", name_of(job.outcome)).member("network", name_of(job.network));
  json.member("finding", job.finding);
  json.key("open_question").nullable(job.open_question, [](JsonWriter& out, const auto& open) {
    out.begin_object()
        .member("summary", open.summary)
        .member("evidence", open.evidence)
        .member("action", open.action)
        .end_object();
  });
  json.end_object();
}

void write_silent_node(JsonWriter& json, const model::SilentNode& silent) {
  write_port_members(json.begin_object(), silent.port);
  json.key("via").nullable(silent.via, write_port);
  json.member("subject", name_of(silent.subject)).member("reason", silent.reason).end_object();
}

void write_partial_view(JsonWriter& json, const model::PartialView& view) {
  json.begin_object().member("source", view.source).member("subject", view.subject);
  json.member("share_seen", view.share_seen);
  json.key("gaps").array(view.gaps, [](JsonWriter& out, const model::Gap& gap) {
    out.begin_object().member("since", rfc3339(gap.since)).member("until", rfc3339(gap.until)).end_object();
  });
  json.end_object();
}

void write_coverage(JsonWriter& json, const model::Coverage& coverage) {
  const auto write_skipped = [&](std::string_view check, std::string_view reason) {
    json.begin_object().member("check", check).member("reason", reason).end_object();
  };
  json.begin_object().key("examined").begin_object();
  for (const auto& [what, count] : coverage.examined) json.member(what, count);
  json.end_object();
  json.key("silent").array(coverage.silent, write_silent_node);
  json.key("skipped").begin_array();
  for (const std::string& doubt : coverage.doubts) write_skipped("input", doubt);
  for (const model::SkippedCheck& skipped : coverage.skipped) write_skipped(skipped.check, skipped.reason);
  json.end_array();
  json.member("warnings", coverage.warnings);
  json.key("partial").array(coverage.partial, write_partial_view);
  json.end_object();
}

}  // namespace

void write_verdict_json(const model::Verdict& verdict, const Sink& sink) {
  JsonWriter json(sink);
  begin_document(json).member("status", name_of(verdict.status));
  write_coverage(json.key("coverage"), verdict.coverage);
  json.key("jobs").array(verdict.jobs, write_job);
  json.key("ignored").array(verdict.ignored, write_ignored);
  json.key("findings").array_of_lines(verdict.findings, write_finding);
  json.end_object().end_document();
}

}  // namespace fabscope::report
