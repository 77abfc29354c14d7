// PSN against time, for the flows in findings.
#include <set>

#include "base/text/units.h"
#include "page/plot.h"
#include "page/sections.h"

namespace fabscope::page {
namespace {

using model::Flow;
using model::FlowTrace;
using Mark = FlowTrace::Mark;
using MarkKind = FlowTrace::Kind;

struct MarkStyle {
  std::string_view css_class;
  std::string_view meaning;
  /// From the mark's place.
  std::string_view path;
};

/// By kind. Each has a shape of its own.
constexpr std::array<MarkStyle, FlowTrace::kKinds> kMarkStyles{{
    {"request", "sent", "h0"},
    {"answer", "answered", "m-2 0h4"},
    {"resend", "retransmitted", "m0-3.5l3.5 3.5-3.5 3.5-3.5-3.5z"},
    {"nak", "NAK", "m-4-4l8 8m0-8l-8 8"},
    {"rnr", "RNR NAK", "m0-5l4.5 8h-9z"},
    {"damaged", "bad ICRC", "m-3.5-3.5h7v7h-7z"},
    {"cnp", "CNP", "m0 4l-3.5-7h7z"},
    {"pause", "pause on the link", "m-1.5-4v8m3 0v-8"},
}};

/// A packet that steps back looks the same whether it was retransmitted, reordered or duplicated.
std::string_view meaning_in(const Flow& flow, MarkKind kind) {
  const model::SequenceStats& stats = flow.sequence;
  if (kind != MarkKind::resend || (stats.retransmitted > 0 && !stats.reordered && !stats.duplicates))
    return kMarkStyles.at(static_cast<std::size_t>(kind)).meaning;
  return stats.retransmitted > 0 ? "retransmitted, reordered or duplicated" : "reordered or duplicated";
}

bool has_lane(MarkKind kind) { return kind >= MarkKind::cnp; }

Axis seconds_axis(double first, double last) {
  const double length = std::max(last - first, 1e-6);
  const auto [unit, name] = last >= 1      ? std::pair(1.0, "s")
                            : last >= 1e-3 ? std::pair(1e-3, "ms")
                                           : std::pair(1e-6, "us");
  // Late in a long flow, only the last digits differ.
  const unsigned ticks = last / length > 1000 ? 3 : 5;
  return Axis::of_numbers(first - (length / 40), first + length + (length / 40), ticks, 1e-7,
                          [&](double value) { return fmt::format("{:.10g} {}", value / unit, name); });
}

Axis psn_axis(const Flow& flow, std::span<const Mark> marks) {
  // A stray reply must not flatten the rest.
  const bool has_requests =
      std::ranges::any_of(marks, [](const Mark& mark) { return mark.kind == MarkKind::request; });
  std::optional<std::pair<Position, Position>> range;
  for (const Mark& mark : marks) {
    const bool is_own = mark.kind == MarkKind::request || mark.kind == MarkKind::resend;
    constexpr Position kLongestRead = 1 << 16;
    const bool is_near = range && mark.psn >= range->first - 1 && mark.psn <= range->second + kLongestRead;
    if (has_lane(mark.kind) || (!is_own && has_requests && !is_near)) continue;
    range = {std::min(range ? range->first : mark.psn, mark.psn),
             std::max(range ? range->second : mark.psn, mark.psn)};
  }
  const auto [min_psn, max_psn] = range.value_or(std::pair<Position, Position>());
  const double margin = std::max(static_cast<double>(max_psn - min_psn) / 25, 0.6);
  return Axis::of_numbers(
      static_cast<double>(min_psn) - margin, static_cast<double>(max_psn) + margin, 5, 1, [&](double value) {
        const auto position = static_cast<Position>(std::llround(value));
        return position < 0 ? ""
                            : std::to_string(flow.is_ucx_over_ud() ? Serial<16>(position).value()
                                                                   : Psn(position).value());
      });
}

/// `marks` must not be empty.
Html psn_chart(const Flow& flow, std::span<const Mark> marks, double width, const std::string& title) {
  constexpr double kHeight = 232;
  constexpr double kLane = 13;
  const auto seconds = [&](const Mark& mark) { return in_seconds(mark.at.time - flow.first_seen); };
  const auto [first, last] = std::ranges::minmax(marks, {}, seconds);
  std::map<MarkKind, double> lanes;
  for (const Mark& mark : marks) {
    if (has_lane(mark.kind)) lanes.try_emplace(mark.kind, 7 + (kLane * static_cast<double>(lanes.size())));
  }
  const Plot plot({62, 6 + (kLane * static_cast<double>(lanes.size())), width - 18, kHeight - 22},
                  seconds_axis(seconds(first), seconds(last)), psn_axis(flow, marks));

  // Marks that would lie exactly on each other are drawn once.
  std::array<std::set<std::pair<double, double>>, FlowTrace::kKinds> points;
  for (const Mark& mark : marks) {
    const double y = has_lane(mark.kind) ? lanes[mark.kind] : plot.y(static_cast<double>(mark.psn));
    points.at(static_cast<std::size_t>(mark.kind))
        .emplace(std::round(2 * plot.x(seconds(mark))) / 2, std::round(2 * y) / 2);
  }
  Html paths;
  for (std::size_t kind = 0; kind < points.size(); ++kind) {
    Html path;
    for (const auto& [x, y] : points.at(kind)) path.add("M{} {}{}", x, y, kMarkStyles.at(kind).path);
    if (!path.empty()) paths.add(R"(<path class="mark {}" d="{}"/>)", kMarkStyles.at(kind).css_class, path);
  }
  return Html::of(
      R"(<div><p class="muted">{0}</p><svg class="psn" viewBox="0 0 {1} {2}" role="img" aria-label="{0}, of flow {3}">{4}{5}</svg></div>)",
      title, width, kHeight, flow.id, plot.frame(), paths);
}

Html mark_legend(const FlowTrace& trace) {
  Html items;
  for (std::size_t kind = 0; kind < FlowTrace::kKinds; ++kind) {
    const auto& [count, marks] = trace.series.at(kind);
    if (count == 0) continue;
    items.add(
        R"(<li><svg class="square" viewBox="-6 -6 12 12" aria-hidden="true"><path class="mark {}" d="M0 0{}"/></svg>{}: {}{}</li>)",
        kMarkStyles.at(kind).css_class, kMarkStyles.at(kind).path,
        meaning_in(*trace.flow, static_cast<MarkKind>(kind)), grouped(count),
        marks.size() < count ? fmt::format(" ({} drawn)", grouped(marks.size())) : "");
  }
  return Html::of(R"(<ul class="legend">{}</ul>)", items);
}

Html trace_body(const FlowTrace& trace) {
  std::vector<Mark> marks;
  for (const FlowTrace::Series& series : trace.series)
    marks.insert(marks.end(), series.marks.begin(), series.marks.end());
  if (marks.empty())
    return Html::of("<p>There is no plot: {}.</p>",
                    trace.obstacle.value_or("no packet of the flow has a PSN to draw"));

  const std::vector<Mark>& near = trace.close_up;
  const bool shows_more = !near.empty() && near.size() < marks.size();
  Html charts = psn_chart(*trace.flow, marks, shows_more ? kWidth / 2 : kWidth,
                          "PSN against time since " + readable(trace.flow->first_seen));
  if (shows_more) {
    const auto& [file, frame] = trace.close_up_start;
    const std::string place =
        file == trace.source ? fmt::format("frames {} to {}", frame, near.back().at.frame)
                             : fmt::format("from frame {} of {}", frame, file.substr(file.rfind('/') + 1));
    charts.add("{}", psn_chart(*trace.flow, near, kWidth / 2, "The first trouble: " + place));
    charts = Html::of(R"(<div class="pair">{}</div>)", charts);
  }
  return charts.add("{}", mark_legend(trace));
}

/// Pauses name no flow, so the busiest one that they can have held up stands in.
const Flow* flow_under_pauses(const model::Evidence& evidence, const model::Finding& finding) {
  const Flow* busiest = nullptr;
  for (const model::Capture& capture : evidence.captures) {
    if (capture.pauses.empty()) continue;
    for (const Flow& flow : capture.flows) {
      if (flow.last_seen >= finding.first_seen && (busiest == nullptr || flow.packets() > busiest->packets()))
        busiest = &flow;
    }
  }
  return busiest;
}

std::vector<const Flow*> flows_of(const model::Evidence& evidence, const model::Finding& finding) {
  if (finding.kind != model::Kind::pause_storm || !finding.flows.empty()) return finding.flows;
  const Flow* flow = flow_under_pauses(evidence, finding);
  return flow != nullptr ? std::vector{flow} : finding.flows;
}

}  // namespace

std::vector<const Flow*> flows_to_draw(const model::Evidence& evidence, const model::Verdict& verdict) {
  constexpr std::size_t kMaxFlows = 8;
  constexpr std::size_t kMaxOfOneFinding = 2;
  std::vector<const Flow*> chosen;
  for (std::size_t turn = 0; turn < kMaxOfOneFinding; ++turn) {
    for (const model::Finding& finding : shown_findings(verdict)) {
      const std::vector<const Flow*> flows = flows_of(evidence, finding);
      if (turn < flows.size() && chosen.size() < kMaxFlows && std::ranges::count(chosen, flows[turn]) == 0)
        chosen.push_back(flows[turn]);
    }
  }
  return chosen;
}

Html flows_section(const Contents& contents, FigureLinks& links) {
  const auto findings = shown_findings(contents.verdict);
  std::vector<Html> badges(contents.traces.size());
  std::set<const Flow*> blamed;
  const auto anchor_of = [](std::size_t trace) { return fmt::format("flow-{}", trace + 1); };
  for (std::size_t finding = 0; finding < findings.size(); ++finding) {
    for (const Flow* flow : flows_of(contents.evidence, findings[finding])) {
      blamed.insert(flow);
      const auto trace = static_cast<std::size_t>(std::ranges::find(contents.traces, flow, &FlowTrace::flow) -
                                                  contents.traces.begin());
      if (trace == contents.traces.size()) continue;
      links.add(finding, anchor_of(trace), fmt::format("Flow {}", trace + 1));
      badges[trace].add("{} ", badge(contents.verdict, finding));
    }
  }
  Html out;
  for (std::size_t index = 0; index < contents.traces.size(); ++index) {
    const FlowTrace& trace = contents.traces[index];
    out.add(
        "<figure id=\"{}\"><figcaption>{}<b>{}</b> <span class=\"muted\">{}</span></figcaption>{}</figure>\n",
        anchor_of(index), badges[index], trace.flow->id, trace.source, trace_body(trace));
  }
  if (!out.empty() && blamed.size() > contents.traces.size())
    out.add(R"(<p class="muted">Drawn are {} of the {} in findings.</p>)", contents.traces.size(),
            counted(blamed.size(), "flow"));
  return out;
}

}  // namespace fabscope::page
