// A heat map for each probe of a mesh. Its size does not grow with the number of ranks.
#include <set>

#include "base/text/units.h"
#include "page/grades.h"
#include "page/plot.h"
#include "page/sections.h"

namespace fabscope::page {
namespace {

using model::Mesh;
using model::PairResult;

using Graded = std::span<const GradedResult>;

constexpr std::array<std::string_view, 7> kGradeClasses{"not-compared", "usual", "slow",  "slower",
                                                        "slowest",      "lossy", "failed"};

/// In a square of 10 at `x`, `y`. Shape and size tell the grades apart as well as colour does.
Html glyph(Grade grade, std::size_t x, std::size_t y) {
  switch (grade) {
    case Grade::not_compared: return Html::of("M{} {}l4-4", x + 3, y + 7);
    case Grade::slow: return Html::of("M{}.5 {}.5h5v5h-5z", x + 2, y + 2);
    case Grade::slower: return Html::of("M{}.2 {}.2h7.6v7.6h-7.6z", x + 1, y + 1);
    case Grade::lossy: return Html::of("M{} {}l5 5-5 5-5-5z", x + 5, y);
    case Grade::failed:
      return Html::of("M{} {}l7 7m0-7l-7 7", static_cast<double>(x) + 1.5, static_cast<double>(y) + 1.5);
    default: return Html::of("M{} {}h10v10h-10z", x, y);
  }
}

std::string result_text(const GradedResult& graded) {
  const PairResult& result = *graded.sample->result;
  if (graded.grade == Grade::failed) return result.cause.empty() ? "failed" : "failed: " + result.cause;
  if (graded.grade == Grade::lossy)
    return fmt::format("{} of {} lost", grouped(result.lost.value_or(0)), grouped(result.sent));
  if (result.bytes_per_second)
    return fmt::format("{}/s, {} of the usual", readable_bytes(*result.bytes_per_second),
                       percent(graded.merit));
  return fmt::format("{}, {} times the usual",
                     readable(result.least_latency.value_or(result.latency.value_or(0s))),
                     compact(1 / graded.merit));
}

/// With its port only where the host has several.
std::string rank_name(const Mesh& mesh, std::uint32_t index) {
  const model::MeshRank& rank = mesh.ranks[index];
  return std::ranges::count(mesh.ranks, rank.host, &model::MeshRank::host) > 1 ? rank.text() : rank.host;
}

class HeatMap {
 public:
  static std::size_t ranks_in_cell_of(const Mesh& mesh) {
    constexpr std::size_t kMaxCells = 64;
    return (mesh.ranks.size() + kMaxCells - 1) / kMaxCells;
  }

  HeatMap(const Mesh& mesh, Graded results)
      : mesh_(mesh),
        ranks_in_cell_(ranks_in_cell_of(mesh)),
        side_((mesh.ranks.size() + ranks_in_cell_ - 1) / ranks_in_cell_),
        worst_(side_ * side_) {
    for (const GradedResult& each : results) {
      const PairResult& result = *each.sample->result;
      enter(result.from, result.to, each);
      if (!each.sample->is_one_way()) enter(result.to, result.from, each);
    }
  }

  [[nodiscard]] Html draw(std::string_view description) const {
    const double scale = kSide / static_cast<double>(10 * side_);
    return Html::of(
        R"svg(<svg class="heat" viewBox="0 0 {0} {0}" role="img" aria-label="{1}">{2}<svg x="{3}" y="2" width="{4}" height="{4}" viewBox="0 0 {5} {5}">{6}</svg><rect class="axis" x="{3}" y="2" width="{4}" height="{4}"/></svg>)svg",
        kLabels + kSide + 2, description, labels(10 * scale), kLabels, kSide, 10 * side_, cells());
  }

 private:
  static constexpr double kSide = 288;
  static constexpr double kLabels = 82;

  /// Those of one grade come worst first.
  void enter(std::uint32_t from, std::uint32_t to, const GradedResult& each) {
    const GradedResult*& cell = worst_[(from / ranks_in_cell_ * side_) + (to / ranks_in_cell_)];
    if (cell == nullptr || cell->grade < each.grade) cell = &each;
  }

  [[nodiscard]] Html cells() const {
    constexpr std::size_t kMaxExplained = 200;
    constexpr std::size_t kMaxRuled = 32;
    std::array<Html, kGradeClasses.size()> paths;
    Html ground;
    Html tips;
    for (std::size_t index = 0, explained = 0; index < worst_.size(); ++index) {
      const GradedResult* worst = worst_[index];
      if (worst == nullptr) continue;
      const std::size_t x = 10 * (index % side_);
      const std::size_t y = 10 * (index / side_);
      if (x == 0 || worst_[index - 1] == nullptr) {
        std::size_t run = 1;
        while ((index + run) % side_ != 0 && worst_[index + run] != nullptr) ++run;
        ground.add("M{0} {1}h{2}v10h-{2}z", x, y, 10 * run);
      }
      if (worst->grade == Grade::usual) continue;
      paths.at(static_cast<std::size_t>(worst->grade)).add("{}", glyph(worst->grade, x, y));
      if (worst->grade > Grade::usual && explained++ < kMaxExplained)
        tips.add(
            R"(<rect class="tip" x="{}" y="{}" width="10" height="10"><title>{} to {}: {}</title></rect>)", x,
            y, rank_name(mesh_, worst->sample->result->from), rank_name(mesh_, worst->sample->result->to),
            result_text(*worst));
    }
    Html out = Html::of(R"(<path class="usual" d="{}"/>)", ground);
    for (std::size_t grade = 0; grade < paths.size(); ++grade) {
      if (!paths.at(grade).empty())
        out.add(R"(<path class="{}" d="{}"/>)", kGradeClasses.at(grade), paths.at(grade));
    }
    Html rules;
    for (std::size_t line = 1; side_ <= kMaxRuled && line < side_; ++line)
      rules.add("M0 {0}h{1}M{0} 0v{1}", 10 * line, 10 * side_);
    return out.add(R"(<path class="rules" d="{}"/>{})", rules, tips);
  }

  /// A cell is called after its first rank.
  [[nodiscard]] Html labels(double cell) const {
    const auto step = static_cast<std::size_t>(std::ceil(12 / cell));
    Html out;
    for (std::size_t index = 0; index < side_; index += step) {
      const std::string name = shortened(mesh_.ranks[index * ranks_in_cell_].host, letters_in(kLabels - 6));
      const double middle = (static_cast<double>(index) + 0.5) * cell;
      out.add(
          R"svg(<text class="tick end" x="{}" y="{}">{}</text><text class="tick end" transform="translate({} {})rotate(-90)">{}</text>)svg",
          kLabels - 4, middle + 6, name, kLabels + middle + 4, kSide + 6, name);
    }
    return out.add(
        R"(<text class="end" x="{0}" y="{1}">from ↑</text><text class="end" x="{0}" y="{2}">to →</text>)",
        kLabels - 8, kSide + 24, kSide + 40);
  }

  const Mesh& mesh_;
  std::size_t ranks_in_cell_;
  std::size_t side_;
  std::vector<const GradedResult*> worst_;  ///< by row and column; null where nothing was tested
};

std::string grade_meaning(Grade grade) {
  switch (grade) {
    case Grade::not_compared: return "not compared";
    case Grade::slower: return fmt::format("under {} of the usual speed", percent(kSlowerShares[0]));
    case Grade::slowest: return fmt::format("under {} of the usual speed", percent(kSlowerShares[1]));
    case Grade::lossy: return "lost messages";
    default: return std::string(kGradeClasses.at(static_cast<std::size_t>(grade)));
  }
}

Html grade_legend(Graded results) {
  std::set<Grade> grades;
  for (const GradedResult& each : results) grades.insert(each.grade);
  Html items;
  for (const Grade grade : grades)
    items.add(
        R"(<li><svg class="heat square" viewBox="0 0 10 10" aria-hidden="true"><path class="usual" d="M0 0h10v10H0z"/><path class="{}" d="{}"/></svg>{}</li>)",
        kGradeClasses.at(static_cast<std::size_t>(grade)), glyph(grade, 0, 0), grade_meaning(grade));
  return Html::of(R"(<ul class="legend">{}</ul>)", items);
}

Html worst_pairs(const Mesh& mesh, Graded unusual, bool is_open) {
  constexpr std::size_t kMaxListed = 12;
  if (unusual.empty()) return {};
  const Graded listed = unusual.first(std::min(unusual.size(), kMaxListed));
  Html rows;
  for (const GradedResult& each : listed)
    rows.add("<tr><td>{}</td><td>{}</td><td>{}</td></tr>", rank_name(mesh, each.sample->result->from),
             rank_name(mesh, each.sample->result->to), result_text(each));
  return Html::of(
      R"(<details{}><summary>The worst {}</summary><table><tr><th>From</th><th>To</th><th>Result</th></tr>{}</table></details>)",
      is_open ? " open" : "", counted(listed.size(), "result"), rows);
}

/// A probe that found nothing is only named in `undrawn`, unless it is all there is to show.
Html probe_maps(const rules::Survey& survey, const Mesh& mesh, std::vector<std::string>& undrawn) {
  constexpr std::size_t kMaxMaps = 6;
  struct Probe {
    std::string name;
    std::vector<GradedResult> results;
    std::size_t unusual = 0;
  };
  std::vector<Probe> probes;
  for (const model::MeshProbe& each : mesh.probes) {
    Probe probe{fmt::format("{} of {} B{}{}", each.test, grouped(each.message_bytes),
                            each.is_collective() ? " on " : "", each.gpus),
                grade_probe(survey, each)};
    probe.unusual = static_cast<std::size_t>(std::ranges::count_if(
        probe.results, [](const GradedResult& result) { return result.grade > Grade::usual; }));
    if (!probe.results.empty()) probes.push_back(std::move(probe));
  }
  std::ranges::stable_sort(probes, std::greater(), &Probe::unusual);
  while (probes.size() > kMaxMaps || (probes.size() > 1 && probes.back().unusual == 0)) {
    undrawn.push_back(fmt::format("{} ({} unusual)", probes.back().name, grouped(probes.back().unusual)));
    probes.pop_back();
  }
  Html maps;
  for (const auto& [name, results, unusual] : probes) {
    const std::string summary = fmt::format("{} of {} unusual", grouped(unusual), grouped(results.size()));
    const Html map = Html::of(R"(<p><b>{}</b> <span class="muted">{}</span></p>{}{})", name, summary,
                              HeatMap(mesh, results).draw(name + ": " + summary), grade_legend(results));
    // A map that stands alone has room for the list beside it.
    const Html list = worst_pairs(mesh, std::span(results).first(unusual), probes.size() == 1);
    probes.size() == 1 ? maps.add("<div>{}</div>{}\n", map, list) : maps.add("<div>{}{}</div>\n", map, list);
  }
  return maps;
}

Html mesh_figure(const Contents& contents, const rules::Survey& survey, const Mesh& mesh,
                 FigureLinks& links) {
  std::vector<std::string> undrawn;
  const Html maps = probe_maps(survey, mesh, undrawn);
  Html badges;
  for (std::size_t index = 0; const model::Finding& finding : shown_findings(contents.verdict)) {
    if (finding.meshes.contains(&mesh)) {
      links.add(index, "mesh", "Heat map");
      badges.add("{} ", badge(contents.verdict, index));
    }
    ++index;
  }
  std::string remarks = maps.empty() ? "No test gave a result." : "Blank cells were not tested.";
  if (const std::size_t ranks = HeatMap::ranks_in_cell_of(mesh); ranks > 1)
    remarks +=
        fmt::format(" Each row and column is {}, named after the first, and a cell shows its worst result.",
                    counted(ranks, "rank"));
  if (!undrawn.empty()) remarks += fmt::format(" Not drawn: {}.", fmt::join(undrawn, ", "));
  return Html::of(
      R"(<figure><figcaption>{}<b>{}</b> <span class="muted">{}, pattern {}{}{}</span></figcaption><div class="pair">{}</div><p class="note">{}</p></figure>
)",
      badges, mesh.source, counted(mesh.ranks.size(), "rank"), mesh.pattern,
      mesh.is_modelled ? "; modelled, not measured" : "", mesh.is_complete ? "" : "; cut short", maps,
      remarks);
}

}  // namespace

Html mesh_section(const Contents& contents, FigureLinks& links) {
  constexpr std::size_t kMaxMeshes = 8;
  const std::span<const Mesh> meshes = contents.evidence.meshes;
  if (meshes.empty()) return {};
  const auto& fabric = contents.evidence.fabric;
  const rules::Survey survey(meshes, fabric ? &*fabric : nullptr, contents.thresholds);
  Html out;
  for (const Mesh& mesh : meshes.first(std::min(meshes.size(), kMaxMeshes))) {
    if (!mesh.ranks.empty()) out.add("{}", mesh_figure(contents, survey, mesh, links));
  }
  if (meshes.size() > kMaxMeshes)
    out.add(R"(<p class="muted">Only the first {} of {} are drawn.</p>)", kMaxMeshes,
            counted(meshes.size(), "run"));
  return out;
}

}  // namespace fabscope::page
