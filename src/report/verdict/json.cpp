#include "report/json.h"
#include "report/capture/capture_json.h"
#include "report/fabric/fabric_json.h"

namespace fabscope::report {
namespace {

using model::Flow;

Json to_json(const model::Observation& observation) {
  Object values;
  for (const auto& [key, value] : observation.values)
    values(key, std::visit([](const auto& held) { return Json(held); }, value));
  return Object()("source", observation.source)("text", observation.text)("values", values.done()).done();
}

Json time_or_null(const std::optional<Time>& time) { return time ? Json(rfc3339(*time)) : Json(); }

Object finding_json(const model::Finding& finding) {
  Object object;
  object("id", finding.id);
  object("kind", name_of(finding.kind));
  object("severity", name_of(finding.severity));
  object("certainty", name_of(finding.certainty));
  object("summary", finding.summary);
  object("action", finding.action);
  object("since", time_or_null(finding.since));
  object("first_seen", time_or_null(finding.first_seen));
  object("until", time_or_null(finding.until));
  object("cables", array_of(finding.cables, cable_json));
  object("ports", array_of(finding.ports, port_json));
  object("host_pairs", or_null(finding.host_pairs));
  object("hosts", finding.hosts);
  object("addresses", array_of(finding.addresses, [](Address address) { return address.text(); }));
  object("evidence",
         array_of(finding.evidence, [](const auto& observation) { return to_json(observation); }));
  return object;
}

Json to_json(const model::SilentNode& silent) {
  Json json = port_json(silent.port);
  json["via"] = silent.via ? port_json(*silent.via) : Json();
  json["subject"] = name_of(silent.subject);
  json["reason"] = silent.reason;
  return json;
}

Json ignored_json(const std::pair<model::Finding, model::Acknowledgement>& ignored) {
  const auto& [finding, known] = ignored;
  return Object()("id", finding.id)("kind", name_of(finding.kind))("severity", name_of(finding.severity))(
             "summary", finding.summary)("reason", known.reason)("expires", rfc3339(known.expires))
      .done();
}

Json partial_view_json(const model::PartialView& view) {
  const auto gap_json = [](const model::Gap& gap) {
    return Object()("since", rfc3339(gap.since))("until", rfc3339(gap.until)).done();
  };
  return Object()("source", view.source)("subject", view.subject)("share_seen", view.share_seen)(
             "gaps", array_of(view.gaps, gap_json))
      .done();
}

Json to_json(const model::Coverage& coverage) {
  const auto skip = [](std::string_view check, const std::string& reason) {
    return Object()("check", check)("reason", reason).done();
  };
  Json skipped = array_of(coverage.doubts, [&](const std::string& doubt) { return skip("input", doubt); });
  for (const auto& [check, reason] : coverage.skipped) skipped.push_back(skip(check, reason));
  return Object()("examined", Json::object_t(coverage.examined.begin(), coverage.examined.end()))(
             "silent", array_of(coverage.silent, [](const auto& silent) { return to_json(silent); }))(
             "skipped", std::move(skipped))("warnings", coverage.warnings)(
             "partial", array_of(coverage.partial, partial_view_json))
      .done();
}

}  // namespace

void write_verdict_json(const model::Verdict& verdict, const Sink& sink) {
  const Json head =
      Object()("schema", kSchema)("status", name_of(verdict.status))("coverage", to_json(verdict.coverage))(
          "ignored", array_of(verdict.ignored, ignored_json))
          .done();
  write_with_list(head, "findings", verdict.findings, sink, [&](const model::Finding& finding) {
    write_with_list(finding_json(finding).done(), "flows", finding.flows, sink,
                    [&](const Flow* flow) { sink(dump(flow_json(*flow))); });
  });
  sink("\n");
}

}  // namespace fabscope::report
