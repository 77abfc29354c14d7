// The culprits' counters over time.
#include "base/text/units.h"
#include "page/plot.h"
#include "page/sections.h"

namespace fabscope::page {
namespace {

using model::Timeline;

constexpr Plot::Box kChartBox{50, 8, kWidth - 30, 62};

std::vector<std::size_t> findings_at(const model::Verdict& verdict, const model::PortId& id) {
  const auto is_it = [&](const model::NamedPort& port) {
    return id_of(port) == id || id_by_name(port) == id;
  };
  std::vector<std::size_t> found;
  for (std::size_t index = 0; const model::Finding& finding : shown_findings(verdict)) {
    if (std::ranges::any_of(finding.ports, is_it) ||
        std::ranges::any_of(finding.cables, [&](const model::Cable& cable) {
          return std::ranges::any_of(cable.ends, is_it);
        }))
      found.push_back(index);
    ++index;
  }
  return found;
}

std::uint64_t total_of(const Timeline& line) {
  std::uint64_t total = 0;
  for (const Timeline::Point& point : line.points)
    total += std::min(point.delta.value_or(0), UINT64_MAX - total);
  return total;
}

/// A time line in a fixed number of columns. Each has the highest rate that touches it, so no spike is lost.
class Columns {
 public:
  static constexpr std::size_t kCount = 230;

  Columns(const Timeline& line, Time first, Time last) {
    const double length = in_seconds(std::max<Duration>(last - first, 1s));
    const auto place = [&](Time time) {
      return std::clamp(in_seconds(time - first) / length, 0.0, 1.0) * kCount;
    };
    for (const Timeline::Point& point : line.points) {
      if (!point.delta) continue;
      const double rate = static_cast<double>(*point.delta) / in_seconds(std::max<Duration>(point.span, 1ms));
      const auto start = std::min(static_cast<std::size_t>(place(point.at - point.span)), kCount - 1);
      const auto end = std::max(static_cast<std::size_t>(std::ceil(place(point.at))), start + 1);
      for (std::size_t column = start; column < end; ++column)
        rates_.at(column) = std::max(rates_.at(column).value_or(0), rate);
      peak = std::max(peak, rate);
    }
  }

  [[nodiscard]] Html draw(const Plot& plot, bool is_traffic) const {
    const double width = (plot.box.right - plot.box.left) / kCount;
    Html bars;
    Html gaps;
    for (std::size_t start = 0, end = 0; start < kCount; start = end) {
      const std::optional<double> rate = rates_.at(start);
      while (end < kCount && rates_.at(end) == rate) ++end;
      const double left = plot.box.left + (width * static_cast<double>(start));
      const double right = plot.box.left + (width * static_cast<double>(end));
      // The smallest increase still shows.
      const double top = rate ? std::min(plot.y(*rate), plot.box.bottom - 2) : plot.box.top;
      if (rate != 0.0) (rate ? bars : gaps).add("M{0} {1}V{2}H{3}V{1}z", left, plot.box.bottom, top, right);
    }
    return Html::of(R"(<path class="unread" d="{}"/><path class="bars{}" d="{}"/>)", gaps,
                    is_traffic ? " traffic" : "", bars);
  }

  [[nodiscard]] bool has_gaps() const {
    return std::ranges::any_of(rates_, [](const auto& rate) { return !rate; });
  }

  double peak = 0;

 private:
  std::array<std::optional<double>, kCount> rates_;
};

Html timeline_chart(const model::Verdict& verdict, const Timeline& line, const Columns& columns, Time first,
                    Time last, FigureLinks& links) {
  const Plot plot(kChartBox, Axis::of_times(first, last),
                  Axis::of_numbers(0, columns.peak, 3, columns.peak / 100, compact));
  Html badges;
  Html onsets;
  for (const std::size_t finding : findings_at(verdict, line.port)) {
    links.add(finding, "counters", "Counters");
    badges.add("{} ", badge(verdict, finding));
    const std::optional<Time>& since = verdict.findings[finding].since;
    if (since && *since >= first && *since <= last && onsets.empty())
      onsets.add(R"(<path class="onset" d="M{} 0V{}"><title>Finding {} began</title></path>)",
                 plot.x(in_seconds(*since - first)), plot.box.bottom, finding + 1);
  }
  const bool is_bytes = line.counter.ends_with("_bytes");
  const std::string summary =
      fmt::format("increased by {}, at most {} a second",
                  is_bytes ? readable_bytes(static_cast<double>(total_of(line))) : grouped(total_of(line)),
                  is_bytes ? readable_bytes(columns.peak) : compact(columns.peak));
  return Html::of(
      R"(<div class="timeline"><p>{0}<b>{1}</b> <code>{2}</code> <span class="muted">{3}</span></p><svg viewBox="0 0 {4} 84" role="img" aria-label="{2} of {1} over time: it {3}">{5}{6}{7}</svg></div>
)",
      badges, line.port_name, line.counter, summary, kWidth, plot.frame(),
      columns.draw(plot, is_bytes || line.counter.ends_with("_packets")), onsets);
}

/// A strip above the charts, which says when the other evidence was taken.
Html sources_strip(const model::Evidence& evidence, Time first, Time last) {
  constexpr std::size_t kMaxLetters = 20;
  std::multimap<Time, std::string> sources;
  for (const model::Capture& capture : evidence.captures) sources.emplace(capture.first_seen, capture.name());
  for (const model::Mesh& mesh : evidence.meshes) sources.emplace(mesh.started, mesh.source);
  const Plot plot(kChartBox, Axis::of_times(first, last), {});
  Html marks;
  double taken = 0;
  for (const auto& [time, source] : sources) {
    if (time < first || time > last) continue;
    const double x = plot.x(in_seconds(time - first));
    const std::string name = shortened(source.substr(source.rfind('/') + 1), kMaxLetters);
    marks.add(R"(<path class="moment" d="M{} 14l-4-8h8z"><title>{}: {}</title></path>)", x, source,
              readable(time));
    if (x - (kLetterWidth * static_cast<double>(name.size() + 1)) >= taken)
      marks.add(R"(<text class="end" x="{}" y="13">{}</text>)", x - 7, name);
    taken = x + 6;
  }
  return marks.empty()
             ? marks
             : Html::of(
                   R"(<svg viewBox="0 0 {} 16" role="img" aria-label="When the other evidence was taken">{}</svg>)",
                   kWidth, marks);
}

Html history_figure(const Contents& contents, const model::History& history, FigureLinks& links) {
  constexpr std::size_t kMaxTimelines = 24;
  Time first = history.first;
  Time last = history.last;
  std::vector<const Timeline*> increased;
  for (const Timeline& line : history.timelines) {
    if (total_of(line) > 0) increased.push_back(&line);
    for (const Timeline::Point& point : line.points)
      first = std::min(first, point.at), last = std::max(last, point.at);
  }
  Html charts = increased.empty() ? Html() : sources_strip(contents.evidence, first, last);
  bool has_gaps = false;
  for (const Timeline* line : std::span(increased).first(std::min(increased.size(), kMaxTimelines))) {
    const Columns columns(*line, first, last);
    has_gaps |= columns.has_gaps();
    charts.add("{}", timeline_chart(contents.verdict, *line, columns, first, last, links));
  }
  std::string remarks =
      increased.empty()
          ? ""
          : "Each shows the increase per second, against UTC; a dashed line is where the finding began.";
  if (has_gaps) remarks += " Hatched spans have no reading.";
  if (increased.size() > kMaxTimelines)
    remarks +=
        fmt::format(" {} more increased, and are not drawn.", grouped(increased.size() - kMaxTimelines));
  if (const std::size_t flat = history.timelines.size() - increased.size(); flat > 0)
    remarks += fmt::format(" {} of these ports did not increase.",
                           counted(flat, increased.empty() ? "counter" : "other counter"));
  return Html::of(
      "<figure><figcaption><b>{}</b> <span class=\"muted\">{} to {}</span></figcaption>{}<p "
      "class=\"note\">{}</p></figure>\n",
      history.source, to_the_second(first), to_the_second(last), charts, remarks);
}

}  // namespace

Html counters_section(const Contents& contents, FigureLinks& links) {
  Html figures;
  for (const model::History& history : contents.evidence.histories) {
    if (!history.timelines.empty()) figures.add("{}", history_figure(contents, history, links));
  }
  if (figures.empty()) return {};
  return Html::of(
      R"(<svg class="patterns" aria-hidden="true"><pattern id="hatch" width="6" height="6" patternUnits="userSpaceOnUse"><path class="axis" d="M0 6L6 0"/></pattern></svg>{})",
      figures);
}

}  // namespace fabscope::page
