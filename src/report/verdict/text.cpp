#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text/text.h"
#include "base/text/units.h"
#include "report/fabric/fabric.h"
#include "report/text.h"
#include "report/verdict/summary.h"

namespace fabscope::report {
namespace {

using model::Finding;
using model::Severity;
using Colour = Style::Colour;

constexpr std::size_t kMaxEvidenceShown = 4;
constexpr std::size_t kMaxUnansweredShown = 10;

std::uint64_t examined(const model::Coverage& coverage, const std::string& what) {
  const auto found = coverage.examined.find(what);
  return found == coverage.examined.end() ? 0 : found->second;
}

std::string scope_text(const model::Coverage& coverage) {
  std::vector<std::string> parts;
  for (const auto& [count, noun] : scope_of(coverage))
    parts.push_back(fmt::format("{} {}", grouped(count), noun));
  const std::string job = job_scope_of(coverage);
  return fmt::format("{}{}{}", fmt::join(parts, ", "), job.empty() ? "" : "; ", job);
}

/// What a skipped check is about, where its id does not say so.
std::string_view subject_of_check(std::string_view check) {
  if (check == "present") return "recent events";
  if (check == "time") return "the time range";
  return check == "stretches" ? "short bursts" : check;
}

/// "; not checked in full: counters, routes", and then the time of the data if it is old.
std::string unchecked_text(const model::Coverage& coverage) {
  std::set<std::string_view> subjects;
  std::string age;
  for (const model::SkippedCheck& skipped : coverage.skipped) {
    if (skipped.check != "present") {
      subjects.insert(subject_of_check(skipped.check));
    } else if (age.empty()) {
      age = "; " + printable(skipped.reason);
    }
  }
  if (!coverage.doubts.empty()) subjects.insert("input");
  return subjects.empty() ? age : fmt::format("; not checked in full: {}{}", fmt::join(subjects, ", "), age);
}

std::string headline(const model::Verdict& verdict, const Style& style) {
  constexpr std::array<std::pair<std::string_view, Colour>, 4> kStatuses{{{"OK", Colour::green},
                                                                          {"WARNING", Colour::yellow},
                                                                          {"CRITICAL", Colour::red},
                                                                          {"UNKNOWN", Colour::blue}}};
  const auto& [status, ink] = kStatuses.at(static_cast<std::size_t>(verdict.status));
  const model::Coverage& coverage = verdict.coverage;
  if (verdict.status == model::Status::unknown) {
    // A store's doubt is of its time, and says nothing of what else was looked at.
    const bool tells_scope = coverage.examined.contains("sweeps");
    return fmt::format("{}: could not tell: {}\n{}", style.paint(ink, status),
                       printable(coverage.doubts.front()),
                       tells_scope ? style.paragraph("Seen: ", scope_text(coverage)) : "");
  }
  return fmt::format("{}: {} in {}{}{}\n", style.paint(ink, status),
                     tally(verdict.findings, fmt::format("nothing wrong{}", calm_subject_of(coverage))),
                     scope_text(coverage),
                     verdict.ignored.empty() ? "" : fmt::format("; {} ignored", verdict.ignored.size()),
                     unchecked_text(coverage));
}

bool has_several_sources(const model::Verdict& verdict) {
  std::set<std::string_view> sources;
  for (const Finding& finding : verdict.findings) {
    for (const model::Observation& seen : finding.evidence) sources.insert(seen.source);
  }
  return sources.size() > 1 || verdict.coverage.examined.contains("logs") ||
         examined(verdict.coverage, "files") + examined(verdict.coverage, "subnets") > 1;
}

std::string finding_text(const Finding& finding, bool name_sources, const Style& style) {
  constexpr std::array kInks{Colour::blue, Colour::yellow, Colour::red};
  std::string out = fmt::format(
      "\n{} {} ({})",
      style.paint(kInks.at(static_cast<std::size_t>(finding.severity)), name_of(finding.severity)),
      style.paint(Colour::bold, name_of(finding.kind)), name_of(finding.certainty));
  if (const std::string period = period_text(finding); !period.empty()) out += ' ' + period;
  out += '\n' + style.paragraph("  ", finding.summary + '.');
  if (finding.severity != Severity::info && finding.cables.size() <= kMaxEvidenceShown) {
    for (const model::Cable& cable : finding.cables) {
      const std::string details = cable_details(cable);
      out += style.paragraph("  Link: ",
                             details.empty() ? cable.text() : fmt::format("{} ({})", cable.text(), details));
    }
  }
  if (finding.host_pairs)
    out += style.paragraph("  Used: ", "by " + counted(*finding.host_pairs, "host pair"));

  const std::size_t shown = std::min(finding.evidence.size(), kMaxEvidenceShown);
  for (std::size_t index = 0; index < shown; ++index) {
    const model::Observation& seen = finding.evidence[index];
    out += style.paragraph("  Seen: ", name_sources ? seen.source + ": " + seen.text : seen.text);
  }
  if (finding.evidence.size() > shown) {
    out += style.paragraph("        ", finding.flows.size() > shown
                                           ? fmt::format("and more, {} in all; --json lists them",
                                                         counted(finding.flows.size(), "flow"))
                                           : "and more; --json has the rest");
  }
  return out + style.paragraph("  Do:   ", finding.action) + style.paragraph("  Id:   ", finding.id);
}

std::string jobs_text(const model::Verdict& verdict, const Style& style) {
  const std::vector<const model::JobVerdict*> jobs = jobs_to_show(verdict);
  const bool is_in_headline = verdict.jobs.size() == 1 && jobs.front()->network == model::Answer::unknown &&
                              verdict.status == model::Status::unknown;
  std::string out;
  for (const model::JobVerdict* job : jobs) {
    if (!is_in_headline) out += style.paragraph("", job_text(*job, verdict) + '.');
    if (const auto& open = job->open_question)
      out += style.paragraph("  ", open->summary + '.') + style.paragraph("  Seen: ", open->evidence) +
             style.paragraph("  Do:   ", open->action);
  }
  if (jobs.size() < verdict.jobs.size())
    out +=
        fmt::format("And {}; --json lists them.\n", counted(verdict.jobs.size() - jobs.size(), "more job"));
  return out;
}

}  // namespace

std::string verdict_text(const model::Verdict& verdict, const Style& style) {
  const model::Coverage& coverage = verdict.coverage;
  std::string out = headline(verdict, style) + jobs_text(verdict, style);
  const bool names_sources = has_several_sources(verdict);
  for (const Finding& finding : verdict.findings) out += finding_text(finding, names_sources, style);
  if (!verdict.ignored.empty()) out += "\nIgnored:\n";
  for (const auto& [finding, known] : verdict.ignored)
    out += style.paragraph(
        "  ", fmt::format("{}, until {}: {}", finding.id, readable(known.expires), known.reason));

  // The headline has said all that there is to say of the fabric, and of the first doubt if it decided the
  // status.
  std::string unchecked;
  for (std::size_t index = verdict.status == model::Status::unknown ? 1 : 0; index < coverage.doubts.size();
       ++index) {
    unchecked += style.paragraph("  ", "input: " + coverage.doubts[index]);
  }
  for (std::size_t index = 0; index < std::min(coverage.silent.size(), kMaxUnansweredShown); ++index) {
    const model::SilentNode& silent = coverage.silent[index];
    unchecked += style.paragraph("  ", fmt::format("silent: the {} of {}: {}", name_of(silent.subject),
                                                   silent.via.value_or(silent.port).text(), silent.reason));
  }
  for (const model::SkippedCheck& skipped : coverage.skipped) {
    if (skipped.check != "fabric")
      unchecked +=
          style.paragraph("  ", fmt::format("{}: {}", subject_of_check(skipped.check), skipped.reason));
  }
  return unchecked.empty() ? out : out + "\nNot checked in full:\n" + unchecked;
}

}  // namespace fabscope::report
